import type { Advice, Outcome } from "../contract/events";
import { nameOf } from "../objects/object";
import { nextSteps, stepLines, type Commands } from "./advice";
import { causesAndLastSteps } from "./finding";
import { keptLines, lossLines } from "./outside";
import { plain } from "./plain-text";
import { counted, elapsed, groupsOf, indented, paragraphs } from "./words";

export interface FailureOptions extends Commands {
  /** What was being torn down, such as "CSI driver ebs.csi.aws.com". */
  title: string;
  /** The Pulumi component that failed. Its report says nothing of the operation's other deletes. */
  component?: string;
  /** Advice to put first. It is printed as it is, so that it may hold lines and commands. */
  lead?: string;
}

/** The chain, the cause, what is safe, and the next command. */
export function renderFailure(outcome: Outcome, options: FailureOptions): string {
  const { causes, lastSteps: steps } = causesAndLastSteps(outcome.findings, options, outcome.remedy);
  const resume = outcome.result === "refused" ? undefined : options.rerun();
  if (resume) steps.push({ text: "To resume:", command: resume });
  steps.push(...nextSteps(outcome.undo ?? [], options));
  return paragraphs([
    [headline(outcome, plain(options.title))],
    ...causes,
    [damage(outcome, options.component), ...(options.lead ? [options.lead] : []), ...stepLines(steps)],
  ]);
}

/** For a teardown that has lost its connection, and so has no outcome to put this under. */
export function renderUndo(undo: readonly Advice[], { kubectlFlags }: Pick<Commands, "kubectlFlags">): string {
  return stepLines(nextSteps(undo, { kubectlFlags, rerun: () => undefined })).join("\n");
}

/** What went, how long each stage took, and what was kept. */
export function renderSuccess({ hooks = [], gone, losses, kept, stages, seconds }: Outcome): string {
  const kinds = groupsOf(gone, ({ kind }) => kind)
    .sort((a, b) => b.length - a.length)
    .map((like) => (like.length === 1 ? nameOf(like[0]) : `${like[0].kind}: ${like.length}`));
  const times = stages.map(
    (stage, index) => `Stage ${index + 1}: ${counted(stage.objects, "object")} in ${elapsed(stage.seconds)}`,
  );
  const summary = `Done in ${elapsed(seconds)}: ${counted(gone.length, "object")} gone.`;
  return paragraphs([
    gone.length === 0 ? ["Done: there was nothing to delete."] : [summary, ...indented(kinds.map(plain))],
    hooks.length === 0 ? [] : [plain(`Pre-delete hooks that ran: ${hooks.map(nameOf).join(", ")}`)],
    gone.length === 0 ? [] : times,
    lossLines(losses),
    keptLines("Kept:", kept),
  ]);
}

function headline({ result, seconds }: Outcome, title: string): string {
  switch (result) {
    case "refused":
      return `Refused to tear down ${title}.`;
    case "timeout":
      return `Timed out after ${elapsed(seconds)} tearing down ${title}.`;
    case "interrupted":
      return `Stopped tearing down ${title}.`;
    default:
      return `Cannot finish tearing down ${title}.`;
  }
}

function damage({ result, written, hooks = [], gone, left }: Outcome, component?: string): string {
  if (written === 0 && hooks.length > 0) {
    return "No deletion has followed the hooks, but those that were started may have changed the cluster.";
  }
  if (written === 0 && component !== undefined) {
    return plain(`Nothing was deleted by ${component}. Pulumi may have deleted other resources.`);
  }
  if (written === 0) return "Nothing was deleted.";
  if (result === "interrupted") {
    return `Deletion has begun, and goes on in the cluster. The last read showed ${counted(gone.length, "object")} gone, ${left.length} left.`;
  }
  return `Deletion has begun: ${counted(gone.length, "object")} gone, ${left.length} left.`;
}
