import type { KubeObject } from "../rig/api";
import { manifest } from "../rig/manifests/basics";
import { refOf } from "./rounds";
import { finalized, idOf } from "./worlds";

export const named = (...objects: KubeObject[]) => ({ objects: objects.map(refOf) });

/** Another object under the same name. */
export function reborn(object: KubeObject, generation = 2): KubeObject {
  return { ...object, metadata: { ...object.metadata, uid: `${idOf(object)} #${generation}` } };
}

/** A configuration with one fail-closed webhook for each of these Services. */
export function webhookFor(name: string, ...services: KubeObject[]): KubeObject {
  const webhooks = services.map(({ metadata }) => ({
    name: `${metadata.name}.example.com`,
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    failurePolicy: "Fail",
    clientConfig: { service: { namespace: metadata.namespace, name: metadata.name } },
    rules: [{ apiGroups: [""], apiVersions: ["*"], resources: ["podtemplates"], operations: ["CREATE"] }],
  }));
  return manifest("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", { name }, { webhooks });
}

export const APPLIED_BY_FLUX = {
  "kustomize.toolkit.fluxcd.io/name": "apps",
  "kustomize.toolkit.fluxcd.io/namespace": "shop",
};

/** Kustomization shop/apps, which prunes these objects of the core group. */
export function kustomizationOf(...objects: KubeObject[]): KubeObject {
  const entries = objects.map(({ kind, metadata }) => ({ id: `${metadata.namespace}_${metadata.name}__${kind}` }));
  const fields = { spec: { prune: true }, status: { inventory: { entries } } };
  const parent = manifest(
    "kustomize.toolkit.fluxcd.io/v1",
    "Kustomization",
    { name: "apps", namespace: "shop" },
    fields,
  );
  return finalized(parent, "finalizers.fluxcd.io");
}

/** A bound claim, and its dynamically provisioned volume. */
export function boundClaim(name: string, namespace = "shop"): [KubeObject, KubeObject] {
  const claim = manifest(
    "v1",
    "PersistentVolumeClaim",
    { name, namespace },
    { spec: { volumeName: `pv-${name}` }, status: { phase: "Bound" } },
  );
  const spec = {
    persistentVolumeReclaimPolicy: "Delete",
    claimRef: { namespace, name, uid: idOf(claim) },
    csi: { driver: "disk.example.com", volumeHandle: `vol-${name}` },
  };
  const annotations = { "pv.kubernetes.io/provisioned-by": "disk.example.com" };
  return [claim, manifest("v1", "PersistentVolume", { name: `pv-${name}`, annotations }, { spec })];
}
