/** Names a kind whatever its version. The core group is "". */
export interface GroupKind {
  group: string;
  kind: string;
}

/** Names an object, live or not. A cluster-scoped one has no namespace. */
export interface ObjectRef extends GroupKind {
  namespace?: string;
  name: string;
}

export interface OwnerRef extends GroupKind {
  name: string;
  uid: string;
  controller: boolean;
}

/** A live object, cut down to what decisions need. It never holds a Secret's data. */
export interface LiveObject extends ObjectRef {
  uid: string;
  resourceVersion: string;
  generation?: number;
  /** Milliseconds since the epoch, by the cluster's clock. */
  createdAt: number;
  /** Set while the object is terminating. For a Pod, it is the end of the grace period. */
  deletedAt?: number;
  labels: Readonly<Record<string, string>>;
  /** Without kubectl's last-applied copy, which repeats a Secret's data. */
  annotations: Readonly<Record<string, string>>;
  finalizers: readonly string[];
  owners: readonly OwnerRef[];
  /** The field managers that wrote to it, apart from those that wrote only its status. */
  managers: readonly string[];
  /** The field managers that wrote its status. Absent if there is none. */
  statusManagers?: readonly string[];
  /** The field manager that wrote all of its spec, and so has presumably created or applied it. */
  specManager?: string;
  /** The field managers that wrote any of its spec or data. Only an object with finalizers has this. */
  contentManagers?: readonly string[];
  /** For each finalizer whose author is recorded, that field manager. */
  finalizerManagers: Readonly<Record<string, string>>;
  /** Why admission denied a dry run of its deletion. Only a whole cluster's scan makes such dry runs. */
  deletionDenial?: string;
  /** Every top-level field but apiVersion, kind and metadata. Absent after a metadata-only read. */
  body?: object;
  /** Only after a verbatim read, in which `body` has every field of the object. */
  managedFields?: readonly { manager?: string; operation?: string; subresource?: string; fieldsV1?: object }[];
}

/** A kind that the cluster serves, at its preferred version. */
export interface ApiKind extends GroupKind {
  version: string;
  plural: string;
  singular: string;
  shortNames: readonly string[];
  namespaced: boolean;
  verbs: readonly string[];
}

/** Something that could not be read. Whatever is behind it is unknown, never empty. */
export interface ListFailure {
  group: string;
  /** Absent when the whole group could not be discovered. */
  kind?: string;
  /** Namespaces in which it could be listed all the same. */
  listedIn: readonly string[];
  /** Whether a missing right is the cause. */
  denied: boolean;
  cause: ListFailureCause;
  /** The cause for people to read, as a sentence fragment that names the verb and the resource. */
  reason: string;
}

export type ListFailureCause =
  | { type: "forbidden" }
  | { type: "api-service"; name: string }
  | { type: "conversion-webhook" }
  /** The API server's cache of the kind is not ready. */
  | { type: "initializing" }
  /** The kind has a CRD, but the API server does not serve it. */
  | { type: "not-served" }
  | { type: "failed" };

/** The failure of a kind whose CRD exists, although the API server does not serve it. */
export function notServed(crdName: string, kind: string | undefined, why: string): ListFailure {
  const reason = `cannot list ${crdName}: ${why}`;
  return { group: groupOfCrd(crdName), kind, listedIn: [], denied: false, cause: { type: "not-served" }, reason };
}

/** What Kubernetes accepts as a namespace's name: a DNS label. */
export const NAMESPACE_NAME = /^[a-z\d](?:[a-z\d-]{0,61}[a-z\d])?$/;

/** `Deployment.apps`, or `Pod` in the core group. */
export function kindKey({ group, kind }: GroupKind): string {
  return group === "" ? kind : `${kind}.${group}`;
}

/** Unique for each name in a cluster, and the sort key wherever order must not depend on input. */
export function refKey(ref: ObjectRef): string {
  return `${kindKey(ref)}/${ref.namespace ?? ""}/${ref.name}`;
}

export function toRef({ group, kind, namespace, name }: ObjectRef): ObjectRef {
  return namespace === undefined ? { group, kind, name } : { group, kind, namespace, name };
}

/** `shop/db-0`, or the bare name of a cluster-scoped object. */
export function qualifiedName({ namespace, name }: ObjectRef): string {
  return namespace === undefined ? name : `${namespace}/${name}`;
}

/** `Pod shop/db-0`: how messages name an object. */
export function nameOf(ref: ObjectRef): string {
  return `${ref.kind} ${qualifiedName(ref)}`;
}

/** `deployments.apps`: how RBAC errors, kubectl and CRD names spell a kind. */
export function resourceName({ group, plural }: Pick<ApiKind, "group" | "plural">): string {
  return group === "" ? plural : `${plural}.${group}`;
}

/** The group in a CRD's name, `PLURAL.GROUP`. */
export function groupOfCrd(name: string): string {
  return name.slice(name.indexOf(".") + 1);
}

export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}

export function isTerminating(object: LiveObject): boolean {
  return object.deletedAt !== undefined;
}
