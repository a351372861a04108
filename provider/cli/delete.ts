import { assertSameCluster, identify } from "../cluster/identity";
import type { Cluster, Reader } from "../cluster/index";
import type { Outcome, PlanSummary, TeardownEvent } from "../contract/events";
import { noticeText } from "../report/advice";
import { outcomeFields, planFields, renderJson } from "../report/json";
import { renderFailure, renderSuccess, renderUndo } from "../report/outcome";
import { lossGroups } from "../report/outside";
import { plain } from "../report/plain-text";
import { renderPlan, type View } from "../report/plan";
import { counted } from "../report/words";
import type { Receipt } from "../resources/receipt";
import { planTeardown, tearDown } from "../teardown/index";
import { EXIT, failureCode, type ExitCode } from "./exit-codes";
import type { Job } from "./job";
import { lookupWarnings, planWarnings } from "./plan";
import { openDisplay, type Display } from "./progress";
import { commandsFor } from "./rerun";
import { withinTimeout } from "./start-up";
import { confirm, print, printExactly, tell, warningLine } from "./terminal";
import { randomUUID } from "node:crypto";
import type { Flags } from "./invocation";

export async function runDelete(job: Job, cluster: Cluster, signal: AbortSignal, receipt?: Receipt): Promise<ExitCode> {
  receipt?.start(cluster.reader.server);
  const run = new DeleteRun(job, cluster, signal, receipt);
  try {
    const outcome = await run.start();
    // A run that ends at its plan sends no event.
    receipt?.observe({ type: "finished", outcome });
    return run.report(outcome);
  } finally {
    run.display.close();
  }
}

/** One run of the command may drain several clusters, whose entries belong in one receipt. */
const RUN = randomUUID();

/** Gives the work a receipt, if the user has asked for one. `cluster` names the stack's resource that it is about. */
export async function withReceipt(
  flags: Flags,
  cluster: { name?: string; urn?: string },
  work: (receipt?: Receipt) => Promise<ExitCode>,
): Promise<ExitCode> {
  const path = flags.receipt ?? (process.env.K8S_TEARDOWN_RECEIPT?.trim() || undefined);
  if (path === undefined) return work();
  const { Receipt } = await import("../resources/receipt.js");
  const subject = { name: "k8s-teardown", type: "Command", ...cluster };
  const receipt = new Receipt({ path, run: RUN }, subject, (message) => tell(warningLine(message)));
  receipt.start();
  return receipt.around(() => work(receipt));
}

class DeleteRun {
  readonly display: Display = openDisplay();
  private readonly warnings = new Set<string>();
  /** The plan that the user has been shown. */
  private plan?: PlanSummary;
  private disconnected?: Extract<TeardownEvent, { type: "disconnected" }>;

  constructor(
    private readonly job: Job,
    private readonly cluster: Cluster,
    private readonly signal: AbortSignal,
    private readonly receipt?: Receipt,
  ) {}

  async start(): Promise<Outcome> {
    const { job, cluster } = this;
    const checkCluster = pinCluster(cluster.reader);
    for (const warning of lookupWarnings(job)) this.warn(warning);
    if (!job.invocation.flags.yes) {
      const plan = await withinTimeout(planTeardown(cluster.reader, job), cluster, job.policy.timeoutSeconds);
      this.show(plan);
      if (plan.refusals.length > 0) return untouched("refused", plan);
      const runsHooks = plan.hooks?.some(({ state }) => state === "due" || state === "running") ?? false;
      // A whole cluster with nothing to delete still gets its block on creation.
      if (plan.stages.length === 0 && !runsHooks && !job.target.wholeCluster) return untouched("done", plan);
      const data = lossGroups(plan).flatMap(({ noun, isData, lines }) => (isData ? counted(lines.length, noun) : []));
      const loss = data.length > 0 ? `, destroying the data of ${data.join(" and ")}` : "";
      const first = runsHooks ? "Run the hooks" : job.target.wholeCluster && "Block creation";
      const question = plain(`${first ? `${first} and delete` : "Delete"} this from ${cluster.reader.server}${loss}?`);
      const { context, cluster: named } = job.invocation.flags;
      const word = named === undefined ? { of: "context", name: context } : { of: "cluster", name: named };
      if (!(await confirm(question, this.signal, job.target.wholeCluster && word)))
        return untouched("interrupted", plan);
    }
    try {
      const options = { signal: this.signal, checkCluster, shownUids: this.plan?.uids };
      return await tearDown(cluster, job, { ...options, onEvent: (event) => this.onEvent(event) });
    } catch (error) {
      const { leftovers, undo = [] } = this.disconnected ?? {};
      const commands = commandsFor(job.invocation, leftovers);
      if (this.plan) this.display.say(`The teardown is not finished. To resume:\n  ${commands.rerun()}`);
      if (undo.length > 0) this.display.say(renderUndo(undo, commands));
      throw error;
    }
  }

  report(outcome: Outcome): ExitCode {
    this.display.close();
    const { invocation, title } = this.job;
    const { view } = this;
    const commands = commandsFor(invocation, outcome.leftovers);
    if (invocation.flags.output === "json") {
      const plan = this.plan && planFields(this.plan, commands);
      printExactly(
        renderJson("Outcome", {
          cluster: view.server,
          ...outcomeFields(outcome, commands),
          plan,
          warnings: [...this.warnings],
        }),
      );
    } else {
      print(
        outcome.result === "done"
          ? renderSuccess(outcome, view)
          : renderFailure(outcome, { title, ...commands, ...view }),
      );
    }
    if (outcome.result === "done") return EXIT.done;
    return outcome.result === "interrupted" ? EXIT.unfinished : failureCode(outcome.findings);
  }

  private get view(): View {
    return { server: this.cluster.reader.server, verbose: this.job.invocation.flags.verbose };
  }

  private onEvent(event: TeardownEvent): void {
    if (event.type !== "finished") this.receipt?.observe(event);
    if (event.type === "progress") this.display.update(event);
    else if (event.type === "warning") this.warn(event.notice.text);
    else if (event.type === "info")
      this.display.say(plain(noticeText(event.notice, commandsFor(this.job.invocation).kubectlFlags)));
    else if (event.type === "disconnected") this.disconnected = event;
    else if (event.type === "planned" && !this.plan) this.show(event.plan);
  }

  private show(plan: PlanSummary): void {
    this.plan = plan;
    // A refusal says by itself what its commands would delete.
    const isWorthShowing = plan.refusals.length === 0 ? plan.stages.length > 0 || plan.hooks : this.view.verbose;
    if (isWorthShowing) tell(`${renderPlan(plan, this.job.title, this.view)}\n`);
    for (const warning of planWarnings(this.job, plan)) this.warn(warning);
  }

  private warn(text: string): void {
    if (!this.warnings.has(text)) this.display.say(warningLine(text));
    this.warnings.add(text);
  }
}

/** A check that the address, which may be a tunnel's, still leads to the cluster that it leads to now. */
function pinCluster(reader: Reader): () => Promise<void> {
  // A role that cannot tell clusters apart may still delete, and any other failure is met again by the scan.
  const identity = identify(reader).catch(() => undefined);
  return async () => {
    const recorded = await identity;
    if (recorded) await assertSameCluster(reader, recorded);
  };
}

/** The outcome of a run that ended at its plan. */
function untouched(result: Outcome["result"], plan: PlanSummary): Outcome {
  const { deleted: left, kept, refusals: findings, ways, remedy } = plan;
  return { result, gone: [], written: 0, left, remaining: plan, kept, stages: [], seconds: 0, findings, ways, remedy };
}
