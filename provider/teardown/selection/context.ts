import type { World } from "../../objects/world";
import type { TeardownRequest } from "../request";
import type { Bound } from "./bound";
import type { Guarded } from "./guarded";
import type { Memory } from "./member";
import type { Roster } from "./roster";

/** What the steps of one selection share. */
export interface Context extends TeardownRequest {
  world: World;
  memory: Memory;
  roster: Roster;
  bound: Bound;
  guarded: Guarded;
}
