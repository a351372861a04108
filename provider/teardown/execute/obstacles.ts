import { isKind } from "../../objects/bodies";
import { KIND } from "../../objects/kinds";
import { isTerminating, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { missingDriversOf } from "../../relations/storage/csi-plugins";
import { driversOnNode } from "../../relations/storage/drivers";
import { controllerFinalizers } from "../../relations/finalizers";
import { isFinished, nodeOf } from "../../relations/workloads";
import type { Round } from "../plan/planner";
import { liveMembers } from "../select/selected-object";
import { readyGroups } from "./awaited";
import { hasFailedForGood, type WriteHistory } from "./retries";
import { PATIENCE } from "./timing";

/** Since when each obstacle has been seen without a break. */
export type Obstacles = ReadonlyMap<string, number>;

interface Watching {
  round: Round;
  history: WriteHistory;
  obstacles: Obstacles;
  now: number;
}

/** Which obstacles have lasted for so long that waiting will not cure them. */
interface Assessment {
  obstacles: Obstacles;
  isRefused: boolean;
  isUnreadable: boolean;
  /** Every group that is next to go has failed. */
  hasFailed: boolean;
  /** A finalizer is awaited, and nothing that is next to go has moved. */
  isAtStandstill: boolean;
}

export function assess({ round, history, obstacles, now }: Watching, timeoutSeconds: number): Assessment {
  const { plan, tracker } = round;
  const seen = new Map<string, number>();
  const hasLasted = (key: string, ms: number): boolean => {
    const since = obstacles.get(key) ?? now;
    seen.set(key, since);
    return now - since >= ms;
  };
  // These use filter and not some, because every obstacle's time must start when it is first seen.
  const unreadable = plan.blockingListFailures.filter(({ listFailure: { group, kind, cause } }) =>
    hasLasted(`${group}/${kind}`, cause.type === "forbidden" ? PATIENCE.forbiddenListMs : PATIENCE.failedListMs),
  );
  const refused = plan.refusals.filter(({ root, patient }) => hasLasted(root.uid, patient ? PATIENCE.refusalMs : 0));
  const isStuck = (object: LiveObject): boolean => {
    const graceMs = unmountGraceMs(plan.world, object);
    return (
      (graceMs !== undefined && hasLasted(`${object.uid} unmount`, graceMs)) ||
      hasFailedForGood(history, object, now, tracker.lastGoneAt)
    );
  };
  const ready = readyGroups(plan).map((group) => liveMembers(group).map(({ object }) => object));
  const failed = ready.filter((objects) => objects.filter(isStuck).length > 0);
  const finalizers = ready.flat().filter(isTerminating).flatMap(controllerFinalizers).length;
  const standstillMs = Math.min(PATIENCE.standstillMs, (timeoutSeconds * 1000) / 3);
  return {
    isRefused: refused.length > 0,
    isUnreadable: unreadable.length > 0,
    hasFailed: ready.length > 0 && failed.length === ready.length,
    // Any movement changes one of the counts, and so starts the time again.
    isAtStandstill: finalizers > 0 && hasLasted(`standstill ${ready.flat().length} ${finalizers}`, standstillMs),
    obstacles: seen,
  };
}

/** Set for a stopped pod whose volume nothing on its node can unmount. */
function unmountGraceMs(world: World, pod: LiveObject): number | undefined {
  const node = nodeOf(pod);
  if (node === undefined || !isKind(pod, KIND.pod) || !isTerminating(pod) || !isFinished(pod)) return undefined;
  const [driver] = missingDriversOf(world, pod);
  if (driver === undefined) return undefined;
  return driversOnNode(world, node).includes(driver) ? PATIENCE.registeredDriverMs : PATIENCE.missingDriverMs;
}
