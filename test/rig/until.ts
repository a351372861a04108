import { setTimeout as sleep } from "node:timers/promises";

type Truthy<T> = Exclude<T, false | null | undefined | 0 | "">;

/** Polls until the condition gives a truthy value, and returns that. */
export async function until<T>(
  condition: () => T | Promise<T>,
  { timeoutMs = 90_000, what = String(condition) }: { timeoutMs?: number; what?: string } = {},
): Promise<Truthy<T>> {
  const timeout = new Error(`Waited ${timeoutMs / 1000} s in vain for ${what}`); // made here to keep the caller's stack
  const deadline = Date.now() + timeoutMs;
  for (let pauseMs = 20; ; pauseMs = Math.min(pauseMs * 1.5, 250)) {
    const value = await condition();
    if (value) return value as Truthy<T>;
    if (Date.now() > deadline) throw timeout;
    await sleep(pauseMs);
  }
}
