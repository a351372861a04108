import parse from "parse-duration";
import { protectedFinalizerProblem } from "./policy-checks";
import type { FinalizerRelease } from "./request";

export const DEFAULT_RELEASE_SECONDS = 60;

/** Seconds, from kubectl's spelling: `90s`, `10m`, `1h30m`. Only 0 may go without a unit. */
export function parseDuration(text: string): number | undefined {
  // The library alone would read "5 minuets" or "-3m" as something.
  if (!/^(0|(\d{1,9}(\.\d{1,9})?(ms|s|m|h))+)$/.test(text)) return undefined;
  return (parse(text) ?? 0) / 1000;
}

/** Reads `NAME` or `NAME=30s`. A string is the problem with it. */
export function parseRelease(text: string): FinalizerRelease | string {
  const [name = "", ...rest] = text.trim().split("=");
  if (!/^[\w./-]+$/.test(name)) {
    return `${JSON.stringify(name)} is not one finalizer's exact name, such as example.com/cleanup.`;
  }
  const delay = rest.join("=");
  const afterSeconds = rest.length === 0 ? DEFAULT_RELEASE_SECONDS : parseDuration(delay);
  if (afterSeconds === undefined) return `${JSON.stringify(delay)} is not a duration, such as 30s or 5m.`;
  return protectedFinalizerProblem(name) ?? { name, afterSeconds };
}

export function formatRelease({ name, afterSeconds }: FinalizerRelease): string {
  return afterSeconds === DEFAULT_RELEASE_SECONDS ? name : `${name}=${afterSeconds}s`;
}
