import type { Bodies } from "./bodies";
import { kindKey, type ApiKind, type GroupKind } from "./object";

/** The kinds that a scan reads whole. Of every other kind it reads only metadata. */
export const WHOLE = {
  pod: "Pod",
  claim: "PersistentVolumeClaim",
  volume: "PersistentVolume",
  service: "Service",
  node: "Node",
  replicationController: "ReplicationController",
  deployment: "Deployment.apps",
  statefulSet: "StatefulSet.apps",
  daemonSet: "DaemonSet.apps",
  replicaSet: "ReplicaSet.apps",
  job: "Job.batch",
  cronJob: "CronJob.batch",
  disruptionBudget: "PodDisruptionBudget.policy",
  lease: "Lease.coordination.k8s.io",
  storageClass: "StorageClass.storage.k8s.io",
  csiDriver: "CSIDriver.storage.k8s.io",
  csiNode: "CSINode.storage.k8s.io",
  attachment: "VolumeAttachment.storage.k8s.io",
  snapshot: "VolumeSnapshot.snapshot.storage.k8s.io",
  snapshotContent: "VolumeSnapshotContent.snapshot.storage.k8s.io",
  snapshotClass: "VolumeSnapshotClass.snapshot.storage.k8s.io",
  ingress: "Ingress.networking.k8s.io",
  ingressClass: "IngressClass.networking.k8s.io",
  gateway: "Gateway.gateway.networking.k8s.io",
  gatewayClass: "GatewayClass.gateway.networking.k8s.io",
  role: "Role.rbac.authorization.k8s.io",
  clusterRole: "ClusterRole.rbac.authorization.k8s.io",
  roleBinding: "RoleBinding.rbac.authorization.k8s.io",
  clusterRoleBinding: "ClusterRoleBinding.rbac.authorization.k8s.io",
  validatingWebhooks: "ValidatingWebhookConfiguration.admissionregistration.k8s.io",
  mutatingWebhooks: "MutatingWebhookConfiguration.admissionregistration.k8s.io",
  admissionPolicy: "ValidatingAdmissionPolicy.admissionregistration.k8s.io",
  admissionPolicyBinding: "ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io",
  apiService: "APIService.apiregistration.k8s.io",
} as const satisfies Record<string, keyof Bodies>;

/** Kind keys, as `kindKey` spells them. */
export const KIND = {
  ...WHOLE,
  namespace: "Namespace",
  secret: "Secret",
  configMap: "ConfigMap",
  account: "ServiceAccount",
  event: "Event",
  endpoints: "Endpoints",
  endpointSlice: "EndpointSlice.discovery.k8s.io",
  revision: "ControllerRevision.apps",
  priorityClass: "PriorityClass.scheduling.k8s.io",
  runtimeClass: "RuntimeClass.node.k8s.io",
  crd: "CustomResourceDefinition.apiextensions.k8s.io",
} as const;

const BUILT_IN_GROUPS = new Set(
  `admissionregistration apiextensions apiregistration authentication authorization certificates coordination discovery
   events flowcontrol.apiserver internal.apiserver networking node rbac.authorization resource scheduling storage
   storagemigration`
    .split(/\s+/)
    .map((name) => `${name}.k8s.io`),
);

/** Whether an extension serves the kind, and not Kubernetes itself. */
export function isCustom({ group }: Pick<GroupKind, "group">): boolean {
  return group.includes(".") && !BUILT_IN_GROUPS.has(group);
}

/** Whether a teardown must know the kind's objects. Events block nothing, and what cannot be deleted is not stored. */
export function hasStoredObjects(kind: ApiKind): boolean {
  const isEvent = [KIND.event, "Event.events.k8s.io"].includes(kindKey(kind));
  return kind.verbs.includes("list") && kind.verbs.includes("delete") && !isEvent;
}

export function parseKindKey(key: string): GroupKind {
  const [kind = "", ...group] = key.split(".");
  return { group: group.join("."), kind };
}

export const SYSTEM_NAMESPACES: readonly string[] = ["default", "kube-system", "kube-public", "kube-node-lease"];
