import type { TeardownRequest } from "../../contract/request";
import type { LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { stateHolderOf } from "../../relations/gitops/managers";
import type { DeletionScope } from "./deletion-scope";
import type { Guarded } from "./guarded";
import type { TrackerView } from "./selected-object";
import type { SelectionBuilder } from "./selection-builder";
import type { ClusterSelection } from "./whole-cluster/whole-cluster";

/** What the steps of one selection share. */
export interface Context extends TeardownRequest {
  world: World;
  earlier: TrackerView;
  builder: SelectionBuilder;
  deletionScope: DeletionScope;
  guarded: Guarded;
  /** The objects that there is proof that the target serves. */
  served: Set<LiveObject>;
  /** Set if the target is the whole cluster. */
  cluster?: ClusterSelection;
}

/** The stack or set whose state protects the object from this teardown's policies. */
export function holderOf({ world, policy, cluster }: Context, object: LiveObject): string | undefined {
  return cluster ? cluster.stack.otherHolderOf(object) : stateHolderOf(world, object, policy.uidsInState);
}
