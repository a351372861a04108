import { kindKey, type ApiKind, type GroupKind, type ListFailure, type ObjectRef } from "./object";

/** A kind of the core group whose plural is regular, for reading it without discovery. */
export function coreKind(kind: string, namespaced: boolean): ApiKind {
  const singular = kind.toLowerCase();
  return { group: "", version: "v1", kind, plural: `${singular}s`, singular, shortNames: [], namespaced, verbs: [] };
}

/** Looks up the kinds that a cluster serves. */
export class KindTable {
  private readonly servedKinds: Map<string, ApiKind>;
  private readonly promisedKinds: Map<string, ApiKind>;
  private readonly listFailures: readonly ListFailure[];

  /** `promised` are kinds that will be served once their CRDs are applied. Only their scope is used. */
  constructor(
    discovery: { kinds: readonly ApiKind[]; listFailures: readonly ListFailure[] },
    promised: readonly ApiKind[] = [],
  ) {
    this.servedKinds = new Map(discovery.kinds.map((kind) => [kindKey(kind), kind]));
    this.promisedKinds = new Map(promised.map((kind) => [kindKey(kind), kind]));
    this.listFailures = discovery.listFailures;
  }

  served(kind: GroupKind): ApiKind | undefined {
    return this.servedKinds.get(kindKey(kind));
  }

  /** The failed discovery that leaves it unknown whether the kind is served. */
  listFailure(kind: GroupKind): ListFailure | undefined {
    return this.served(kind) ? undefined : this.listFailures.find(({ group }) => group === kind.group);
  }

  /** Drops the namespace if the kind is cluster-scoped, so that one object has one key. */
  scoped<Ref extends ObjectRef>(ref: Ref): Ref {
    if (ref.namespace === undefined) return ref;
    const kind = this.served(ref) ?? this.promisedKinds.get(kindKey(ref));
    return kind?.namespaced === false ? { ...ref, namespace: undefined } : ref;
  }
}
