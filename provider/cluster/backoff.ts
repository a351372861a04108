import type { Clock } from "./clock";

const FIRST_MS = 150;
const LONGEST_MS = 2000;

/** Waits before retry number `attempt`, from 1. The jitter keeps requests that failed together from returning together. */
export async function backOff(clock: Clock, attempt: number, signal: AbortSignal, atLeastMs = 0): Promise<void> {
  const ceiling = Math.min(LONGEST_MS, FIRST_MS * 2 ** (attempt - 1));
  await clock.sleep(Math.max(atLeastMs, ceiling / 2) + (Math.random() * ceiling) / 2, signal);
  signal.throwIfAborted();
}
