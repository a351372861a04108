import type { Advice, Remedy } from "../contract/events";
import { capped } from "../objects/text";
import { plain } from "./plain-text";
import { shellCommand } from "./shell";
import { groupsOf, indented } from "./words";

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

/** The steps that can be offered to this reader. */
export function nextSteps(advice: readonly Advice[], { rerun, kubectlFlags = [] }: Commands): NextStep[] {
  return advice.flatMap(({ text, kubectl, remedy }) => {
    if (kubectl) return { text, command: shellCommand(["kubectl", ...kubectlFlags, ...kubectl]) };
    if (!remedy) return { text };
    const command = rerun(remedy);
    return command === undefined ? [] : { text, command };
  });
}

/** Each text once, with its commands under it. */
export function stepLines(steps: readonly NextStep[]): string[] {
  return groupsOf(steps, ({ text }) => text).flatMap((like) => [
    plain(like[0].text),
    ...indented(capped([...new Set(like.flatMap(({ command }) => command ?? []))], MAX_COMMANDS)),
  ]);
}
