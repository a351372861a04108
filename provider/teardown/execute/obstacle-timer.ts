import { isKind } from "../../objects/bodies";
import { KIND } from "../../objects/kinds";
import { isTerminating, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { missingDriversOf } from "../../relations/csi-plugins";
import { driversOnNode } from "../../relations/drivers";
import { isFinished, nodeOf } from "../../relations/workloads";
import type { Plan } from "../plan/plan";
import { liveMembers } from "../select/selected-object";
import { readyGroups } from "./awaited";
import type { Deleter } from "./deleter";

const STAYING_MS = 15_000;
/** A new role or CRD takes a moment to show. */
const DENIED_MS = 1000;
const UNREADABLE_MS = 10_000;
/** Long enough for a plugin's pod to restart. One that is still registered may just have no pod that we can see. */
const DRIVER_MISSING_MS = 10_000;
const REGISTERED_DRIVER_MISSING_MS = 20_000;

/** Decides when to stop waiting, from how long each obstacle has been seen without a break. */
export class ObstacleTimer {
  private since = new Map<string, number>();

  constructor(private readonly deleter: Deleter) {}

  verdict(plan: Plan, now: number): "refused" | "blocked" | undefined {
    const seen = new Map<string, number>();
    const hasLasted = (key: string, ms: number): boolean => {
      const since = this.since.get(key) ?? now;
      seen.set(key, since);
      return now - since >= ms;
    };
    // No short cuts: each obstacle's clock must run.
    const unreadable = plan.blockingListFailures.filter(({ listFailure }) =>
      hasLasted(`${listFailure.group}/${listFailure.kind}`, listFailure.denied ? DENIED_MS : UNREADABLE_MS),
    );
    const refused = plan.refusals.filter(({ root, patient }) => hasLasted(root.uid, patient ? STAYING_MS : 0));
    const ready = readyGroups(plan);
    const isStuck = (object: LiveObject): boolean => {
      const graceMs = unmountGraceMs(plan.world, object);
      return (
        (graceMs !== undefined && hasLasted(`${object.uid} unmount`, graceMs)) ||
        this.deleter.hasFailedForGood(object, now)
      );
    };
    const failed = ready.filter(
      (deletionGroup) => liveMembers(deletionGroup).filter(({ object }) => isStuck(object)).length > 0,
    );
    this.since = seen;
    if (refused.length > 0) return "refused";
    return unreadable.length > 0 || (ready.length > 0 && failed.length === ready.length) ? "blocked" : undefined;
  }
}

/** Set for a stopped pod whose volume nothing on its node can unmount. */
function unmountGraceMs(world: World, pod: LiveObject): number | undefined {
  const node = nodeOf(pod);
  if (node === undefined || !isKind(pod, KIND.pod) || !isTerminating(pod) || !isFinished(pod)) return undefined;
  const [driver] = missingDriversOf(world, pod);
  if (driver === undefined) return undefined;
  return driversOnNode(world, node).includes(driver) ? REGISTERED_DRIVER_MISSING_MS : DRIVER_MISSING_MS;
}
