import { append, cached, groupBy, sortedBy } from "./collections";
import { KindTable } from "./kind-table";
import { holdsObjects, isCustom } from "./kinds";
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

/** One reading of a cluster, indexed. It never changes, so that what is derived from it can be kept. */
export class World {
  private readonly uids = new Map<string, LiveObject>();
  private readonly names = new Map<string, LiveObject>();
  private readonly byKind: Map<string, LiveObject[]>;
  private readonly byNamespace: Map<string, LiveObject[]>;
  private readonly byOwner = new Map<string, LiveObject[]>();
  private readonly kindTable: KindTable;
  /** Both are sorted, so that nothing derived from them depends on the order of reading. */
  readonly objects: readonly LiveObject[];
  readonly kinds: readonly ApiKind[];
  /** One for each kind that could not be listed, and for each that was not read at all. */
  readonly listFailures: readonly ListFailure[];

  constructor(
    objects: readonly LiveObject[],
    kinds: readonly ApiKind[],
    listFailures: readonly ListFailure[] = [],
    /** Names that were read one by one, where their kind could not be listed. */
    private readonly fetched: ReadonlySet<string> = new Set(),
    /** The keys of the kinds that were asked for. By default, all were. */
    read?: ReadonlySet<string>,
  ) {
    const unread = kinds.filter((kind) => read?.has(kindKey(kind)) === false && holdsObjects(kind));
    this.listFailures = [...listFailures, ...unread.map(notRead)];
    for (const object of objects) this.names.set(refKey(object), object);
    for (const key of [...this.names.keys()].sort()) {
      const object = this.names.get(key) as LiveObject;
      // An aggregated API may show a built-in object a second time, under its own group.
      if (!this.uids.has(object.uid) || !isCustom(object)) this.uids.set(object.uid, object);
    }
    this.objects = [...this.uids.values()];
    this.kinds = sortedBy(kinds, kindKey);
    this.byKind = groupBy(this.objects, kindKey);
    this.byNamespace = groupBy(this.objects, (object) => object.namespace);
    this.kindTable = new KindTable({ kinds, listFailures });
    for (const object of this.objects) {
      for (const owner of object.owners) {
        // The collector never follows a reference from a cluster-scoped object to a namespaced owner.
        const isValid = object.namespace !== undefined || this.kindOf(owner)?.namespaced !== true;
        if (isValid) append(this.byOwner, owner.uid, object);
      }
    }
  }

  /** An empty answer shows that there are none only if `listFailureFor` has nothing for those kinds. */
  all(...keys: readonly string[]): LiveObject[] {
    return keys.flatMap((key) => this.byKind.get(key) ?? []);
  }

  /** The world as it would be once these objects, and the kinds with these resource names, have gone. */
  without(uids: ReadonlySet<string>, resources: readonly string[]): World {
    const kinds = this.kinds.filter((kind) => !resources.includes(resourceName(kind)));
    const objects = [...this.names.values()].filter(({ uid }) => !uids.has(uid));
    return new World(objects, kinds, this.listFailures, this.fetched);
  }

  byUid(uid: string): LiveObject | undefined {
    return this.uids.get(uid);
  }

  find(key: string, name: string | undefined, namespace?: string): LiveObject | undefined {
    return name === undefined ? undefined : this.names.get(`${key}/${namespace ?? ""}/${name}`);
  }

  at(ref: ObjectRef): LiveObject | undefined {
    return this.names.get(refKey(this.scoped(ref)));
  }

  /** The reference without a namespace, if its kind has none. */
  scoped<Ref extends ObjectRef>(ref: Ref): Ref {
    return this.kindTable.scoped(ref);
  }

  inNamespace(namespace: string): readonly LiveObject[] {
    return this.byNamespace.get(namespace) ?? [];
  }

  /** Whatever names this UID as an owner, whether or not the owner still exists. */
  ownedBy(uid: string): readonly LiveObject[] {
    return this.byOwner.get(uid) ?? [];
  }

  kindOf(kind: GroupKind): ApiKind | undefined {
    return this.kindTable.served(kind);
  }

  /** What keeps that kind from being known, in one namespace or in all. */
  listFailureFor({ group, kind }: GroupKind, namespace?: string): ListFailure | undefined {
    return this.listFailures.find(
      (listFailure) =>
        listFailure.group === group &&
        (listFailure.kind === undefined ? this.kindOf({ group, kind }) === undefined : listFailure.kind === kind) &&
        (namespace === undefined || !listFailure.listedIn.includes(namespace)),
    );
  }

  /** What keeps us from knowing whether that name exists. */
  listFailureAt(ref: ObjectRef): ListFailure | undefined {
    if (this.listFailures.length === 0) return undefined;
    const scoped = this.scoped(ref);
    return this.fetched.has(refKey(scoped)) ? undefined : this.listFailureFor(scoped, scoped.namespace);
  }

  /** The failures that may hide objects in that namespace, or anywhere in the cluster. */
  listFailuresIn(namespace?: string): ListFailure[] {
    return this.listFailures.filter(({ group, kind, listedIn }) => {
      // The metrics APIs store nothing.
      if (/(^|\.)metrics\.k8s\.io$/.test(group)) return false;
      if (namespace === undefined || kind === undefined) return true;
      return this.kindOf({ group, kind })?.namespaced !== false && !listedIn.includes(namespace);
    });
  }
}

function notRead(served: ApiKind): ListFailure {
  const reason = `did not list ${resourceName(served)}`;
  return { group: served.group, kind: served.kind, listedIn: [], denied: false, cause: { type: "failed" }, reason };
}

/** Computes an index once for each world. */
export function perWorld<Value>(compute: (world: World) => Value): (world: World) => Value {
  const values = new WeakMap<World, Value>();
  return (world) => {
    if (!values.has(world)) values.set(world, compute(world));
    return values.get(world) as Value;
  };
}

/** Computes a fact about an object once for each world. */
export function perObject<Value>(
  compute: (world: World, object: LiveObject) => Value,
): (world: World, object: LiveObject) => Value {
  const caches = perWorld(() => new Map<LiveObject, Value>());
  return (world, object) => cached(caches(world), object, () => compute(world, object));
}
