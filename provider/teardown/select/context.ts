import type { TeardownRequest } from "../../contract/request";
import type { World } from "../../objects/world";
import type { Bound } from "./deletion-scope";
import type { Guarded } from "./guarded";
import type { Memory } from "./selected-object";
import type { Roster } from "./selection-builder";

/** What the steps of one selection share. */
export interface Context extends TeardownRequest {
  world: World;
  memory: Memory;
  roster: Roster;
  bound: Bound;
  guarded: Guarded;
}
