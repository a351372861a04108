import { append, cached, distinct, groupBy, sortedBy } from "./collections";
import { FULL_COVERAGE, NotRead, type Coverage } from "./coverage";
import { KindTable } from "./kind-table";
import { isCustom, parseKindKey } from "./kinds";
import {
  kindKey,
  refKey,
  resourceName,
  type ApiKind,
  type GroupKind,
  type ListFailure,
  type LiveObject,
  type ObjectRef,
} from "./object";

/**
 * One reading of a cluster, indexed. It never changes, so that what is derived from it can be kept. It may show only
 * part of the cluster, and then throws `NotRead` at any question about the rest. So ask no more than you need: a rule
 * that calls `objects` or `all` makes every scan of that teardown read that much.
 */
export class World {
  private readonly uids = new Map<string, LiveObject>();
  private readonly names = new Map<string, LiveObject>();
  private readonly byKind: Map<string, LiveObject[]>;
  private readonly byNamespace: Map<string, LiveObject[]>;
  private readonly byPlace = new Map<string, Map<string, LiveObject[]>>();
  private readonly byOwner = new Map<string, LiveObject[]>();
  private readonly kindTable: KindTable;
  private readonly known: readonly LiveObject[];
  /** Namespaces in which every kind is known to have been read. */
  private readonly readThrough = new Set<string | undefined>();
  /** Kinds and objects are sorted, so that nothing derived from them depends on the order of reading. */
  readonly kinds: readonly ApiKind[];

  constructor(
    objects: readonly LiveObject[],
    kinds: readonly ApiKind[],
    /** One for each kind that was to be read, and could not be listed. */
    readonly listFailures: readonly ListFailure[] = [],
    /** Names that were read one by one, where their kind could not be listed. */
    private readonly fetched: ReadonlySet<string> = new Set(),
    private readonly coverage: Coverage = FULL_COVERAGE,
    /** The URL through which the cluster was read. */
    readonly server: string = "",
  ) {
    for (const object of objects) this.names.set(refKey(object), object);
    for (const key of [...this.names.keys()].sort()) {
      const object = this.names.get(key) as LiveObject;
      // An aggregated API may show a built-in object a second time, under its own group.
      if (!this.uids.has(object.uid) || !isCustom(object)) this.uids.set(object.uid, object);
    }
    this.known = [...this.uids.values()];
    this.kinds = sortedBy(kinds, kindKey);
    this.byKind = groupBy(this.known, kindKey);
    this.byNamespace = groupBy(this.known, (object) => object.namespace);
    this.kindTable = new KindTable({ kinds, listFailures });
    for (const object of this.known) {
      for (const owner of object.owners) {
        // The collector never follows a reference from a cluster-scoped object to a namespaced owner.
        const isValid = object.namespace !== undefined || this.kindOf(owner)?.namespaced !== true;
        if (isValid) append(this.byOwner, owner.uid, object);
      }
    }
  }

  /** Every object of every kind. */
  get objects(): readonly LiveObject[] {
    this.require(this.coverage.partial.keys());
    return this.known;
  }

  /** An empty answer shows that there are none only if `listFailureFor` has nothing for those kinds. */
  all(...keys: readonly string[]): LiveObject[] {
    this.require(keys);
    return keys.flatMap((key) => this.byKind.get(key) ?? []);
  }

  /** Whether `all` can answer for these kinds without another read. No decision may depend on this, only a status line. */
  hasRead(...keys: readonly string[]): boolean {
    return !keys.some((key) => this.coverage.partial.has(key));
  }

  /** Those of `all` that are in these namespaces. */
  allIn(namespaces: Iterable<string | undefined>, ...keys: readonly string[]): LiveObject[] {
    const places = sortedBy(distinct(namespaces), (namespace) => `${namespace}/`);
    this.require(keys, places);
    return keys.flatMap((key) => places.flatMap((namespace) => this.kindsIn(namespace).get(key) ?? []));
  }

  /** Every object in these namespaces, and every cluster-scoped one if `undefined` is among them. */
  objectsIn(namespaces: Iterable<string | undefined>): LiveObject[] {
    return [...new Set(namespaces)].flatMap((namespace) => {
      if (namespace !== undefined) return this.inNamespace(namespace);
      this.requireAllKindsIn(undefined);
      return this.known.filter((object) => object.namespace === undefined);
    });
  }

  /** The same World, in which what was not read counts as a list that failed. It is for when no more can be read. */
  withUnreadAsFailures(): World {
    const { partial } = this.coverage;
    if (partial.size === 0) return this;
    const unread = this.kinds.flatMap((kind) => {
      const namespaces = partial.get(kindKey(kind));
      return namespaces === undefined ? [] : [notRead(kind, [...namespaces])];
    });
    const failures = [...this.listFailures, ...unread];
    return new World([...this.names.values()], this.kinds, failures, this.fetched, FULL_COVERAGE, this.server);
  }

  /** The world as it would be once these objects, and the kinds with these resource names, have gone. */
  without(uids: ReadonlySet<string>, resources: readonly string[]): World {
    const kinds = this.kinds.filter((kind) => !resources.includes(resourceName(kind)));
    const objects = [...this.names.values()].filter(({ uid }) => !uids.has(uid));
    return new World(objects, kinds, this.listFailures, this.fetched, this.coverage, this.server);
  }

  byUid(uid: string): LiveObject | undefined {
    const found = this.uids.get(uid);
    const { partial, seen } = this.coverage;
    if (found !== undefined || partial.size === 0 || uid === "" || seen.has(uid)) return found;
    // A reference to an owner says where it would be. Any other UID could be anywhere.
    const [child] = this.byOwner.get(uid) ?? [];
    const owner = child?.owners.find((one) => one.uid === uid);
    if (owner === undefined) this.require(partial.keys());
    else this.requireIn(kindKey(owner), this.scoped({ ...owner, namespace: child?.namespace }).namespace);
    return undefined;
  }

  find(key: string, name: string | undefined, namespace?: string): LiveObject | undefined {
    if (name === undefined) return undefined;
    this.requireIn(key, namespace);
    return this.names.get(`${key}/${namespace ?? ""}/${name}`);
  }

  at(ref: ObjectRef): LiveObject | undefined {
    return this.find(kindKey(ref), ref.name, this.scoped(ref).namespace);
  }

  /** The reference without a namespace, if its kind has none. */
  scoped<Ref extends ObjectRef>(ref: Ref): Ref {
    return this.kindTable.scoped(ref);
  }

  inNamespace(namespace: string): readonly LiveObject[] {
    this.requireAllKindsIn(namespace);
    return this.byNamespace.get(namespace) ?? [];
  }

  /** Whatever names this UID as an owner, whether or not the owner still exists. */
  ownedBy(uid: string): readonly LiveObject[] {
    // The children of a namespaced owner are in its namespace. Those of any other can be anywhere.
    const namespace = this.coverage.seen.get(uid);
    if (namespace === undefined) this.require(this.coverage.partial.keys());
    else this.requireAllKindsIn(namespace);
    return this.byOwner.get(uid) ?? [];
  }

  kindOf(kind: GroupKind): ApiKind | undefined {
    return this.kindTable.served(kind);
  }

  /** What keeps that kind from being known, in one namespace or in all. */
  listFailureFor({ group, kind }: GroupKind, namespace?: string): ListFailure | undefined {
    this.requireIn(kindKey({ group, kind }), namespace);
    return this.listFailures.find(
      (listFailure) =>
        listFailure.group === group &&
        (listFailure.kind === undefined ? this.kindOf({ group, kind }) === undefined : listFailure.kind === kind) &&
        (namespace === undefined || !listFailure.listedIn.includes(namespace)),
    );
  }

  /** Whether every object of these kinds is known, in one namespace or in all. */
  canList(keys: readonly string[], namespace?: string): boolean {
    return keys.every((key) => this.listFailureFor(parseKindKey(key), namespace) === undefined);
  }

  /** What keeps us from knowing whether that name exists. */
  listFailureAt(ref: ObjectRef): ListFailure | undefined {
    if (this.listFailures.length === 0 && this.coverage.partial.size === 0) return undefined;
    const scoped = this.scoped(ref);
    return this.fetched.has(refKey(scoped)) ? undefined : this.listFailureFor(scoped, scoped.namespace);
  }

  /** The failures that may hide objects in that namespace, or in any part of the cluster that was to be read. */
  listFailuresIn(namespace?: string): ListFailure[] {
    if (namespace !== undefined) this.requireAllKindsIn(namespace);
    return this.listFailures.filter(({ group, kind, listedIn }) => {
      // The metrics APIs store nothing.
      if (/(^|\.)metrics\.k8s\.io$/.test(group)) return false;
      if (namespace === undefined || kind === undefined) return true;
      return this.kindOf({ group, kind })?.namespaced !== false && !listedIn.includes(namespace);
    });
  }

  private kindsIn(namespace: string): Map<string, LiveObject[]> {
    return cached(this.byPlace, namespace, () => groupBy(this.byNamespace.get(namespace) ?? [], kindKey));
  }

  private require(keys: Iterable<string>, namespaces?: readonly string[]): void {
    const { partial } = this.coverage;
    if (partial.size === 0) return;
    const unread = [...keys].filter((key) => {
      const read = partial.get(key);
      return read !== undefined && !namespaces?.every((namespace) => read.has(namespace));
    });
    if (unread.length > 0) throw new NotRead(unread, namespaces);
  }

  private requireIn(key: string, namespace: string | undefined): void {
    if (this.coverage.partial.has(key)) this.require([key], namespace === undefined ? undefined : [namespace]);
  }

  /** Without a namespace, it is about the cluster-scoped kinds. */
  private requireAllKindsIn(namespace: string | undefined): void {
    if (this.coverage.partial.size === 0 || this.readThrough.has(namespace)) return;
    const keys = this.kinds.filter(({ namespaced }) => namespaced === (namespace !== undefined)).map(kindKey);
    this.require(keys, namespace === undefined ? undefined : [namespace]);
    this.readThrough.add(namespace);
  }
}

function notRead(served: ApiKind, listedIn: string[]): ListFailure {
  const reason = `did not list ${resourceName(served)}`;
  return { group: served.group, kind: served.kind, listedIn, denied: false, cause: { type: "failed" }, reason };
}

/** Computes an index once for each world. */
export function perWorld<Value>(compute: (world: World) => Value): (world: World) => Value {
  const values = new WeakMap<World, Value>();
  return (world) => {
    if (!values.has(world)) values.set(world, compute(world));
    return values.get(world) as Value;
  };
}

/** Computes an index of one namespace once for each world. Unlike `perWorld`, it need not have the cluster read. */
export function perNamespace<Value>(
  compute: (world: World, namespace: string | undefined) => Value,
): (world: World, namespace: string | undefined) => Value {
  const caches = perWorld(() => new Map<string | undefined, Value>());
  return (world, namespace) => cached(caches(world), namespace, () => compute(world, namespace));
}

/** Computes a fact about an object once for each world. */
export function perObject<Value>(
  compute: (world: World, object: LiveObject) => Value,
): (world: World, object: LiveObject) => Value {
  const caches = perWorld(() => new Map<LiveObject, Value>());
  return (world, object) => cached(caches(world), object, () => compute(world, object));
}
