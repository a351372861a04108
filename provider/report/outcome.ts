import type { Advice, Outcome } from "../contract/events";
import { elapsed } from "../contract/policy-text";
import { nameOf } from "../objects/object";
import { nextSteps, stepLines, type Commands } from "./advice";
import { failureParagraphs } from "./finding";
import { keptLines, lossLines, section } from "./outside";
import { plain } from "./plain-text";
import { serverLines, type View } from "./plan";
import { byKind, NAMES } from "./ways-on";
import { counted, paragraphs } from "./words";

const MAX_LEFT = 5;

interface FailureOptions extends Commands, View {
  /** What was being torn down, such as "CSI driver ebs.csi.aws.com". */
  title: string;
  /** The Pulumi component that failed. Its report says nothing of the operation's other deletes. */
  component?: string;
  /** Advice to put first. It is printed as it is, so that it may hold lines and commands. */
  lead?: string;
}

/** The chain, the cause, what is safe, and the next command. */
export function renderFailure(outcome: Outcome, options: FailureOptions): string {
  const isRefused = outcome.result === "refused";
  const resume = isRefused ? undefined : options.rerun();
  const remaining = isRefused && outcome.written === 0 ? undefined : outcome.remaining;
  const steps = [
    ...(resume ? [{ text: "To resume:", command: resume }] : []),
    ...nextSteps(outcome.undo ?? [], options),
  ];
  // A command that resumes, skips the hooks or releases a finalizer goes on to delete these.
  const left = resume && outcome.left.length > 0 ? [plain(byKind(outcome.left, NAMES.usual))] : [];
  const heading = [headline(outcome, plain(options.title)), ...serverLines(options)];
  return paragraphs([
    ...failureParagraphs(outcome, options, { ...options, heading, damage: damage(outcome, options.component) }),
    [...section("Still to go:", left), ...lossLines(remaining, () => "that are left, and go on billing", MAX_LEFT)],
    stepLines(steps),
  ]);
}

/** For a teardown that has lost its connection, and so has no outcome to put this under. */
export function renderUndo(undo: readonly Advice[], { kubectlFlags }: Pick<Commands, "kubectlFlags">): string {
  return stepLines(nextSteps(undo, { kubectlFlags, rerun: () => undefined })).join("\n");
}

/** What went and what stays. Whatever stood for something outside the cluster is named, and the rest is counted. */
export function renderSuccess({ hooks = [], gone, losses, kept, stages, seconds }: Outcome, view: View = {}): string {
  const times = stages.map(
    (stage, index) => `Stage ${index + 1}: ${counted(stage.objects, "object")} in ${elapsed(stage.seconds)}`,
  );
  const summary = `Done in ${elapsed(seconds)}: ${counted(gone.length, "object")} gone.`;
  return paragraphs([
    [gone.length === 0 ? "Done: there was nothing to delete." : summary, ...serverLines(view)],
    goneLines({ gone, losses }),
    hooks.length === 0 ? [] : [plain(`Hooks that ran: ${hooks.map(nameOf).join(", ")}`)],
    view.verbose && gone.length > 0 ? [...times, plain(`Gone: ${byKind(gone, NAMES.all)}`)] : [],
    keptLines("Kept:", kept),
  ]);
}

/** It is never capped, since it may be the only record of these handles. */
export function goneLines({ gone, losses }: Pick<Outcome, "gone" | "losses">): string[] {
  const nodes = gone.filter(({ group, kind }) => group === "" && kind === "Node").map(({ name }) => plain(name));
  return [...lossLines(losses, (verb) => verb), ...section("Nodes deleted:", nodes)];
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
