import type { LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";

/** How much a relation counts. In a cycle, the weakest gives way. */
export const Strength = {
  /** A finalizer may need anything, so finalized objects go first unless there is a reason for another order. */
  precaution: -1,
  /** A sign suggests the need, such as a right or a label. */
  guess: 0,
  /** The object names or runs on the other, although Kubernetes does not know of that need. */
  reference: 1,
  /** A workload's account, rights and configuration. */
  support: 2,
  /** A controller and what it serves. */
  service: 3,
  /** An annotation that says so. */
  declared: 4,
  /** Kubernetes itself would delete the one with the other, or wait for it. */
  structure: 5,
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
  /** The objects that the same DELETE takes, this one included. */
  deletedWith(object: LiveObject): readonly LiveObject[];
}

/** A rule only orders objects that are in scope. It never adds one. */
export type OrderRule = (world: World, scope: Scope) => Iterable<Relation>;
