import { protectedFinalizerProblem } from "./policy-checks";

export interface FinalizerRelease {
  name: string;
  afterSeconds: number;
}

export const DEFAULT_RELEASE_SECONDS = 60;
const UNIT_SECONDS = { h: 3600, m: 60, s: 1 };

/** Seconds, from kubectl's spelling: `90s`, `10m`, `1h30m`. Only 0 may go without a unit. */
export function parseDuration(text: string): number | undefined {
  if (!/^(0|(\d{1,6}(\.\d{1,3})?[hms])+)$/.test(text)) return undefined;
  const parts = Array.from(text.matchAll(/([\d.]+)([hms])/g));
  return parts.reduce((sum, [, count, unit]) => sum + Number(count) * UNIT_SECONDS[unit as "h" | "m" | "s"], 0);
}

/** `0.4s`, `42s`, `3m5s`, `2h10m`. */
export function elapsed(seconds: number): string {
  const whole = Math.round(seconds);
  if (whole < 10) return `${Number(seconds.toFixed(1))}s`;
  if (whole < 60) return `${whole}s`;
  const [count, large, small] = whole < 3600 ? [whole, "m", "s"] : [Math.floor(whole / 60), "h", "m"];
  return `${Math.floor(count / 60)}${large}${count % 60 === 0 ? "" : `${count % 60}${small}`}`;
}

/** Reads `NAME` or `NAME=30s`. A string is the problem with it. */
export function parseRelease(text: string): FinalizerRelease | string {
  const [name = "", ...rest] = text.trim().split("=");
  if (!/^[\w./*-]+$/.test(name)) {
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
