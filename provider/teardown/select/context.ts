import type { TeardownRequest } from "../../contract/request";
import type { LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { managingStackOf } from "../../relations/gitops/managers";
import type { DeletionScope } from "./deletion-scope";
import type { Exceptions } from "./exceptions";
import type { Guarded } from "./guarded";
import type { TrackerView } from "./selected-object";
import type { SelectionBuilder } from "./selection-builder";

export interface SelectionRequest extends TeardownRequest {
  /** The objects get plain DELETE requests. A Namespace or CRD then takes its contents along, and no dependent goes first. */
  isPlain?: boolean;
}

/** What the steps of one selection share. */
export interface Context extends SelectionRequest {
  world: World;
  earlier: TrackerView;
  builder: SelectionBuilder;
  deletionScope: DeletionScope;
  guarded: Guarded;
  /** The objects that there is proof that the target serves. */
  served: Set<LiveObject>;
  exceptions: Exceptions;
}

/** The stack or set whose state protects the object from this teardown's policies. */
export function managerOf({ world, policy, exceptions }: Context, object: LiveObject): string | undefined {
  return exceptions.managerOf(object, managingStackOf(world, object, policy.uidsInState));
}
