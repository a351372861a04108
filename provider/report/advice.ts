import { isDeepStrictEqual } from "node:util";
import type { Advice, Remedy } from "../contract/events";
import { plain } from "./plain-text";
import { shellCommand } from "./shell";
import { capped, groupsOf, indented } from "./words";

const MAX_COMMANDS = 10;

/** How advice becomes commands for this reader. */
export interface Commands {
  /** The command that runs the teardown again, with that change of policy. Undefined: do not offer it. */
  rerun: (remedy?: Remedy) => string | undefined;
  /** What makes kubectl talk to the same cluster. */
  kubectlFlags?: readonly string[];
}

/** Advice with its command spelled out. */
export interface NextStep {
  text: string;
  command?: string;
}

/**
 * The steps that can be offered. `whole` lifts every refusal at once: advice that is a part of it comes last and shares
 * its command, since a command for one part alone would only be refused again.
 */
export function nextSteps(advice: readonly Advice[], commands: Commands, whole?: Remedy): NextStep[] {
  const wholeCommand = whole && commands.rerun(whole);
  const shared = wholeCommand ? advice.filter(({ remedy }) => remedy && isPartOf(remedy, whole)) : [];
  const steps = advice.filter((each) => !shared.includes(each)).flatMap((each) => stepOf(each, commands));
  if (!wholeCommand) return steps;
  const [text = "To go ahead all the same:", another] = new Set(shared.map((each) => each.text));
  const forAll = `To lift every refusal at once${whole.volumes === "delete" ? ", which destroys data" : ""}:`;
  return [...steps, { text: another === undefined ? text : forAll, command: wholeCommand }];
}

/**
 * With several causes, a cause's own steps go under it, and the commands that change the teardown's policy go at the end.
 * One of those lifts every refusal, so the cause only points to it.
 */
export function splitSteps(
  advice: readonly Advice[],
  commands: Commands,
  whole: Remedy | undefined,
): { here: NextStep[]; atEnd: NextStep[] } {
  if (!whole || !commands.rerun(whole)) return { here: nextSteps(advice, commands), atEnd: [] };
  const isShared = ({ remedy }: Advice): boolean => remedy !== undefined && isPartOf(remedy, whole);
  const isLast = (each: Advice): boolean =>
    isShared(each) || (each.remedy !== undefined && !each.remedy.releaseFinalizers);
  const pointer = ({ text }: Advice): NextStep => ({ text, command: "(run the last command below)" });
  return {
    here: advice.flatMap((each) => (isShared(each) ? [pointer(each)] : isLast(each) ? [] : stepOf(each, commands))),
    atEnd: nextSteps(advice.filter(isLast), commands, whole),
  };
}

/** Each text once, with its commands under it. */
export function stepLines(steps: readonly NextStep[]): string[] {
  return groupsOf(steps, ({ text }) => text).flatMap((like) => [
    plain(like[0].text),
    ...indented(capped([...new Set(like.flatMap(({ command }) => command ?? []))], MAX_COMMANDS)),
  ]);
}

function stepOf({ text, kubectl, remedy }: Advice, { rerun, kubectlFlags = [] }: Commands): NextStep[] {
  if (kubectl) return [{ text, command: shellCommand(["kubectl", ...kubectlFlags, ...kubectl]) }];
  if (!remedy) return [{ text }];
  const command = rerun(remedy);
  return command === undefined ? [] : [{ text, command }];
}

function isPartOf(part: Remedy, whole: Remedy): boolean {
  return (Object.keys(part) as (keyof Remedy)[]).every((key) => isDeepStrictEqual(part[key], whole[key]));
}
