import { isCustom, KIND } from "../../../objects/kinds";
import { groupOfCrd, kindKey, resourceName, type ApiKind } from "../../../objects/object";
import type { World } from "../../../objects/world";
import { namesIn } from "../../../relations/controllers/install";
import { isSharedKind, matchesPattern } from "../../../relations/controllers/served";
import { leftBehindBy, unmatchedIn, type Dependent, type DependentFinder } from "./finder";

type Patterns = readonly string[];

/** Every custom resource in the API groups that match. */
export const apiGroups: DependentFinder<Patterns> = {
  // Unrelated projects share a group, as with argoproj.io, so an install proves only single CRDs.
  inferFrom: () => [],
  needs: (_world, patterns) => (kind) => isCustom(kind) && matchesPattern(patterns, kind.group),
  find: (world, patterns) => instancesOf(world, kindsInGroups(world, patterns)),
  describe: (world, patterns) => describeKinds(kindsInGroups(world, patterns)),
  unmatched(world, patterns) {
    // A group that cannot be discovered exists all the same.
    const undiscovered = world.listFailures.filter(({ kind }) => kind === undefined);
    const groups = [...world.kinds.filter(isCustom), ...undiscovered].map(({ group }) => group);
    return unmatchedIn("API group", patterns, groups);
  },
};

/** Every instance of the CRDs whose names match. */
export const crds: DependentFinder<Patterns> = {
  inferFrom: (_world, install) =>
    namesIn(install, KIND.crd).filter((name) => !isSharedKind({ group: groupOfCrd(name) })),
  needs:
    (world, patterns) =>
    ({ group, kind }) => {
      const served = kind === undefined ? undefined : world.kindOf({ group, kind });
      if (served !== undefined) return matchesPattern(patterns, resourceName(served));
      // Its plurals are unknown, so any pattern that could lie in the group counts.
      return patterns.some((pattern) => matchesPattern([groupOfCrd(pattern)], group) || /^[^.]*\*$/.test(pattern));
    },
  find: (world, patterns) => instancesOf(world, kindsOfCrds(world, patterns)),
  describe: (world, patterns) => describeKinds(kindsOfCrds(world, patterns)),
  unmatched: (world, patterns) =>
    unmatchedIn("CRD", patterns, [
      ...world.kinds.filter(isCustom).map(resourceName),
      ...world.all(KIND.crd).map(({ name }) => name),
    ]),
};

export function kindsInGroups(world: World, patterns: Patterns): ApiKind[] {
  return world.kinds.filter((kind) => isCustom(kind) && matchesPattern(patterns, kind.group));
}

export function kindsOfCrds(world: World, patterns: Patterns): ApiKind[] {
  return world.kinds.filter((kind) => isCustom(kind) && matchesPattern(patterns, resourceName(kind)));
}

function* instancesOf(world: World, kinds: readonly ApiKind[]): Iterable<Dependent> {
  for (const kind of kinds) {
    for (const object of world.all(kindKey(kind))) yield { object, reason: `is an instance of ${resourceName(kind)}` };
  }
  yield* leftBehindBy(world, kinds.map(kindKey));
}

function describeKinds(kinds: readonly ApiKind[]): string[] {
  return kinds.length > 0 ? [kinds.map(resourceName).join(", ")] : [];
}
