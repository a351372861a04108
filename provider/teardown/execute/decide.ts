import type { Notice } from "../../contract/notices";
import type { Policy } from "../../contract/request";
import { isKind } from "../../objects/bodies";
import { KIND } from "../../objects/kinds";
import { nameOf, toRef, type LiveObject } from "../../objects/object";
import { listed } from "../../objects/text";
import { controllerFinalizers } from "../../relations/finalizers";
import { groupsThatGiveWay } from "../plan/giving-way";
import type { Round } from "../plan/planner";
import { liveMembers, type DeletionGroup } from "../select/selected-object";
import { isEmpty, readyGroups } from "./awaited";
import type { Ending, Delay } from "./gates/gate";
import { assess, type Obstacles } from "./obstacles";
import type { ReadType } from "./poller";
import { failureOf, hasFailedForGood, isDue, type WriteHistory } from "./retries";
import type { Write } from "./write";
import { writesOf } from "./writes";

/** Everything that `decide` looks at. */
export interface Situation {
  round: Round;
  policy: Policy;
  delays: readonly Delay[];
  history: WriteHistory;
  /** Whether pre-delete hooks must run before the first deletion. */
  hasHooksToRun?: boolean;
  /** The obstacles that the last decision returned. */
  obstacles: Obstacles;
  now: number;
  clusterNow: number;
  /** Whether the timeout had passed when the read began. */
  isOutOfTime: boolean;
}

type Action =
  | ({ type: "finish" } & Ending)
  | { type: "write"; writes: readonly Write[]; next: ReadType }
  | { type: "run-hooks" }
  /** Pause, but not past any of these times. */
  | { type: "wait"; until: readonly number[] }
  | { type: "read"; next: ReadType };

export type LoopStep = Action & { obstacles: Obstacles; notices: readonly Notice[] };

/**
 * What to do after a read. Between full scans, only the kinds that we are waiting for are listed again. After such a
 * poll we may continue a foreground deletion. Only a full scan may start a deletion or end the run.
 */
export function decide(situation: Situation): LoopStep {
  const { round, policy, delays, history, now, isOutOfTime } = situation;
  const { plan, tracker, isScan, startedAt } = round;
  const { obstacles, isRefused, isUnreadable, hasFailed, isAtStandstill } = assess(situation, policy.timeoutSeconds);
  const notices = isScan ? delays.flatMap((delay) => delay.notices ?? []) : [];
  const decided = (action: Action): LoopStep => ({ ...action, obstacles, notices });

  const isLockedOut = plan.blockingListFailures.some(
    ({ listFailure, subject }) => listFailure.cause.type === "forbidden" && subject?.kind === "Namespace",
  );
  const accessLost = isLockedOut ? accessLostNotice(round) : undefined;
  if (accessLost !== undefined) return { type: "finish", result: "done", obstacles, notices: [accessLost] };

  const isDenied = hasFailed && readyGroups(plan).some((group) => isDeniedAdmission(history, group));
  const hasFailedToo = ({ root }: DeletionGroup): boolean =>
    hasFailedForGood(history, root.object, now, tracker.lastGoneAt);
  const mayGiveWay = (isAtStandstill || isDenied) && plan.refusals.length === 0;
  const givingWay = mayGiveWay ? groupsThatGiveWay(plan).filter((group) => !hasFailedToo(group)) : [];
  const isBlocked = isUnreadable || (hasFailed && givingWay.length === 0 && !(isDenied && isRemovingOthers(round)));
  const ending = endingOf(situation, isRefused, isBlocked);
  if (isScan && (ending !== undefined || isOutOfTime)) return decided({ type: "finish", result: "timeout", ...ending });
  // An object that a poll found was judged against kinds that are out of date.
  const isNew = ({ root }: DeletionGroup): boolean => tracker.firstSeenAt(root.object) >= startedAt;
  if (ending !== undefined || (!isScan && plan.groups.some(isNew))) return decided({ type: "read", next: "scan" });

  if (situation.hasHooksToRun) {
    // A hook may destroy as much as a deletion does, so it waits for all that a deletion waits for.
    const mustWait = plan.refusals.length > 0 || plan.blockingListFailures.length > 0;
    return decided(
      mustWait ? { type: "wait", until: [] } : isScan ? { type: "run-hooks" } : { type: "read", next: "scan" },
    );
  }

  const isFree = (group: DeletionGroup): boolean => !delays.some(({ groups }) => groups?.has(group));
  const startable = [...readyGroups(plan), ...givingWay].filter(isFree);
  const called = writesOf(round, startable, policy, situation.clusterNow);
  notices.push(...called.withheld);
  const due = called.writes.filter(
    (write) => !plan.world.listFailureAt(write.member.object) && isDue(history, write, now, tracker.lastGoneAt),
  );
  if (due.length > 0) {
    const writes = isScan ? due : due.filter(({ step }) => step === "delete-child" || step === "finish-foreground");
    const roots = new Set(givingWay.map(({ root }) => root));
    const early = writes.flatMap(({ member }) => (roots.has(member) ? toRef(member.object) : []));
    const text = `Nothing was moving, so what only a guess delayed goes now: ${listed(early.map(nameOf))}.`;
    if (early.length > 0) notices.push({ code: "gave-way", text });
    return decided({ type: "write", writes, next: writes.length < due.length ? "scan" : "poll" });
  }
  // An object disappeared during this scan. Kinds are listed at different moments, so the scan may have missed a new
  // child of it. Poll now, and if nothing is left, confirm with another full scan.
  if (isScan && tracker.tombstones.length > 0 && plan.blockingListFailures.length === 0) {
    return decided({ type: "read", next: "poll" });
  }
  return decided({
    type: "wait",
    until: [tracker.lingerUntil, ...delays.map(({ until }) => until)].flatMap((at) => at ?? []),
  });
}

function endingOf(
  { round: { plan }, delays, hasHooksToRun }: Situation,
  isRefused: boolean,
  isBlocked: boolean,
): Ending | undefined {
  if (isEmpty(plan) && !hasHooksToRun && !delays.some(({ delaysEnd }) => delaysEnd)) return { result: "done" };
  // No change of policy lifts this refusal, and the run can be resumed once the objects are deleted.
  if (isRefused) return { result: plan.refusals.every(({ code }) => code === "not-pruned") ? "blocked" : "refused" };
  return delays.find(({ end }) => end)?.end ?? (isBlocked ? { result: "blocked" } : undefined);
}

function isDeniedAdmission(history: WriteHistory, group: DeletionGroup): boolean {
  return liveMembers(group).some(({ object }) => failureOf(history, object)?.failure === "denied");
}

/** Whether something that we deleted out of order is still going. Its going may lift a denial. */
function isRemovingOthers({ plan, tracker }: Round): boolean {
  return plan.groups.some((group) => plan.depths.get(group) !== 0 && tracker.wasDeleted(group.root.object));
}

/**
 * A role that is bound inside a namespace is deleted with it, and then cannot see it go. If all that is left is
 * namespaces that we have drained and deleted, the teardown ends with this warning.
 */
export function accessLostNotice({ plan, tracker }: Round): Notice | undefined {
  const left = plan.groups.flatMap(liveMembers).map(({ object }) => object);
  const isAsGoodAsGone = (one: LiveObject): boolean =>
    isKind(one, KIND.namespace) && tracker.wasDeleted(one) && controllerFinalizers(one).length === 0;
  if (left.length === 0 || !left.every(isAsGoodAsGone)) return undefined;
  return {
    code: "access-lost",
    text: `Namespace ${left.map(({ name }) => name).join(", ")} was drained and deleted, and took this role's access with it. Its final removal was not verified.`,
  };
}
