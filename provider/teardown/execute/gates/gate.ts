import type { Finding, Outcome, Waiting } from "../../../contract/events";
import type { Notice } from "../../../contract/notices";
import type { LiveObject } from "../../../objects/object";
import type { Round } from "../../plan/planner";
import type { DeletionGroup } from "../../select/selected-object";

/** A reason to delay a deletion although nothing in the plan must go before it. */
export interface Gate {
  /** Called after every read. */
  check(round: Round, now: number): Delay | Promise<Delay>;
}

/** What one gate delays now. An empty one delays nothing. */
export interface Delay {
  groups?: ReadonlySet<DeletionGroup>;
  /** The teardown is not done yet, even if nothing is left. */
  delaysEnd?: boolean;
  /** When to look again, at the latest. */
  until?: number;
  /** What it waits for, which is polled and shown as progress. */
  awaited?: { objects: readonly LiveObject[]; reason: Waiting["reason"] };
  notices?: readonly Notice[];
  /** Why the teardown is not done, if it stops during this delay. */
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
