import type { Address, Discovery, GetOptions, Listing, ListOptions, Reader } from "../cluster/cluster";
import { toLiveObject, type RawObject } from "../cluster/decode";
import { ClusterError, type Failure } from "../cluster/errors/cluster-error";
import { culpritIn } from "../cluster/errors/culprit";
import { isRecord } from "../objects/unknown-values";
import { cached, groupBy } from "../objects/collections";
import { kindKey, type ApiKind, type ListFailure, type LiveObject } from "../objects/object";
import { matchesSelector, parseSelector } from "../objects/selector";

/** A cluster at one time, from a recording or a dump. */
export interface Recording {
  server: string;
  context?: string;
  /** The connection's default namespace. */
  namespace: string;
  /** By the cluster's clock. */
  recordedAt: string;
  /** The groups that could not be discovered. */
  undiscovered: readonly ListFailure[];
  /** What admission answered to a dry run of a deletion, by UID. A dump knows none. */
  deletionDenials?: Readonly<Record<string, string>>;
  kinds: readonly RecordedKind[];
}

export interface RecordedKind extends ApiKind {
  objects: readonly RawObject[];
  /** Set if more objects may have existed, anywhere but in the namespaces `listedIn`. */
  gap?: { failure: Failure; message: string; listedIn: readonly string[] };
}

/** Answers from a recording as the cluster would have. It never takes what the recording lacks for absent. */
export class RecordedReader implements Reader {
  readonly server: string;
  readonly authorities: readonly string[] = [];
  readonly namespace: string;
  private readonly kinds: Map<string, RecordedKind>;
  private readonly indexes = new Map<string, Map<string, RawObject[]>>();

  constructor(private readonly recording: Recording) {
    this.server = recording.server;
    this.namespace = recording.namespace;
    this.kinds = new Map(recording.kinds.map((kind) => [kindKey(kind), kind]));
  }

  now(): number {
    return Date.parse(this.recording.recordedAt);
  }

  discover(): Promise<Discovery> {
    return Promise.resolve({ kinds: this.recording.kinds, listFailures: this.recording.undiscovered });
  }

  list(kind: ApiKind, options: ListOptions = {}): Promise<Listing> {
    const { labelSelector, fieldSelector, full, verbatim } = options;
    const namespace = kind.namespaced ? options.namespace : undefined;
    const selector = parseSelector(labelSelector ?? "") ?? {};
    const [field = "metadata.namespace", value = namespace] = fieldSelector?.split("=") ?? [];
    const objects = this.where(kind, field, value)
      .map((raw) => toLiveObject(kind, raw, full, verbatim))
      .filter((one) => (namespace ?? one.namespace) === one.namespace && matchesSelector(selector, one.labels));
    return Promise.resolve({ objects, resourceVersion: "", gap: this.gapIn(kind, namespace) });
  }

  get(kind: ApiKind, at: Address, { full, verbatim }: GetOptions = {}): Promise<LiveObject | undefined> {
    const namespace = kind.namespaced ? (at.namespace ?? this.namespace) : undefined;
    const raw = this.where(kind, "metadata.name", at.name).find(({ metadata }) => metadata.namespace === namespace);
    const gap = raw ? undefined : this.gapIn(kind, namespace);
    return gap ? Promise.reject(gap) : Promise.resolve(raw && toLiveObject(kind, raw, full, verbatim));
  }

  tryDelete(_: ApiKind, { uid }: LiveObject): Promise<void> {
    const denial = this.recording.deletionDenials?.[uid];
    return typeof denial === "string" ? Promise.reject(new ClusterError("denied", denial)) : Promise.resolve();
  }

  watch(): Promise<"denied"> {
    return Promise.resolve("denied");
  }

  /** The objects with that value in a field such as `metadata.name`, or all of them if no value is given. */
  private where(kind: ApiKind, field: string, value: string | undefined): readonly RawObject[] {
    const objects = this.kinds.get(kindKey(kind))?.objects ?? [];
    if (value === undefined) return objects;
    const valueOf = (raw: RawObject): string =>
      String(field.split(".").reduce<unknown>((parent, key) => (isRecord(parent) ? parent[key] : undefined), raw));
    return cached(this.indexes, `${kindKey(kind)} ${field}`, () => groupBy(objects, valueOf)).get(value) ?? [];
  }

  private gapIn(kind: ApiKind, namespace: string | undefined): ClusterError | undefined {
    const { gap } = this.kinds.get(kindKey(kind)) ?? {};
    if (gap === undefined || (namespace !== undefined && gap.listedIn.includes(namespace))) return undefined;
    return new ClusterError(gap.failure, gap.message, { culprit: culpritIn(gap.message) });
  }
}
