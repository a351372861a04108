import { kindKey, type GroupKind, type LiveObject } from "./object";

type Strings = Readonly<Record<string, string>>;
interface Named {
  name?: string;
}

export interface Condition {
  type?: string;
  status?: string;
  reason?: string;
  message?: string;
}

interface ContainerStatus extends Named {
  state?: { waiting?: { reason?: string; message?: string } };
}

export interface Container extends Named {
  image?: string;
  command?: string[];
  args?: string[];
  env?: { value?: string; valueFrom?: { secretKeyRef?: Named; configMapKeyRef?: Named } }[];
  envFrom?: { secretRef?: Named; configMapRef?: Named }[];
}

export interface Volume extends Named {
  persistentVolumeClaim?: { claimName?: string };
  csi?: { driver?: string; nodePublishSecretRef?: Named; volumeAttributes?: Strings };
  nfs?: { server?: string };
  iscsi?: { targetPortal?: string };
  ephemeral?: { volumeClaimTemplate?: { spec?: { storageClassName?: string } } };
  hostPath?: { path?: string };
  secret?: { secretName?: string };
  configMap?: Named;
  projected?: { sources?: { secret?: Named; configMap?: Named }[] };
}

export interface PodSpec {
  nodeName?: string;
  hostNetwork?: boolean;
  serviceAccountName?: string;
  priorityClassName?: string;
  runtimeClassName?: string;
  imagePullSecrets?: Named[];
  containers?: Container[];
  initContainers?: Container[];
  volumes?: Volume[];
}

export interface PodTemplate {
  metadata?: { labels?: Strings };
  spec?: PodSpec;
}

export interface WorkloadBody {
  spec?: {
    replicas?: number;
    suspend?: boolean;
    selector?: { matchLabels?: Strings };
    template?: PodTemplate;
    jobTemplate?: { spec?: { template?: PodTemplate } };
    volumeClaimTemplates?: { metadata?: Named }[];
    persistentVolumeClaimRetentionPolicy?: { whenDeleted?: string };
  };
  status?: { observedGeneration?: number; conditions?: Condition[] };
}

export interface Rule {
  apiGroups?: string[];
  resources?: string[];
  resourceNames?: string[];
  verbs?: string[];
}

interface RoleBody {
  rules?: Rule[] | null;
  aggregationRule?: { clusterRoleSelectors?: { matchLabels?: Strings }[] };
}

interface BindingBody {
  roleRef?: { kind?: string; name?: string };
  subjects?: { kind?: string; namespace?: string; name?: string }[];
}

export interface ServiceRef extends Named {
  namespace?: string;
}

export interface AdmissionRule extends Rule {
  operations?: string[];
}

export interface SelectorBody {
  matchLabels?: Strings;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

export interface Webhook extends Named {
  failurePolicy?: string;
  clientConfig?: { service?: ServiceRef; url?: string };
  rules?: AdmissionRule[];
  namespaceSelector?: SelectorBody;
  objectSelector?: SelectorBody;
}

interface ParametersRef extends ServiceRef {
  apiGroup?: string;
  group?: string;
  kind?: string;
}

/** The fields that the rules read, by kind. A scan reads these kinds whole. */
export interface Bodies {
  Pod: {
    spec?: PodSpec;
    status?: {
      phase?: string;
      conditions?: Condition[];
      containerStatuses?: ContainerStatus[];
      initContainerStatuses?: ContainerStatus[];
    };
  };
  PersistentVolumeClaim: {
    spec?: {
      volumeName?: string;
      storageClassName?: string;
      dataSource?: ParametersRef;
    };
    status?: { phase?: string };
  };
  PersistentVolume: {
    spec?: {
      csi?: { driver?: string; volumeHandle?: string; volumeAttributes?: Strings; [secretRef: string]: unknown };
      nfs?: Volume["nfs"];
      iscsi?: Volume["iscsi"];
      claimRef?: ServiceRef & { uid?: string };
      storageClassName?: string;
      persistentVolumeReclaimPolicy?: string;
    };
    status?: { phase?: string; message?: string; lastPhaseTransitionTime?: string };
  };
  Service: {
    spec?: { type?: string; clusterIP?: string; loadBalancerClass?: string; selector?: Strings };
    status?: { loadBalancer?: { ingress?: object[] } };
  };
  Node: { spec?: { unschedulable?: boolean }; status?: { conditions?: Condition[] } };
  ReplicationController: WorkloadBody;
  "Deployment.apps": WorkloadBody;
  "StatefulSet.apps": WorkloadBody;
  "DaemonSet.apps": WorkloadBody;
  "ReplicaSet.apps": WorkloadBody;
  "Job.batch": WorkloadBody;
  "CronJob.batch": WorkloadBody;
  "PodDisruptionBudget.policy": {
    spec?: { selector?: SelectorBody; unhealthyPodEvictionPolicy?: string };
    status?: { disruptionsAllowed?: number; currentHealthy?: number; desiredHealthy?: number };
  };
  "Lease.coordination.k8s.io": { spec?: { holderIdentity?: string } };
  "StorageClass.storage.k8s.io": { provisioner?: string; parameters?: Strings };
  "CSIDriver.storage.k8s.io": { spec?: { attachRequired?: boolean } };
  "CSINode.storage.k8s.io": { spec?: { drivers?: Named[] | null } };
  "VolumeAttachment.storage.k8s.io": {
    spec?: { attacher?: string; nodeName?: string; source?: { persistentVolumeName?: string } };
    status?: { detachError?: { message?: string } };
  };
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
      volumeSnapshotRef?: ServiceRef & { uid?: string };
    };
    status?: { snapshotHandle?: string };
  };
  "VolumeSnapshotClass.snapshot.storage.k8s.io": { driver?: string };
  "Ingress.networking.k8s.io": { spec?: { ingressClassName?: string } };
  "IngressClass.networking.k8s.io": { spec?: { controller?: string; parameters?: ParametersRef } };
  "Gateway.gateway.networking.k8s.io": { spec?: { gatewayClassName?: string } };
  "GatewayClass.gateway.networking.k8s.io": { spec?: { controllerName?: string; parametersRef?: ParametersRef } };
  "Role.rbac.authorization.k8s.io": RoleBody;
  "ClusterRole.rbac.authorization.k8s.io": RoleBody;
  "RoleBinding.rbac.authorization.k8s.io": BindingBody;
  "ClusterRoleBinding.rbac.authorization.k8s.io": BindingBody;
  "ValidatingWebhookConfiguration.admissionregistration.k8s.io": { webhooks?: Webhook[] };
  "MutatingWebhookConfiguration.admissionregistration.k8s.io": { webhooks?: Webhook[] };
  "ValidatingAdmissionPolicy.admissionregistration.k8s.io": {
    spec?: {
      matchConstraints?: { resourceRules?: AdmissionRule[] } & Pick<Webhook, "namespaceSelector" | "objectSelector">;
      validations?: { message?: string; expression?: string }[];
    };
  };
  "ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io": {
    spec?: {
      policyName?: string;
      validationActions?: string[];
      matchResources?: Pick<Webhook, "namespaceSelector" | "objectSelector">;
    };
  };
  "APIService.apiregistration.k8s.io": {
    spec?: { group?: string; service?: ServiceRef | null };
    status?: { conditions?: Condition[] };
  };
}

/** These are read whole one at a time, where needed: a CRD is large, and Events are many. */
export interface LazyBodies {
  "CustomResourceDefinition.apiextensions.k8s.io": {
    spec?: {
      names?: { kind?: string };
      versions?: { served?: boolean }[];
      conversion?: { webhook?: { clientConfig?: { service?: ServiceRef } } };
    };
    status?: { conditions?: Condition[] };
  };
  Event: { type?: string; reason?: string; message?: string; lastTimestamp?: string; eventTime?: string };
}

type AnyBodies = Bodies & LazyBodies;

/** The object's body if it is of one of these kinds; otherwise an empty one. */
export function bodyOf<Key extends keyof AnyBodies>(
  object: LiveObject | undefined,
  ...keys: readonly Key[]
): Partial<AnyBodies[Key]> {
  return (object !== undefined && isKind(object, ...keys) ? object.body : undefined) ?? {};
}

export function isKind(kind: GroupKind, ...keys: readonly string[]): boolean {
  return keys.includes(kindKey(kind));
}
