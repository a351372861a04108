import type { Explanation, Finding } from "../contract/events";
import { nameOf } from "../objects/object";
import { capped } from "../objects/text";
import type { NextStep } from "./advice";
import { causeParagraphs } from "./finding";
import { plain } from "./plain-text";
import { paragraphs } from "./words";

const MAX_NAMED = 5;

/** Every cause with its fix under it. `allClear` is said when there is none, unless a name may have been mistyped. */
export function renderExplanation(
  { findings, healthy, absent, similar = [] }: Explanation,
  stepsOf: (finding: Finding) => NextStep[],
  allClear: string,
): string {
  const named = [
    ...absent.map((ref) => `${nameOf(ref)} does not exist.`),
    ...healthy.map((ref) => `${nameOf(ref)} is not being deleted.`),
  ];
  const closing = [
    ...(similar.length > 0 ? [`Did you mean ${similar.slice(0, MAX_NAMED).map(nameOf).join(" or ")}?`] : []),
    ...(findings.length === 0 && absent.length === 0 ? [allClear] : []),
  ];
  return paragraphs([...causeParagraphs(findings, stepsOf), [...capped(named, MAX_NAMED), ...closing].map(plain)]);
}
