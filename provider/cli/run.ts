import { openCluster } from "../cluster/index";
import { InputError } from "../objects/input-error";
import type { Receipt } from "../resources/receipt";
import { EXIT, type ExitCode } from "./exit-codes";
import type { Invocation, RecordInvocation } from "./invocation";
import { prepareJob } from "./job";
import { withinTimeout } from "./start-up";
import { canAsk } from "./terminal";

/** Someone is watching a read-only command, and would rather hear at once that the cluster does not answer. */
const READ_PATIENCE_SECONDS = 5;

export async function run(invocation: Invocation | RecordInvocation): Promise<ExitCode> {
  if (invocation.verb === "record") return (await import("./recording.js")).runRecord(invocation, onInterrupt());
  const { verb, flags } = invocation;
  if (flags.from !== undefined) return (await import("./recording.js")).runOnRecording(flags.from, invocation);
  if (
    verb === "delete" &&
    !flags.yes &&
    (!canAsk() || [flags.filename, flags.controller, flags.stackFile].flat().includes("-"))
  ) {
    throw new InputError(["There is no terminal to ask on. Check the target with plan, then add --yes."]);
  }
  const signal = onInterrupt();
  if ((flags.stack ?? flags.stackFile) !== undefined) {
    if (verb === "why") return (await import("./why-stack.js")).runStackWhy(invocation, signal);
    if (verb === "plan") return (await import("./plan-stack.js")).runStackPlan(invocation, signal);
    return (await import("./delete-stack.js")).runStackDelete(invocation, signal);
  }
  if (verb !== "delete") return runOnCluster(invocation, signal);
  return (await import("./delete.js")).withReceipt(flags, {}, (receipt) => runOnCluster(invocation, signal, receipt));
}

async function runOnCluster(invocation: Invocation, signal: AbortSignal, receipt?: Receipt): Promise<ExitCode> {
  const { verb, flags } = invocation;
  const patienceSeconds = verb === "delete" ? undefined : READ_PATIENCE_SECONDS;
  const cluster = await openCluster(
    { kubeconfig: flags.kubeconfig, context: flags.context, podFillsIn: true },
    { signal, patienceSeconds },
  );
  try {
    const startedAt = performance.now();
    // A printed `delete --whole-cluster` must name its context, although the plan that prints it need not.
    const given = flags.wholeCluster ? { ...invocation, flags: { ...flags, context: cluster.context } } : invocation;
    const meant = verb === "why" ? await (await import("./why.js")).withBareName(given, cluster.reader) : given;
    const job = await withinTimeout(prepareJob(meant, cluster.reader, signal), cluster, flags.timeoutSeconds);
    switch (verb) {
      case "why":
        return await (await import("./why.js")).runWhy(job, cluster.reader);
      case "plan":
        return await (await import("./plan.js")).runPlan(job, cluster.reader);
      case "delete": {
        const spentSeconds = Math.floor((performance.now() - startedAt) / 1000);
        const policy = { ...job.policy, timeoutSeconds: Math.max(job.policy.timeoutSeconds - spentSeconds, 1) };
        return await (await import("./delete.js")).runDelete({ ...job, policy }, cluster, signal, receipt);
      }
    }
  } finally {
    cluster.close();
  }
}

/** The first Ctrl-C stops the work and lets it report. The second ends the process. */
function onInterrupt(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) {
    process.on(name, () => (controller.signal.aborted ? process.exit(EXIT.unfinished) : controller.abort()));
  }
  return controller.signal;
}
