import type { Explanation, Finding } from "../contract/events";
import { nameOf } from "../objects/object";
import { stepLines, type NextStep } from "./advice";
import { findingLines, MAX_FINDINGS, omittedLines } from "./finding";
import { plain } from "./plain-text";
import { capped, paragraphs } from "./words";

const MAX_BYSTANDERS = 5;

/** Each cause with its next steps under it. `allClear` is said when there is none. */
export function renderExplanation(
  { findings, healthy, absent }: Explanation,
  stepsOf: (finding: Finding) => NextStep[],
  allClear: string,
): string {
  const given = new Set<string>();
  const isNew = ({ text, command }: NextStep): boolean => given.size < given.add(`${text}\n${command}`).size;
  const causes = findings
    .slice(0, MAX_FINDINGS)
    .flatMap((finding) => [findingLines(finding), stepLines(stepsOf(finding).filter(isNew))]);
  const rest = [
    ...absent.map((ref) => `${nameOf(ref)} does not exist.`),
    ...healthy.map((ref) => `${nameOf(ref)} is not being deleted.`),
  ];
  return paragraphs([
    ...causes,
    findings.length > MAX_FINDINGS ? [...omittedLines(findings), "-o json lists them all."] : [],
    [...capped(rest.map(plain), MAX_BYSTANDERS), ...(findings.length === 0 ? [plain(allClear)] : [])],
  ]);
}
