import { distance } from "fastest-levenshtein";
import type { Notice } from "../../../contract/notices";
import { listed, nearest } from "../../../objects/text";
import type { World } from "../../../objects/world";
import type { Install } from "../../../relations/controllers/install";
import type { Served } from "../../../relations/controllers/served";
import { controllers, type Controllers } from "./controllers";
import { csiDrivers } from "./csi-drivers";
import { apiGroups, crds } from "./custom-resources";
import { finalizers } from "./finalizers";
import type { Dependent, DependentFinder, KindFilter } from "./finder";
import { loadBalancers } from "./load-balancers";

/** What a user can name, and what only an install can show. */
export interface Specs extends Served {
  controllers: Controllers;
}

/** The first reason that is found for an object is the one shown, so the order matters. */
export const FINDERS: { [Key in keyof Specs]: DependentFinder<Specs[Key]> } = {
  drivers: csiDrivers,
  groups: apiGroups,
  crds,
  finalizers,
  classes: loadBalancers,
  controllers,
};

const KEYS = Object.keys(FINDERS) as (keyof Specs)[];

/** Asks each finder that has a spec. */
function ask<Answer>(
  all: readonly Partial<Specs>[],
  question: <Spec>(finder: DependentFinder<Spec>, spec: Spec) => Iterable<Answer>,
): Answer[] {
  const askOne = <Key extends keyof Specs>(key: Key, spec: Specs[Key] | undefined): Answer[] =>
    spec === undefined ? [] : [...question(FINDERS[key], spec)];
  return all.flatMap((specs) => KEYS.flatMap((key) => askOne(key, specs[key])));
}

export function servedBy(world: World, install: Install): Specs {
  const specs: Partial<Specs> = {};
  const infer = <Key extends keyof Specs>(key: Key): void => {
    specs[key] = FINDERS[key].inferFrom(world, install);
  };
  KEYS.forEach(infer);
  return specs as Specs;
}

export function dependentsOf(world: World, all: readonly Partial<Specs>[]): Dependent[] {
  return ask(all, (finder, spec) => finder.find(world, spec));
}

export function kindsNeededBy(world: World, all: readonly Partial<Specs>[]): KindFilter {
  const filters = ask(all, (finder, spec) => [finder.needs(world, spec)]);
  return (kind) => filters.some((filter) => filter(kind));
}

export function describeServed(world: World, specs: Partial<Specs>): string[] {
  return ask([specs], (finder, spec) => finder.describe(world, spec));
}

export function unmatchedNames(world: World, specs: Partial<Specs>): Notice[] {
  return ask([specs], (finder, spec) =>
    (finder.unmatched?.(world, spec) ?? []).map(({ what, pattern, names }) => {
      const known = names.toSorted((a, b) => distance(a, pattern) - distance(b, pattern));
      const others = known.length > 0 ? `It has: ${listed(known, 12)}` : "It has none";
      return { code: "unmatched", text: `No ${what} in the cluster matches ${pattern}. ${others}.` };
    }),
  );
}

/** A name that matches nothing may be a typo. The users of a name that is nearly the same are then a reason to refuse. */
export function usersOfNearNames(world: World, specs: Partial<Specs>): Dependent[] {
  return ask([specs], (finder, spec) =>
    (finder.unmatched?.(world, spec) ?? []).flatMap(({ what, pattern, names, specFor }) =>
      [...finder.find(world, specFor(nearest(pattern, names, String)))]
        .filter(({ weak }) => weak === undefined)
        .map(({ object, reason }): Dependent => {
          return {
            object,
            reason: `${reason}, and the guarded ${what} ${pattern} may be a typo for that`,
            weak: "refuse",
          };
        }),
    ),
  );
}
