import type { Manifest } from "../objects/manifest";
import { groupOf, kindKey, type GroupKind } from "../objects/object";
import { isMapping } from "./plain-data";

const BUILT_IN: Record<string, string> = {
  "": "Namespace Node PersistentVolume",
  "admissionregistration.k8s.io": `MutatingWebhookConfiguration ValidatingWebhookConfiguration MutatingAdmissionPolicy
    MutatingAdmissionPolicyBinding ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding`,
  "apiextensions.k8s.io": "CustomResourceDefinition",
  "apiregistration.k8s.io": "APIService",
  "flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
  "networking.k8s.io": "IngressClass ServiceCIDR",
  "node.k8s.io": "RuntimeClass",
  "rbac.authorization.k8s.io": "ClusterRole ClusterRoleBinding",
  "resource.k8s.io": "DeviceClass",
  "scheduling.k8s.io": "PriorityClass",
  "storage.k8s.io": "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass",
};

const CLUSTER_SCOPED = new Set(
  Object.entries(BUILT_IN).flatMap(([group, kinds]) => kinds.split(/\s+/).map((kind) => kindKey({ group, kind }))),
);

export function isBuiltInClusterScoped(kind: GroupKind): boolean {
  return CLUSTER_SCOPED.has(kindKey(kind));
}

export function kindKeyOf({ apiVersion, kind }: Manifest): string {
  return kindKey({ group: groupOf(apiVersion), kind });
}

/** The kinds known to have no namespace without asking a cluster: Kubernetes' own, and those that the manifests define. */
export function clusterScopedKinds(manifests: readonly Manifest[]): Set<string> {
  const defined = manifests.flatMap((manifest) => {
    const { spec } = manifest;
    if (kindKeyOf(manifest) !== "CustomResourceDefinition.apiextensions.k8s.io") return [];
    if (!isMapping(spec) || spec.scope !== "Cluster" || !isMapping(spec.names)) return [];
    return [{ group: String(spec.group), kind: String(spec.names.kind) }];
  });
  return new Set([...CLUSTER_SCOPED, ...defined.map(kindKey)]);
}
