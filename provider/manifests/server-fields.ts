import { isCustom } from "../objects/kinds";
import type { Manifest } from "../objects/manifest";
import { groupOf } from "../objects/object";
import { PART_OF } from "../objects/own-marks";
import { isMapping, type Mapping } from "./plain-data";

const SERVER_METADATA = [
  "uid",
  "resourceVersion",
  "generation",
  "creationTimestamp",
  "deletionTimestamp",
  "deletionGracePeriodSeconds",
  "managedFields",
  "selfLink",
];

const CONTROLLER_ANNOTATIONS = [
  "deployment.kubernetes.io/revision",
  "deprecated.daemonset.template.generation",
  "kubernetes.io/service-account.uid",
  "pv.kubernetes.io/bind-completed",
  "pv.kubernetes.io/bound-by-controller",
  "volume.kubernetes.io/selected-node",
  "volume.kubernetes.io/storage-provisioner",
  "volume.beta.kubernetes.io/storage-provisioner",
];

const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
const JOB_UID_LABELS = ["controller-uid", "batch.kubernetes.io/controller-uid"];

/** Removes, in place, what a cluster wrote into an object, so that `kubectl get -o yaml` output can be applied. */
export function dropServerFields(manifest: Manifest): void {
  const { metadata } = manifest;
  // An author may set an owner or a cluster IP on purpose, so those go only from an object that a server returned.
  if (metadata.uid || metadata.resourceVersion || metadata.creationTimestamp) dropAssignedFields(manifest);
  delete manifest.status;
  drop(metadata, SERVER_METADATA);
  drop(metadata.annotations, [LAST_APPLIED]);
  drop(metadata.labels, [PART_OF]);
  for (const field of ["namespace", "labels", "annotations", "finalizers"]) {
    if (Object.keys(metadata[field] ?? {}).length === 0) delete metadata[field];
  }
}

function dropAssignedFields(manifest: Manifest): void {
  const { metadata } = manifest;
  const spec = child(manifest, "spec");
  switch (`${groupOf(manifest.apiVersion)}/${manifest.kind}`) {
    case "/Service":
      if (spec.clusterIP !== "None") drop(spec, ["clusterIP", "clusterIPs"]);
      break;
    case "/PersistentVolumeClaim":
      if (metadata.annotations?.["pv.kubernetes.io/bound-by-controller"]) delete spec.volumeName;
      break;
    case "/PersistentVolume":
      // The claim's name stays and reserves the volume. With a stale UID it would count as released, and be reclaimed.
      drop(spec.claimRef, ["uid", "resourceVersion"]);
      break;
    case "batch/Job":
      if (spec.manualSelector) break;
      delete spec.selector;
      drop(metadata.labels, JOB_UID_LABELS);
      drop(child(child(spec, "template"), "metadata").labels, JOB_UID_LABELS);
      break;
    case "rbac.authorization.k8s.io/ClusterRole":
      if (manifest.aggregationRule) delete manifest.rules;
      break;
  }
  // The garbage collector deletes an object whose owner's UID it cannot find.
  delete metadata.ownerReferences;
  drop(metadata.annotations, CONTROLLER_ANNOTATIONS);
  if (Array.isArray(metadata.finalizers)) {
    metadata.finalizers = metadata.finalizers.filter((name) => belongsInManifest(String(name), manifest));
  }
}

/**
 * A controller adds its own finalizer when it needs it, and one from another cluster, such as a cloud's, would never be
 * removed here. So only two sorts are kept: one that the author applied, and one from the project that defines the kind.
 */
function belongsInManifest(finalizer: string, { apiVersion, metadata }: Manifest): boolean {
  if (metadata.annotations?.[LAST_APPLIED]?.includes(JSON.stringify(finalizer))) return true;
  const group = groupOf(apiVersion);
  const project = group.split(".").slice(-2).join(".");
  // Unrelated projects share these domains, and implement the APIs under them.
  if (/^(x-)?k8s\.io$/.test(project)) return false;
  return isCustom({ group }) && `.${finalizer.split("/")[0]}`.endsWith(`.${project}`);
}

function child(parent: Mapping, key: string): Mapping {
  const value = parent[key];
  return isMapping(value) ? value : {};
}

function drop(mapping: unknown, keys: readonly string[]): void {
  if (isMapping(mapping)) for (const key of keys) delete mapping[key];
}
