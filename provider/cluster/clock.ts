import { setTimeout as sleep } from "node:timers/promises";

/** Node.js fires a longer timer at once. */
export const LONGEST_TIMER_MS: number = 2 ** 31 - 1;

/** The source of time for whatever waits on a cluster. */
export interface Clock {
  /** Milliseconds since an arbitrary start. They never run backwards. */
  now(): number;
  /** Resolves after that long, or as soon as the signal fires. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

export const SYSTEM_CLOCK: Clock = {
  now: () => performance.now(),
  sleep: (ms, signal) => sleep(Math.max(0, Math.ceil(ms)), undefined, { signal }).catch(() => undefined),
};
