import { distinct } from "../objects/collections";
import { groupOf, kindKey, type GroupKind, type LiveObject, type OwnerRef } from "../objects/object";
import { isSecret } from "./paths";
import { isRecord } from "../objects/unknown-values";

interface ManagedFields {
  manager?: string;
  subresource?: string;
  fieldsV1?: { "f:metadata"?: { "f:finalizers"?: object } };
}

interface Metadata {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string | null;
  deletionTimestamp?: string | null;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: { apiVersion: string; kind: string; name: string; uid: string; controller?: boolean }[];
  managedFields?: ManagedFields[];
}

export type RawObject = Record<string, unknown> & { metadata: Metadata };

/** Annotations in which tools keep a copy of the whole object, a Secret's data included. */
const COPIES = [
  "kubectl.kubernetes.io/last-applied-configuration",
  "kapp.k14s.io/original",
  "objectset.rio.cattle.io/applied",
  "banzaicloud.com/last-applied",
  "openshift.io/token-secret.value",
];

// Most objects lack most of these, and a cluster can hold a great many objects.
const NO_ENTRIES = Object.freeze({});
const NO_ITEMS = Object.freeze([]);

export function isObject(value: unknown): value is RawObject {
  return isRecord(value) && isRecord(value.metadata) && typeof value.metadata.name === "string";
}

export function toLiveObject(kind: GroupKind, raw: RawObject, full = false, verbatim = false): LiveObject {
  const { metadata } = raw;
  const object: LiveObject = {
    group: kind.group,
    kind: kind.kind,
    name: metadata.name,
    uid: metadata.uid ?? "",
    resourceVersion: metadata.resourceVersion ?? "",
    createdAt: Date.parse(metadata.creationTimestamp ?? "") || 0,
    labels: metadata.labels ?? NO_ENTRIES,
    annotations: withoutCopies(metadata.annotations ?? NO_ENTRIES),
    finalizers: metadata.finalizers ?? NO_ITEMS,
    owners: ownersOf(metadata),
    managers: managersOf(metadata),
    finalizerManagers: finalizerManagersOf(metadata),
  };
  const statusManagers = managersOfField(metadata, "f:status");
  if (statusManagers.length > 0) object.statusManagers = statusManagers;
  const specManagers = managersOfField(metadata, "f:spec");
  if (specManagers.length === 1) object.specManager = specManagers[0];
  if (metadata.finalizers) object.contentManagers = contentManagersOf(metadata);
  if (metadata.namespace) object.namespace = metadata.namespace;
  if (metadata.generation !== undefined) object.generation = metadata.generation;
  if (metadata.deletionTimestamp) object.deletedAt = Date.parse(metadata.deletionTimestamp);
  if (full && !isSecret(kind)) object.body = verbatim ? raw : leanBody(kind, raw);
  if (verbatim) object.managedFields = metadata.managedFields ?? NO_ITEMS;
  return object;
}

function withoutCopies(annotations: Record<string, string>): Record<string, string> {
  if (!COPIES.some((key) => key in annotations)) return annotations;
  return Object.fromEntries(Object.entries(annotations).filter(([key]) => !COPIES.includes(key)));
}

function ownersOf({ ownerReferences }: Metadata): readonly OwnerRef[] {
  if (!ownerReferences) return NO_ITEMS;
  return ownerReferences.map(({ apiVersion, kind, name, uid, controller }) => {
    return { group: groupOf(apiVersion), kind, name, uid, controller: controller === true };
  });
}

function managersOf({ managedFields }: Metadata): readonly string[] {
  if (!managedFields) return NO_ITEMS;
  const managers = new Set<string>();
  for (const { manager, subresource, fieldsV1 } of managedFields) {
    // A custom resource need not have a status subresource.
    const isStatusOnly = subresource === "status" || Object.keys(fieldsV1 ?? NO_ENTRIES).join() === "f:status";
    if (manager && !isStatusOnly) managers.add(manager);
  }
  return [...managers];
}

function managersOfField({ managedFields = [] }: Metadata, field: string): string[] {
  return distinct(managedFields.map(({ manager, fieldsV1 }) => (fieldsV1 && field in fieldsV1 ? manager : undefined)));
}

function contentManagersOf({ managedFields = [] }: Metadata): string[] {
  const isContent = (field: string): boolean => field !== "f:metadata" && field !== "f:status";
  return distinct(
    managedFields.map(({ manager, fieldsV1 }) => (Object.keys(fieldsV1 ?? {}).some(isContent) ? manager : undefined)),
  );
}

function finalizerManagersOf({ finalizers, managedFields }: Metadata): Record<string, string> {
  if (!finalizers || !managedFields) return NO_ENTRIES;
  const authors = finalizers.flatMap((finalizer): [string, string][] => {
    const key = `v:${JSON.stringify(finalizer)}`;
    const entry = managedFields.find(
      ({ fieldsV1 }) => key in (fieldsV1?.["f:metadata"]?.["f:finalizers"] ?? NO_ENTRIES),
    );
    return entry?.manager ? [[finalizer, entry.manager]] : [];
  });
  return Object.fromEntries(authors);
}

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
function leanBody(kind: GroupKind, raw: Record<string, unknown>): object {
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
