import type { LiveObject } from "../objects/object";
import { LONGEST_TIMER_MS, SYSTEM_CLOCK, type Clock } from "./clock";
import type { WriteResult } from "./cluster";

/** Most changes show at once, so the first pause is short. Each later one is a fifth longer, so a change is seen soon. */
const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 2000;
const MOST_CONFLICTS = 8;

/** Discovery shows the kind of a new CRD a moment after that is established. This is how long to wait for it. */
export const DISCOVERY_LAG_MS = 3000;

interface PollLimits {
  forMs?: number;
  stop?: AbortSignal;
  clock?: Clock;
}

/** Reads at once, and then at growing intervals, until a value passes the test or a limit is met. Returns the last value. */
export async function poll<Value>(
  read: () => Promise<Value>,
  isDone: (value: Value) => boolean,
  { forMs = Infinity, stop, clock = SYSTEM_CLOCK }: PollLimits = {},
): Promise<Value> {
  const endsAt = clock.now() + forMs;
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(pauseMs * 1.2, LONGEST_PAUSE_MS)) {
    // A slow read shows how things stood when it began, so the last one must begin after the limit.
    const isLast = clock.now() >= endsAt;
    const value = await read();
    if (isDone(value) || isLast) return value;
    await clock.sleep(Math.max(0, Math.min(pauseMs, endsAt - clock.now())), stop);
    if (stop?.aborted) return value;
  }
}

/** The work's result, or undefined if it takes longer than this. The work itself is not stopped. */
export function within<Result>(
  ms: number,
  work: Promise<Result>,
  clock: Clock = SYSTEM_CLOCK,
): Promise<Result | undefined> {
  const settled = new AbortController();
  const late = clock.sleep(Math.min(ms, LONGEST_TIMER_MS), settled.signal).then(() => undefined);
  return Promise.race([work, late]).finally(() => settled.abort());
}

/**
 * Repeats a conditional write, each time on a fresh read of the object. Returns `gone` if the object has been deleted
 * or replaced, and `conflict` if it keeps changing.
 */
export async function retryOnConflict(
  object: LiveObject,
  readAgain: () => Promise<LiveObject | undefined>,
  write: (live: LiveObject) => Promise<WriteResult> | WriteResult,
): Promise<WriteResult> {
  let live: LiveObject | undefined = object;
  for (let conflicts = 1; live?.uid === object.uid; conflicts++) {
    const result = await write(live);
    if (result !== "conflict" || conflicts === MOST_CONFLICTS) return result;
    live = await readAgain();
  }
  return "gone";
}
