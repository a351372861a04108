import type { Discovery } from "../cluster/cluster";
import type { Manifest } from "../objects/manifest";
import {
  kindKey,
  refKey,
  toRef,
  type ApiKind,
  type GroupKind,
  type ListFailure,
  type ObjectRef,
} from "../objects/object";
import { parseRefKey } from "./refs";

export function coreKind(kind: string, namespaced: boolean): ApiKind {
  const singular = kind.toLowerCase();
  return { group: "", version: "v1", kind, plural: `${singular}s`, singular, shortNames: [], namespaced, verbs: [] };
}

interface DefinitionSpec {
  group?: string;
  scope?: string;
  names?: { kind?: string; plural?: string };
  versions?: { name?: string; served?: boolean }[];
}

/** The kind that a CustomResourceDefinition will serve. A malformed one is left for the API server to reject. */
export function definedKind(definition: Manifest): ApiKind {
  const { group = "", scope, names, versions } = (definition.spec ?? {}) as DefinitionSpec;
  const { kind = "", plural = "" } = names ?? {};
  const version = (Array.isArray(versions) && versions.find(({ served }) => served)?.name) || "";
  return { group, version, kind, plural, singular: "", shortNames: [], namespaced: scope !== "Cluster", verbs: [] };
}

/** The kinds that the cluster serves, and those that a set's own definitions promise. */
export class KindTable {
  private readonly servedKinds: Map<string, ApiKind>;
  private readonly promisedKinds: Map<string, ApiKind>;

  constructor(
    private readonly discovery: Discovery,
    promised: readonly ApiKind[] = [],
  ) {
    this.servedKinds = new Map(discovery.kinds.map((kind) => [kindKey(kind), kind]));
    this.promisedKinds = new Map(promised.map((kind) => [kindKey(kind), kind]));
  }

  served(kind: GroupKind): ApiKind | undefined {
    return this.servedKinds.get(kindKey(kind));
  }

  /** Why it is unknown whether the kind is served. */
  listFailure(kind: GroupKind): ListFailure | undefined {
    return this.served(kind) ? undefined : this.discovery.listFailures.find(({ group }) => group === kind.group);
  }

  /** Drops the namespace of a cluster-scoped kind, so that one object has one key. */
  scoped(ref: ObjectRef): ObjectRef {
    const kind = this.served(ref) ?? this.promisedKinds.get(kindKey(ref));
    return toRef(kind?.namespaced === false ? { ...ref, namespace: undefined } : ref);
  }

  scopedKey(key: string): string {
    return refKey(this.scoped(parseRefKey(key)));
  }
}
