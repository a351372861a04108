import type { ClusterError } from "../../cluster/errors/cluster-error";
import { isTerminating, type LiveObject } from "../../objects/object";
import { RETRY } from "./timing";
import type { Write } from "./write";

/** The results so far of one kind of write to one object. */
export interface Tries {
  count: number;
  conflicts: number;
  lastAt: number;
  /** Set if the last try failed. `since` is the first of the failures in a row. */
  failure?: { error: ClusterError; since: number };
}

/** The writes that were sent, by the object's UID. */
export type WriteHistory = ReadonlyMap<string, ReadonlyMap<Write["step"], Tries>>;

type Failed = Required<Tries> & { graceMs: number };

/** After this many tries of one write, each further one waits. */
const QUICK_TRIES = 4;

/** For how long a failing write is tried again before the teardown gives up on its object. */
function graceMs(step: Write["step"], { failure }: ClusterError): number {
  // The garbage collector has its own rights, and finishes what we may not.
  if (step === "finish-foreground" || (step === "delete-child" && failure === "forbidden")) return Infinity;
  if (failure === "denied" || failure === "forbidden") return step === "delete-child" ? RETRY.deniedChildMs : 0;
  return failure === "failed" ? RETRY.serverErrorMs : RETRY.otherFailureMs;
}

/** Whether admission may have changed its mind since it denied the write, because an object has gone. */
function mayBeLifted({ failure, lastAt }: Tries, lastGoneAt: number): boolean {
  return failure?.error.failure === "denied" && lastAt < lastGoneAt + RETRY.denialLiftsMs;
}

export function isDue(history: WriteHistory, { step, member }: Write, now: number, lastGoneAt: number): boolean {
  const tries = history.get(member.object.uid)?.get(step);
  if (tries === undefined) return true;
  const { count, lastAt, failure } = tries;
  const hasPaused = now - lastAt >= RETRY.pauseMs;
  if (failure === undefined) return count < QUICK_TRIES || hasPaused;
  if (failure.error.failure === "forbidden") return false;
  if (failure.error.failure !== "denied") return hasPaused && lastAt - failure.since < graceMs(step, failure.error);
  return mayBeLifted(tries, lastGoneAt) ? hasPaused : now - lastAt >= RETRY.deniedPauseMs;
}

/** The error that keeps the object from going, if a write of ours has one. */
export function failureOf(history: WriteHistory, object: LiveObject): ClusterError | undefined {
  return failuresOf(history, object)[0]?.failure.error;
}

export function hasFailedForGood(history: WriteHistory, object: LiveObject, now: number, lastGoneAt: number): boolean {
  return failuresOf(history, object).some(
    (failed) => now - failed.failure.since >= failed.graceMs && !mayBeLifted(failed, lastGoneAt),
  );
}

function failuresOf(history: WriteHistory, object: LiveObject): Failed[] {
  return [...(history.get(object.uid) ?? [])].flatMap(([step, { failure, ...tries }]) => {
    // A failed delete no longer matters once someone else has deleted the object.
    if (failure === undefined || (step !== "release" && step !== "mark-content" && isTerminating(object))) return [];
    const failed = { ...tries, failure, graceMs: graceMs(step, failure.error) };
    return failed.graceMs === Infinity ? [] : [failed];
  });
}
