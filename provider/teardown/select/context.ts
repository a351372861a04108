import type { TeardownRequest } from "../../contract/request";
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
}
