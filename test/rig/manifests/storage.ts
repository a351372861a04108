import type { Json, KubeObject } from "../api";
import { crd, manifest, type Metadata } from "./basics";

export const SNAPSHOT_GROUP = "snapshot.storage.k8s.io";
export const SNAPSHOT_API = `${SNAPSHOT_GROUP}/v1`;

export function claimSpec(storageClassName: string): Json {
  return { storageClassName, accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
}

export function claim(options: Metadata & { storageClass: string; fromSnapshot?: string }): KubeObject {
  const { storageClass, fromSnapshot: name } = options;
  const dataSource = name && { apiGroup: SNAPSHOT_GROUP, kind: "VolumeSnapshot", name };
  return manifest("v1", "PersistentVolumeClaim", options, { spec: { ...claimSpec(storageClass), dataSource } });
}

export function storageClass(
  options: Metadata & { provisioner: string; reclaimPolicy?: "Delete" | "Retain"; volumeBindingMode?: string },
): KubeObject {
  const { provisioner, reclaimPolicy = "Delete", volumeBindingMode = "Immediate" } = options;
  return manifest("storage.k8s.io/v1", "StorageClass", options, { provisioner, reclaimPolicy, volumeBindingMode });
}

export function claimVolume(claimName: string): Json {
  return { name: claimName, persistentVolumeClaim: { claimName } };
}

export function inlineVolume(driver: string): Json {
  return { name: "inline", csi: { driver } };
}

/** Its claim is named `POD-scratch`. */
export function ephemeralVolume(storageClass: string): Json {
  return { name: "scratch", ephemeral: { volumeClaimTemplate: { spec: claimSpec(storageClass) } } };
}

export function snapshotCrds(): KubeObject[] {
  return [
    crd({ group: SNAPSHOT_GROUP, kind: "VolumeSnapshot" }),
    crd({ group: SNAPSHOT_GROUP, kind: "VolumeSnapshotContent", scope: "Cluster" }),
    crd({ group: SNAPSHOT_GROUP, kind: "VolumeSnapshotClass", scope: "Cluster" }),
  ];
}

export function snapshot(options: Metadata & { claim: string; snapshotClass: string }): KubeObject {
  const spec = { volumeSnapshotClassName: options.snapshotClass, source: { persistentVolumeClaimName: options.claim } };
  return manifest(SNAPSHOT_API, "VolumeSnapshot", options, { spec });
}
