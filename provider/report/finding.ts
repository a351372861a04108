import { isDeepStrictEqual } from "node:util";
import type { Finding, Link, Remedy } from "../contract/events";
import { qualifiedName } from "../objects/object";
import { listed } from "../objects/text";
import { nextSteps, splitSteps, stepLines, type Commands, type NextStep } from "./advice";
import { plain } from "./plain-text";
import { counted, withOthers } from "./words";

/** A failure is often read in a log, so it shows this many causes. JSON and `why` have them all. */
const MAX_CAUSES = 20;
const MAX_NAMES = 5;

/** One paragraph for each cause, with its fix directly under it. Several causes are numbered. */
export function causeParagraphs(findings: readonly Finding[], stepsOf: (finding: Finding) => NextStep[]): string[][] {
  const bodyOf = (finding: Finding, chain: readonly Link[]): string[] => {
    const [fix, ...rest] = stepLines(stepsOf(finding));
    return [...findingLines({ ...finding, chain }), ...(fix === undefined ? [] : [`Fix: ${fix}`]), ...rest];
  };
  if (findings.length < 2) return findings.map((finding) => bodyOf(finding, finding.chain));
  const top = findings[0]?.chain[0];
  const isShared = top && findings.every(({ chain }) => chain.length > 1 && isDeepStrictEqual(chain[0], top));
  const numbered = findings.map((finding, index) => {
    const number = `${index + 1}. `;
    const lines = bodyOf(finding, finding.chain.slice(isShared ? 1 : 0));
    return lines.map((line, row) => (row === 0 ? number : " ".repeat(number.length)) + line);
  });
  return [[`${isShared ? `${plain(linkText(top))}. ` : ""}There are ${findings.length} causes.`], ...numbered];
}

/**
 * The causes of a teardown that failed or would be refused, and the steps that end its report. `whole` lifts every refusal
 * at once. The fix of a single cause is left for the end, so that it follows the line that says what was deleted.
 */
export function causesAndLastSteps(
  findings: readonly Finding[],
  commands: Commands,
  whole: Remedy | undefined,
): { causes: string[][]; lastSteps: NextStep[] } {
  const shown = findings.slice(0, MAX_CAUSES);
  const advice = shown.flatMap((finding) => finding.advice);
  if (shown.length < 2) return { causes: shown.map(findingLines), lastSteps: nextSteps(advice, commands, whole) };
  const [heading = [], ...causes] = causeParagraphs(findings, (one) => splitSteps(one.advice, commands, whole).here);
  return {
    causes: [heading, ...causes.slice(0, MAX_CAUSES), omittedLines(findings.slice(MAX_CAUSES))],
    lastSteps: splitSteps(advice, commands, whole).atEnd,
  };
}

/** The chain as a tree, from what should go down to the cause, and then the notes. */
function findingLines(finding: Finding): string[] {
  const { chain, cause, notes } = finding;
  const tree = [...chain.map(linkText), cause];
  const margin = "   ".repeat(chain.length);
  return [
    ...tree.map((text, depth) => (depth === 0 ? text : `${"   ".repeat(depth - 1)}└─ ${text}`)),
    ...[...notes, ...foldedNames(finding)].map((note) => margin + note),
  ].map(plain);
}

function linkText({ subject, others, text }: Link): string {
  return `${withOthers(subject, others)} ${text}`;
}

function omittedLines(omitted: readonly Finding[]): string[] {
  if (omitted.length === 0) return [];
  const objects = omitted.reduce((sum, finding) => sum + finding.objects.length, 0);
  return [`... and ${counted(omitted.length, "more cause")}, holding ${counted(objects, "object")}.`];
}

/** Whoever is asked to consent to a deletion should see what "and 2 more" stands for. */
function foldedNames({ objects }: Finding): string[] {
  return objects.length < 2 ? [] : [`Affected: ${listed(objects.map(qualifiedName), MAX_NAMES)}`];
}
