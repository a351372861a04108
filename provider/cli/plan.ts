import type { Reader } from "../cluster/index";
import type { PlanSummary } from "../contract/events";
import { nameOf, refKey } from "../objects/object";
import { listed } from "../objects/text";
import { noticeText } from "../report/advice";
import { planFields, renderJson } from "../report/json";
import { renderMermaid } from "../report/mermaid";
import { renderPlan, renderRefusedPlan } from "../report/plan";
import { blockWarnings, planTeardown } from "../teardown/index";
import { EXIT, failureCode, type ExitCode } from "./exit-codes";
import type { Job } from "./job";
import { commandsFor } from "./rerun";
import { print, printExactly, tell, warningLine } from "./terminal";
import { withChecksNotRun } from "./unrecorded";

export async function runPlan(job: Job, reader: Reader): Promise<ExitCode> {
  const isRecorded = job.invocation.flags.from !== undefined;
  const [planned, blocks] = await Promise.all([planTeardown(reader, { ...job, isRecorded }), blockWarnings(reader)]);
  const plan = isRecorded ? withChecksNotRun(planned) : planned;
  const commands = commandsFor(job.invocation);
  const warnings = [
    ...blocks.map((one) => noticeText(one, commands.kubectlFlags)),
    ...lookupWarnings(job),
    ...planWarnings(job, plan),
  ];
  const { output, verbose } = job.invocation.flags;
  const view = { server: reader.server, verbose };
  const isRefused = plan.refusals.length > 0;
  if (output === "json") {
    printExactly(renderJson("Plan", { cluster: reader.server, ...planFields(plan, commands), warnings }));
  } else {
    for (const warning of warnings) tell(warningLine(warning));
    if (output === "mermaid") printExactly(renderMermaid(plan));
    if (isRefused) (output === "mermaid" ? tell : print)(renderRefusedPlan(plan, job.title, commands, view));
    else if (output !== "mermaid") print(renderPlan(plan, job.title, view));
  }
  return isRefused ? failureCode(plan.refusals) : EXIT.done;
}

/** Manifests that name no namespace are easily looked for in the wrong one, so what they miss is said too. */
export function planWarnings({ invocation, target }: Job, plan: PlanSummary): readonly string[] {
  const warnings = plan.warnings.map(({ text }) => text);
  // In a refused plan, a missing object may be one that could not be read.
  if (invocation.selection.type !== "files" || plan.refusals.length > 0) return warnings;
  const explained = plan.warnings.flatMap(({ objects = [] }) => objects);
  const others = [...plan.kept, ...(plan.hooks ?? [])].map(({ object }) => object);
  const found = new Set([...plan.deleted, ...others, ...explained].map(refKey));
  const missing = (target.objects ?? []).filter((ref) => !found.has(refKey(ref))).map(nameOf);
  return missing.length === 0 ? warnings : [`Not found, so counted as gone: ${listed(missing)}.`, ...warnings];
}

export function lookupWarnings({ warnings, absent }: Job): string[] {
  return [...warnings, ...absent.map((ref) => `${nameOf(ref)} does not exist, so it counts as gone.`)];
}
