import type * as k8s from "@kubernetes/client-node";
import { kindKey, type GroupKind, type LiveObject } from "./object";

/** One of the client's types as it arrives in JSON: any field may be missing, and a timestamp is text. */
type Wire<Model> = Model extends Date
  ? string
  : Model extends (infer Item)[]
    ? Wire<Item>[]
    : Model extends object
      ? string extends keyof Model
        ? Readonly<Model>
        : { [Field in keyof Model]?: Wire<Model[Field]> }
      : Model;

export type Container = Wire<k8s.V1Container>;
export type PodSpec = Wire<k8s.V1PodSpec>;
export type PodTemplate = Wire<{ metadata: Pick<k8s.V1ObjectMeta, "labels" | "annotations">; spec: k8s.V1PodSpec }>;
export type Rule = Wire<k8s.V1PolicyRule>;
export type ServiceRef = Wire<k8s.AdmissionregistrationV1ServiceReference>;
export type AdmissionRule = Wire<k8s.V1NamedRuleWithOperations>;
export type SelectorBody = Wire<k8s.V1LabelSelector>;
export type Condition = Wire<k8s.V1Condition>;
export type ConfigMapContent = Pick<k8s.V1ConfigMap, "data" | "binaryData">;
export type Webhook = Wire<k8s.V1ValidatingWebhook>;

/** The fields of all workload kinds together, so that one rule can read any of them. */
export type WorkloadBody = Wire<{
  spec: k8s.V1StatefulSetSpec & k8s.V1JobSpec & k8s.V1CronJobSpec;
  status: k8s.V1DeploymentStatus;
}>;

/** The fields of all the kinds whose status says whether they are ready. */
export type ReadinessBody = Wire<{
  spec: k8s.V1DeploymentSpec & k8s.V1StatefulSetSpec & k8s.V1JobSpec;
  status: k8s.V1DeploymentStatus & k8s.V1DaemonSetStatus & k8s.V1JobStatus & Pick<k8s.V1PodStatus, "phase">;
}>;

type ParametersRef = Wire<k8s.V1IngressClassParametersReference> & { group?: string };

/** The kinds that a scan reads whole. The client has no types for snapshots and Gateways, so those are declared here. */
export interface Bodies {
  Pod: Wire<k8s.V1Pod>;
  PersistentVolumeClaim: Wire<k8s.V1PersistentVolumeClaim>;
  PersistentVolume: Wire<k8s.V1PersistentVolume>;
  Service: Wire<k8s.V1Service>;
  Node: Wire<k8s.V1Node>;
  ReplicationController: WorkloadBody;
  "Deployment.apps": WorkloadBody;
  "StatefulSet.apps": WorkloadBody;
  "DaemonSet.apps": WorkloadBody;
  "ReplicaSet.apps": WorkloadBody;
  "Job.batch": WorkloadBody;
  "CronJob.batch": WorkloadBody;
  "PodDisruptionBudget.policy": Wire<k8s.V1PodDisruptionBudget>;
  "Lease.coordination.k8s.io": Wire<k8s.V1Lease>;
  "StorageClass.storage.k8s.io": Wire<k8s.V1StorageClass>;
  "CSIDriver.storage.k8s.io": Wire<k8s.V1CSIDriver>;
  "CSINode.storage.k8s.io": Wire<k8s.V1CSINode>;
  "VolumeAttachment.storage.k8s.io": Wire<k8s.V1VolumeAttachment>;
  "VolumeSnapshot.snapshot.storage.k8s.io": {
    spec?: {
      volumeSnapshotClassName?: string;
      source?: { persistentVolumeClaimName?: string; volumeSnapshotContentName?: string };
    };
    status?: { boundVolumeSnapshotContentName?: string; readyToUse?: boolean; error?: { message?: string } };
  };
  "VolumeSnapshotContent.snapshot.storage.k8s.io": {
    spec?: {
      driver?: string;
      deletionPolicy?: string;
      volumeSnapshotClassName?: string;
      volumeSnapshotRef?: Wire<k8s.V1ObjectReference>;
    };
    status?: { snapshotHandle?: string };
  };
  "VolumeSnapshotClass.snapshot.storage.k8s.io": { driver?: string };
  "Ingress.networking.k8s.io": Wire<k8s.V1Ingress>;
  "IngressClass.networking.k8s.io": { spec?: { controller?: string; parameters?: ParametersRef } };
  "Gateway.gateway.networking.k8s.io": {
    spec?: { gatewayClassName?: string; infrastructure?: { parametersRef?: ParametersRef } };
  };
  "GatewayClass.gateway.networking.k8s.io": { spec?: { controllerName?: string; parametersRef?: ParametersRef } };
  "Role.rbac.authorization.k8s.io": Wire<k8s.V1ClusterRole>;
  "ClusterRole.rbac.authorization.k8s.io": Wire<k8s.V1ClusterRole>;
  "RoleBinding.rbac.authorization.k8s.io": Wire<k8s.V1RoleBinding>;
  "ClusterRoleBinding.rbac.authorization.k8s.io": Wire<k8s.V1RoleBinding>;
  "ValidatingWebhookConfiguration.admissionregistration.k8s.io": { webhooks?: Webhook[] };
  "MutatingWebhookConfiguration.admissionregistration.k8s.io": { webhooks?: Webhook[] };
  "ValidatingAdmissionPolicy.admissionregistration.k8s.io": Wire<k8s.V1ValidatingAdmissionPolicy>;
  "ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io": Wire<k8s.V1ValidatingAdmissionPolicyBinding>;
  "APIService.apiregistration.k8s.io": Wire<k8s.V1APIService>;
}

/** These are read whole one at a time, where needed: a CRD is large, and Events are many. */
export interface LazyBodies {
  "CustomResourceDefinition.apiextensions.k8s.io": Wire<k8s.V1CustomResourceDefinition>;
  Event: Wire<k8s.CoreV1Event>;
}

type AnyBodies = Bodies & LazyBodies;

/**
 * The object's body if it is of one of these kinds; otherwise an empty one. The API server sends `null` for some empty
 * lists, such as a role's `rules`, so read a list with `??`.
 */
export function bodyOf<Key extends keyof AnyBodies>(
  object: LiveObject | undefined,
  ...keys: readonly Key[]
): Partial<AnyBodies[Key]> {
  return (object !== undefined && isKind(object, ...keys) ? object.body : undefined) ?? {};
}

/** One of the conditions in the status of a built-in object. */
export function conditionOf(object: LiveObject, type: string): Condition | undefined {
  const { status } = (object.body ?? {}) as Wire<{ status: { conditions: k8s.V1Condition[] } }>;
  return status?.conditions?.find((condition) => condition.type === type);
}

export function isKind(kind: GroupKind, ...keys: readonly string[]): boolean {
  return keys.includes(kindKey(kind));
}
