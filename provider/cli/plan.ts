import { nameOf } from "../objects/object";
import { planFields, renderJson } from "../report/json";
import { renderMermaid } from "../report/mermaid";
import { renderPlan, renderRefusals } from "../report/plan";
import type { Reader } from "../teardown/connection";
import { planTeardown } from "../teardown/preview";
import { EXIT, failureCode, type ExitCode } from "./exit-codes";
import type { Job } from "./job";
import { commandsFor } from "./rerun";
import { print, printExactly, tell, warningLine } from "./terminal";

export async function runPlan(job: Job, reader: Reader): Promise<ExitCode> {
  const plan = await planTeardown(reader, job);
  const commands = commandsFor(job.invocation);
  const warnings = [...lookupWarnings(job), ...plan.warnings];
  const { output } = job.invocation.flags;
  const isRefused = plan.refusals.length > 0;
  if (output === "json") {
    printExactly(renderJson("Plan", { ...planFields(plan, commands), warnings }));
  } else {
    for (const warning of warnings) tell(warningLine(warning));
    if (output === "mermaid") printExactly(renderMermaid(plan));
    else print(renderPlan(plan, job.title));
    if (isRefused) (output === "mermaid" ? tell : print)(`\n${renderRefusals(plan, commands)}`);
  }
  return isRefused ? failureCode(plan.refusals) : EXIT.done;
}

export function lookupWarnings({ warnings, absent }: Job): string[] {
  return [...warnings, ...absent.map((ref) => `${nameOf(ref)} does not exist, so it counts as gone.`)];
}
