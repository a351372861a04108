import type { Finding } from "../contract/events";
import { qualifiedName } from "../objects/object";
import { plain } from "./plain-text";
import { counted, withOthers } from "./words";

/** Text shows this many findings. JSON has them all. */
export const MAX_FINDINGS = 8;
const MAX_NAMES = 5;

/** The chain as a tree, from what should go down to the cause, and then the notes. */
export function findingLines(finding: Finding): string[] {
  const { chain, cause, certainty, notes } = finding;
  const links = chain.map(({ subject, others, text }) => `${withOthers(subject, others)} ${text}`);
  const tree = [...links, certainty === "guess" ? `${cause} (a guess)` : cause];
  const margin = "   ".repeat(chain.length);
  return [
    ...tree.map((text, depth) => (depth === 0 ? text : `${"   ".repeat(depth - 1)}└─ ${text}`)),
    ...[...notes, ...foldedNames(finding)].map((note) => margin + note),
  ].map(plain);
}

/** Says that findings were left out, if any were. */
export function omittedLines(findings: readonly Finding[]): string[] {
  const omitted = findings.slice(MAX_FINDINGS);
  if (omitted.length === 0) return [];
  const objects = omitted.reduce((sum, finding) => sum + finding.objects.length, 0);
  return [`... and ${counted(omitted.length, "more cause")}, holding ${counted(objects, "object")}.`];
}

/** Whoever is asked to consent to a deletion should see what "and 2 more" stands for. */
function foldedNames({ objects }: Finding): string[] {
  if (objects.length < 2) return [];
  const names = objects.slice(0, MAX_NAMES).map(qualifiedName).join(", ");
  return [`Affected: ${names}${objects.length > MAX_NAMES ? ` and ${objects.length - MAX_NAMES} more` : ""}`];
}
