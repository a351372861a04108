import { distinct } from "../../../objects/collections";
import { parseKindKey } from "../../../objects/kinds";
import { kindKey, type ListFailure, type LiveObject } from "../../../objects/object";
import type { World } from "../../../objects/world";
import type { Install } from "../../../relations/controllers/install";
import { isOwnerGone } from "../../../relations/owners";
import { matchesPattern } from "../../../relations/controllers/served";

/** An object that needs the target. */
export interface Dependent {
  object: LiveObject;
  /** Reads after the object's name. */
  reason: string;
  /** It is only in the way of its namespace, which is no reason to delete an owner outside that. */
  contained?: boolean;
  /**
   * Set if there is no proof, so that the object is never deleted. It is waited for if it is going already. Otherwise
   * `refuse` refuses, `warn` reports it as left, and `await` says nothing.
   */
  weak?: "refuse" | "warn" | "await";
  /** Set if it surely needs the target, but the target is only a part of what serves it, such as one sidecar. */
  isBeyondConsent?: boolean;
  /**
   * Set if the controller only marks the object with a finalizer, and does not serve it. It tells the objects that may
   * be the cause of that mark: once they are gone, the controller is expected to remove it.
   */
  isMarkedFor?: (other: LiveObject) => boolean;
}

/** Picks kinds. Without `kind` it is asked about a group that could not be discovered, and says whether that may hold one. */
export type KindFilter = (kind: Pick<ListFailure, "group" | "kind">) => boolean;

/** All that the engine knows about one sort of thing that a controller can serve. `Spec` says which of them. */
export interface DependentFinder<Spec> {
  /** What there is proof that this install serves. */
  inferFrom(world: World, install: Install): Spec;
  /** The kinds that `find` reads. If one cannot be listed, nothing is deleted and nothing counts as done. */
  needs(world: World, spec: Spec): KindFilter;
  find(world: World, spec: Spec): Iterable<Dependent>;
  /** Noun phrases that read after "The controller serves". */
  describe(world: World, spec: Spec): string[];
  /** Names in the spec that match nothing in the cluster, so that a typo does not pass for a clean drain. */
  unmatched?(world: World, spec: Spec): Unmatched<Spec>[];
}

interface Unmatched<Spec> {
  /** A noun such as "CSI driver". */
  what: string;
  pattern: string;
  /** The names that the cluster has. */
  names: readonly string[];
  /** The spec that names these in its place. */
  specFor: (names: readonly string[]) => Spec;
}

/** Picks the kinds with these keys. */
export function ofKinds(world: World, keys: readonly string[]): KindFilter {
  return ({ group, kind }) =>
    kind === undefined
      ? keys.map(parseKindKey).some((one) => one.group === group && world.kindOf(one) === undefined)
      : keys.includes(kindKey({ group, kind }));
}

/** The patterns that match none of the names. */
export function unmatchedIn(
  what: string,
  patterns: readonly string[],
  all: readonly (string | undefined)[],
): Unmatched<readonly string[]>[] {
  const names = distinct(all).sort();
  return patterns
    .filter((pattern) => !names.some((name) => matchesPattern([pattern], name)))
    .map((pattern) => ({ what, pattern, names, specFor: (others) => others }));
}

/** Children of objects of these kinds that went before the teardown began. The garbage collector has yet to take them. */
export function* leftBehindBy(world: World, keys: readonly string[]): Iterable<Dependent> {
  const kinds = new Set(keys);
  for (const object of kinds.size === 0 ? [] : world.objects) {
    const owner = object.owners.find((one) => kinds.has(kindKey(one)) && isOwnerGone(world, object, one));
    if (owner !== undefined) yield { object, reason: `belonged to ${owner.kind} ${owner.name}`, weak: "await" };
  }
}
