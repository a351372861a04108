import type { Finding, Outcome, Waiting } from "../../../contract/events";
import type { Notice } from "../../../contract/notices";
import type { LiveObject } from "../../../objects/object";
import type { Round } from "../../plan/planner";
import type { DeletionGroup } from "../../select/selected-object";

/** A reason to hold a deletion back although nothing in the plan must go before it. */
export interface Gate {
  /** Called after every read. */
  check(round: Round, now: number): Hold | Promise<Hold>;
}

/** What one gate holds back now. An empty one holds nothing. */
export interface Hold {
  groups?: ReadonlySet<DeletionGroup>;
  /** The teardown is not done yet, even if nothing is left. */
  holdsEnd?: boolean;
  /** When to look again, at the latest. */
  until?: number;
  /** What it waits for, which is polled and shown as progress. */
  awaited?: { objects: readonly LiveObject[]; reason: Waiting["reason"] };
  notices?: readonly Notice[];
  /** Why the teardown is not done, if it stops while this holds. */
  finding?: Finding;
  /** A write of the gate's own. It is sent unless the teardown ends at this read. */
  write?: () => Promise<void>;
  /** The teardown must stop. */
  end?: Ending;
}

export interface Ending {
  result: Outcome["result"];
  /** Set if these alone explain it, so that nothing is diagnosed. */
  findings?: readonly Finding[];
}
