import assert from "node:assert/strict";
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

/**
 * Runs a command that must fail at a short timeout, in these words. On a slow machine its time may run out before it
 * has come so far, and then it is run again. Any other ending fails at once.
 */
export async function timedOut<Result extends { code: number | null; output: string }>(
  command: () => PromiseLike<Result>,
  words: RegExp,
): Promise<Result> {
  for (let tries = 1; ; tries++) {
    const result = await command();
    assert.notEqual(result.code, 0, result.output);
    if (words.test(result.output)) return result;
    assert.match(result.output, tries < 5 ? /Timed out|--timeout ran out|Not ready after/ : words);
  }
}
