import { setTimeout } from "node:timers/promises";

const FIRST_MS = 150;
const LONGEST_MS = 2000;

/** Waits before retry number `attempt`, from 1. The jitter keeps requests that failed together from returning together. */
export function backOff(attempt: number, signal: AbortSignal, atLeastMs = 0): Promise<void> {
  const ceiling = Math.min(LONGEST_MS, FIRST_MS * 2 ** (attempt - 1));
  return setTimeout(Math.max(atLeastMs, ceiling / 2) + (Math.random() * ceiling) / 2, undefined, { signal });
}
