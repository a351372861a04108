import { type GroupKind, kindKey } from "../objects/object";
import { isRecord } from "./unknown-values";

/** `true` drops a field; a nested table applies to its value, or to each item of a list. */
interface Cuts {
  [field: string]: Cuts | true | undefined;
}

const CONTAINER: Cuts = {
  livenessProbe: true,
  readinessProbe: true,
  startupProbe: true,
  lifecycle: true,
  resources: true,
  securityContext: true,
  imagePullPolicy: true,
  terminationMessagePath: true,
  terminationMessagePolicy: true,
};
const POD_SPEC: Cuts = {
  containers: CONTAINER,
  initContainers: CONTAINER,
  ephemeralContainers: CONTAINER,
  affinity: true,
  tolerations: true,
  topologySpreadConstraints: true,
  securityContext: true,
};
const CONTAINER_STATUS: Cuts = {
  containerID: true,
  imageID: true,
  resources: true,
  allocatedResources: true,
  user: true,
  volumeMounts: true,
};
const WORKLOAD: Cuts = { spec: { template: { spec: POD_SPEC } } };
const ENVELOPE: Cuts = { apiVersion: true, kind: true, metadata: true };

const BULK = new Map<string, Cuts>(
  Object.entries<Cuts>({
    Pod: { spec: POD_SPEC, status: { containerStatuses: CONTAINER_STATUS, initContainerStatuses: CONTAINER_STATUS } },
    ReplicationController: WORKLOAD,
    "Deployment.apps": WORKLOAD,
    "ReplicaSet.apps": WORKLOAD,
    "StatefulSet.apps": WORKLOAD,
    "DaemonSet.apps": WORKLOAD,
    "Job.batch": WORKLOAD,
    "CronJob.batch": { spec: { jobTemplate: WORKLOAD } },
    Node: { status: { images: true } },
    "CustomResourceDefinition.apiextensions.k8s.io": {
      spec: { versions: { schema: true, additionalPrinterColumns: true } },
    },
  }).map(([key, cuts]) => [key, { ...cuts, ...ENVELOPE }]),
);

/** An object's own fields, without the bulky ones that no rule reads. */
export function leanBody(kind: GroupKind, raw: Record<string, unknown>): object {
  return cut(raw, BULK.get(kindKey(kind)) ?? ENVELOPE) as object;
}

/** This makes a copy, because an object takes more memory in V8 once a field has been deleted from it. */
function cut(value: unknown, cuts: Cuts): unknown {
  if (Array.isArray(value)) return value.map((item) => cut(item, cuts));
  if (!isRecord(value)) return value;
  const kept: Record<string, unknown> = {};
  for (const field in value) {
    const rule = Object.hasOwn(cuts, field) ? cuts[field] : undefined;
    if (rule !== true) kept[field] = rule ? cut(value[field], rule) : value[field];
  }
  return kept;
}
