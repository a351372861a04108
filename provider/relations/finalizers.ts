import { isCustom } from "../objects/kinds";
import type { LiveObject } from "../objects/object";

export const FOREGROUND = "foregroundDeletion";
export const ORPHAN = "orphan";
export const CLAIM_PROTECTION = "kubernetes.io/pvc-protection";
export const VOLUME_PROTECTION = "kubernetes.io/pv-protection";
export const CRD_CLEANUP = "customresourcecleanup.apiextensions.k8s.io";

/** The control plane serves these itself. */
const BUILT_IN = new Set([
  FOREGROUND,
  ORPHAN,
  CLAIM_PROTECTION,
  VOLUME_PROTECTION,
  CRD_CLEANUP,
  "batch.kubernetes.io/job-tracking",
  "kubernetes.io/pv-controller",
  "kubernetes.io/vac-protection",
  "networking.k8s.io/service-cidr-finalizer",
  "resource.kubernetes.io/delete-protection",
  "scheduling.k8s.io/podgroup-protection",
]);

/** The finalizers that some controller outside the control plane must remove. */
export function controllerFinalizers(object: LiveObject): string[] {
  return object.finalizers.filter((finalizer) => !BUILT_IN.has(finalizer));
}

/** Whether a CSI driver's sidecars serve the finalizer. */
export function isCsiFinalizer(finalizer: string): boolean {
  return /^external-(attacher\/|provisioner\.volume\.kubernetes\.io\/)/.test(finalizer);
}

export function isSnapshotFinalizer(finalizer: string): boolean {
  return finalizer.startsWith("snapshot.storage.kubernetes.io/");
}

export function isFinalizedCustom(object: LiveObject): boolean {
  return isCustom(object) && controllerFinalizers(object).length > 0;
}
