import type { TeardownRequest } from "../../contract/request";
import type { LiveObject } from "../../objects/object";
import { plan, type Plan } from "./plan";
import { Tracker, type Reading } from "./tracker";

/** One read of the cluster, and what follows from it. */
export interface Round extends Omit<Reading, "world"> {
  plan: Plan;
  /** The selected objects that this read shows to have gone. */
  gone: readonly LiveObject[];
  tracker: Tracker;
}

/** Plans afresh from each read of one teardown, with what the earlier reads have shown. */
export class Planner {
  readonly tracker: Tracker;

  constructor(private readonly request: TeardownRequest) {
    this.tracker = new Tracker(request);
  }

  next(reading: Reading, now: number): Round {
    const { tracker } = this;
    const gone = tracker.observe(reading, now);
    const current = plan(reading.world, this.request, tracker);
    tracker.record(current.groups, now);
    tracker.recordNeeded(current.exceptions.partsOfCluster);
    return { plan: current, gone, tracker, isScan: reading.isScan, startedAt: reading.startedAt };
  }
}
