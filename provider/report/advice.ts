import type { Advice, Effects, Remedy } from "../contract/events";
import type { Notice } from "../contract/notices";
import { refKey } from "../objects/object";
import { capped } from "../objects/text";
import { plain } from "./plain-text";
import { shellCommand } from "./shell";
import { effectLines, NAMES } from "./ways-on";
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
  effects?: Effects;
}

/** The steps that can be offered to this reader. */
export function nextSteps(advice: readonly Advice[], { rerun, kubectlFlags = [] }: Commands): NextStep[] {
  return advice.flatMap(({ text, kubectl, effects, remedy }) => {
    if (kubectl) return { text, command: shellCommand(["kubectl", ...kubectlFlags, ...kubectl]), effects };
    if (!remedy) return { text };
    const command = rerun(remedy);
    return command === undefined ? [] : { text, command };
  });
}

/** The notice, followed by its command if it has one. */
export function noticeText({ text, kubectl }: Notice, kubectlFlags: readonly string[] = []): string {
  return kubectl ? `${text} ${shellCommand(["kubectl", ...kubectlFlags, ...kubectl])}` : text;
}

/** Each text once, with what its commands do and the commands under it. */
export function stepLines(steps: readonly NextStep[]): string[] {
  // Commands whose effects were planned apart are not put under one another's.
  const keyOf = ({ text, effects }: NextStep): string => [text, ...(effects?.deleted.map(refKey) ?? [])].join();
  return groupsOf(steps, keyOf).flatMap((like) => [
    plain(like[0].text),
    ...indented(like[0].effects ? effectLines(like[0].effects, NAMES.usual) : []),
    ...indented(capped([...new Set(like.flatMap(({ command }) => command ?? []))], MAX_COMMANDS)),
  ]);
}
