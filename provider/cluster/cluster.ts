import type { Manifest } from "../objects/manifest";
import type { ApiKind, GroupKind, ListFailure, LiveObject } from "../objects/object";
import type { ClusterError } from "./errors/cluster-error";

export interface Discovery {
  kinds: readonly ApiKind[];
  /** Groups that could not be discovered, such as one behind a dead APIService. */
  listFailures: readonly ListFailure[];
}

export interface ListOptions {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  /** Read whole objects, not only metadata. Never honoured for Secrets. */
  full?: boolean;
  /** Keep `managedFields`, and trim nothing from a whole object. */
  verbatim?: boolean;
  /** The kind failed before: try once, briefly, so that it does not slow every scan. */
  impatient?: boolean;
  /** If there are more objects than this, read no further and answer `hasTooMany`. */
  atMost?: number;
}

export interface GetOptions {
  full?: boolean;
  verbatim?: boolean;
  /** Its failure would end the whole run, so try for longer. */
  vital?: boolean;
}

export interface Listing {
  objects: LiveObject[];
  resourceVersion: string;
  /** There are more objects than `atMost`, and none is given. */
  hasTooMany?: boolean;
  /** Why there may be more objects than these. Only a recording or a dump gives part of a list. */
  gap?: ClusterError;
}

export interface WatchOptions {
  namespace?: string;
  resourceVersion: string;
  signal: AbortSignal;
  onChange: (object: LiveObject, isGone: boolean) => void;
}

/** Live reads. Each either answers completely or throws a ClusterError. */
export interface Reader {
  /** The API server's address, without credentials. */
  readonly server: string;
  /** SHA-256 fingerprints of the certificate authorities that the kubeconfig trusts for it; none if it names none. */
  readonly authorities: readonly string[];
  /** The connection's default namespace. */
  readonly namespace: string;
  /** The cluster's clock in milliseconds, never ahead of it. */
  now(): number;
  /** If an `expected` kind is missing, it asks again once the API server says that it is ready. */
  discover(expected?: readonly GroupKind[]): Promise<Discovery>;
  /** Every page of it. */
  list(kind: ApiKind, options?: ListOptions): Promise<Listing>;
  /** Undefined only if the API server itself says that it is not found. */
  get(kind: ApiKind, at: Address, options?: GetOptions): Promise<LiveObject | undefined>;
  /** A dry run of its deletion, which stores nothing. It throws what a real one would. */
  tryDelete?(kind: ApiKind, object: LiveObject): Promise<void>;
  /** Resolves when the watch ends, for whatever reason; it never throws. */
  watch(kind: ApiKind, options: WatchOptions): Promise<"ended" | "denied">;
}

export interface Address {
  namespace?: string;
  name: string;
}

export type DeletePolicy = "Foreground" | "Background" | "Orphan";

export interface DeleteOptions {
  /** Absent: send none. */
  policy?: DeletePolicy;
  /** Add the object's resourceVersion to the UID precondition. */
  ifUnchanged?: boolean;
}

/** `gone`: not found. `conflict`: a precondition failed, so read again. */
export type WriteResult = "accepted" | "gone" | "conflict";

export interface ApplyOptions {
  fieldManager: string;
  force: boolean;
  /** Store nothing, and only ask whether the server would accept the manifest: as an apply, or as a new object. */
  dryRun?: "apply" | "create";
  /** The manifest holds a secret, so an error must not quote its values. A Secret always counts as such. */
  sensitive?: boolean;
}

/** Every write but `apply` is conditional on the object's UID. */
export interface Writer {
  delete(kind: ApiKind, object: LiveObject, options: DeleteOptions): Promise<WriteResult>;
  /** Patches out that one entry, under a UID and resourceVersion test. */
  removeFinalizer(kind: ApiKind, object: LiveObject, finalizer: string): Promise<WriteResult>;
  /** Sets labels and annotations, or removes those that are null, under a UID and resourceVersion test. */
  relabel(kind: ApiKind, object: LiveObject, change: MetadataChange, fieldManager: string): Promise<WriteResult>;
  /** Server-side apply, at the manifest's own version. Answers with metadata only, `managedFields` included. */
  apply(kind: ApiKind, manifest: Manifest, options: ApplyOptions): Promise<LiveObject>;
}

export interface MetadataChange {
  labels?: Record<string, string | null>;
  annotations?: Record<string, string | null>;
  /** Replaces the whole list. */
  managedFields?: LiveObject["managedFields"];
}

export interface Cluster {
  reader: Reader;
  writer: Writer;
  /** The name of the kubeconfig's context, if one is used. */
  context?: string;
  /** Why a request that is still being tried has not succeeded yet, if one is failing or slow. */
  trouble(): string | undefined;
  /** The namespace of the ServiceAccount that the connection signs in as, if it does. */
  accountNamespace(): string | undefined;
  /** Another connection to the same server, which the caller's signal does not end. */
  reopen(): Cluster;
  /** Ends requests in flight and closes the sockets. */
  close(): void;
}
