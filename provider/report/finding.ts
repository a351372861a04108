import { isDeepStrictEqual } from "node:util";
import type { Advice, Finding, Link, Outcome } from "../contract/events";
import { qualifiedName } from "../objects/object";
import { listed } from "../objects/text";
import { nextSteps, stepLines, type Commands, type NextStep } from "./advice";
import { decisionParagraphs } from "./decisions";
import { plain } from "./plain-text";
import { destroysData, NAMES, wayParagraphs } from "./ways-on";
import { counted, groupsOf, withOthers } from "./words";

/** A failure is often read in a log, so it shows this many causes. JSON and `why` have them all. */
const MAX_CAUSES = 20;
const MAX_BESIDE_DECISIONS = 3;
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
  const bodies = findings.map((finding) => bodyOf(finding, finding.chain.slice(isShared ? 1 : 0)));
  return [
    [`${isShared ? `${plain(linkText(top))}. ` : ""}There are ${findings.length} causes.`],
    ...bodies.map(numbered),
  ];
}

interface Framing {
  heading?: readonly string[];
  /** What has been deleted. */
  damage: string;
  /** Advice that must come before any other command. */
  lead?: string;
  verbose?: boolean;
  component?: string;
}

/** Why a teardown failed or would be refused, and the ways on. */
export function failureParagraphs(
  { findings, ways = [] }: Pick<Outcome, "findings" | "ways">,
  commands: Commands,
  { heading = [], damage, lead, verbose, component }: Framing,
): string[][] {
  const decisions = decisionParagraphs(findings, component === undefined ? "flags" : "arguments");
  const others = withOneFixOnce(findings.filter(({ decision }) => verbose || decision === undefined));
  const most = verbose ? Infinity : decisions.length > 0 ? MAX_BESIDE_DECISIONS : MAX_CAUSES;
  const isWay = ({ remedy }: Advice): boolean => ways.some((way) => isDeepStrictEqual(way.remedy, remedy));
  // A deletion by hand that destroys data must not come before a way that keeps it.
  const isLast = ({ effects }: Advice): boolean => destroysData(effects) && !ways.every(destroysData);
  const last = others.slice(0, most).flatMap(({ advice }) => advice.filter(isLast));
  const stepsOf = ({ advice }: Finding): NextStep[] =>
    nextSteps(
      advice.filter((one) => !isWay(one) && !isLast(one)),
      commands,
    );
  // The fix of a single cause follows the line that says what was deleted.
  const single = others.length === 1 && decisions.length === 0 ? others[0] : undefined;
  const causes = causeParagraphs(others, single ? () => [] : stepsOf).slice(0, most + 1);
  const limit = verbose ? NAMES.all : decisions.length > 0 ? NAMES.few : NAMES.usual;
  const ending = [...(lead ? [lead] : []), ...stepLines(single ? stepsOf(single) : [])];
  const count = decisions.length === 1 ? "is 1 decision" : `are ${decisions.length} decisions`;
  return [
    // The decisions have no blank line between them, so that they fit one screen together with the commands.
    [...heading, ...(decisions.length > 0 ? [`${damage} There ${count}.`, ...decisions.flatMap(numbered)] : [])],
    ...causes,
    omittedLines(others.slice(most)),
    decisions.length > 0 ? ending : [damage, ...ending],
    ...wayParagraphs(ways, commands.rerun, limit),
    stepLines(nextSteps(last, commands)),
  ];
}

/** Makes one finding of those that have the same cause and the same command as their fix, such as a stopped controller's. */
function withOneFixOnce(findings: readonly Finding[]): Finding[] {
  let apart = 0;
  const keyOf = ({ cause, chain, advice: [fix] }: Finding): string =>
    chain.length === 1 && fix?.kubectl ? JSON.stringify([cause, fix]) : `${apart++}`;
  return groupsOf(findings, keyOf).map(([first, ...like]) => {
    const more = like.flatMap(({ chain }) => chain.map(linkText));
    return {
      ...first,
      chain: first.chain.map((link) => ({ ...link, text: [link.text, ...more].join(", and ") })),
      objects: [first, ...like].flatMap(({ objects }) => objects),
      advice: [first, ...like].flatMap(({ advice }) => advice),
    };
  });
}

function numbered(lines: readonly string[], index: number): string[] {
  const number = `${index + 1}. `;
  return lines.map((line, row) => (row === 0 ? number : " ".repeat(number.length)) + line);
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
  return [`... and ${counted(omitted.length, "more cause")}, about ${counted(objects, "object")}.`];
}

/** Whoever is asked to consent to a deletion should see what "and 2 more" stands for. */
function foldedNames({ objects }: Finding): string[] {
  return objects.length < 2 ? [] : [`Affected: ${listed(objects.map(qualifiedName), MAX_NAMES)}`];
}
