import type { TeardownEvent, Waiting } from "../contract/events";
import { elapsed } from "../contract/policy-text";
import { plain } from "./plain-text";
import { abridged, withOthers } from "./words";

export type Progress = Extract<TeardownEvent, { type: "progress" }>;

/**
 * `waiting for Widget shop/a (and 2 more): finalizer example.com/cleanup (3/7 gone, 42s)`. Pulumi cuts the line to fit its
 * column, so the counts come last.
 */
export function statusLine({ gone, total, seconds, waiting }: Progress): string {
  const counts = `${gone}/${total} gone, ${elapsed(Math.floor(seconds))}`;
  const [first, ...rest] = waiting;
  if (!first) return counts;
  const others = rest.reduce((sum, { count }) => sum + count, 0);
  return `waiting for ${waitingText(first)}${others > 0 ? `; and for ${others} more` : ""} (${counts})`;
}

export function waitingText({ example, count, reason }: Waiting): string {
  return plain(`${withOthers(abridged(example), count - 1)}: ${reason}`);
}
