import type { TeardownRequest } from "../../contract/request";
import type { LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import type { DeletionScope } from "./deletion-scope";
import type { Guarded } from "./guarded";
import type { TrackerView } from "./selected-object";
import type { SelectionBuilder } from "./selection-builder";

/** What the steps of one selection share. */
export interface Context extends TeardownRequest {
  world: World;
  earlier: TrackerView;
  builder: SelectionBuilder;
  deletionScope: DeletionScope;
  guarded: Guarded;
  /** The objects that there is proof that the target serves. */
  served: Set<LiveObject>;
}
