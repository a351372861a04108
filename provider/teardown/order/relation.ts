import type { LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";

/** How much a relation counts. In a cycle, the weakest gives way. */
export const Strength = {
  /** Caution, with no evidence about this very pair. */
  guess: 0,
  /** A workload's account, rights and configuration. */
  support: 1,
  /** A controller and what it serves. */
  service: 2,
  /** An annotation that says so. */
  declared: 3,
  /** Kubernetes itself would delete or hold the one with the other. */
  structure: 4,
} as const;

/** Each of `users` needs each of `needed` until it is gone. */
export interface Relation {
  users: readonly LiveObject[];
  needed: readonly (LiveObject | undefined)[];
  evidence: string;
  strength: (typeof Strength)[keyof typeof Strength];
}

/** The objects of one teardown. Some may be gone already, with children that are not. */
export interface Scope {
  objects: readonly LiveObject[];
  of(...kindKeys: readonly string[]): LiveObject[];
  has(object: LiveObject): boolean;
}

/** A rule only orders objects that are in scope. It never adds one. */
export type OrderRule = (world: World, scope: Scope) => Iterable<Relation>;
