import { assertSameCluster } from "../cluster/identity";
import type { Cluster, Reader } from "../cluster/index";
import type { Outcome, PlanSummary, TeardownEvent } from "../contract/events";
import type { PinnedRef, Policy, Target, TeardownRequest } from "../contract/request";
import type { State } from "../objects/stored";
import { noticeText } from "../report/advice";
import { renderFailure, renderUndo } from "../report/outcome";
import { renderReceipt } from "../report/receipt";
import { statusLine } from "../report/status";
import { paragraphs } from "../report/words";
import { tearDown, planTeardown } from "../teardown/index";
import type { CommonArgs } from "../policy/common-args";
import type { CallContext } from "./lifecycle";
import { policyOf, suspensionOf } from "../policy/policy";
import { laterRefusals, skipOrDrainAdvice } from "./refusal-advice";
import { kubectlFlags, rerunCommand, restraintWarning, skipCommand } from "../policy/rerun";
import type { Stack } from "../stack/stack";
import { readOwnStack } from "../stack/own-stack";
import { nameOf, refKey, type ObjectRef } from "../objects/object";
import { listed } from "../objects/text";

export interface TeardownRun {
  state: State<CommonArgs>;
  target: Target;
  /** The stack's state, if the caller has read it already. */
  stack?: Stack;
  leftovers?: readonly PinnedRef[];
  /** Such as "CSI driver ebs.csi.aws.com". */
  title: string;
  /** What a refusal outside a whole destroy leads with, if not the usual. */
  skipAdvice?: string;
  /** What to say of objects that a stack manages, if not the usual. */
  managedAdvice?: string[];
  onEvent?: (event: TeardownEvent) => void;
}

type Subject = Pick<TeardownRun, "state" | "target" | "stack">;

/** Runs a delete or a prune, with its progress on the resource's row. Anything short of done is thrown as one message. */
export async function runTeardown(cluster: Cluster, call: CallContext, run: TeardownRun): Promise<Outcome> {
  const { state, title, leftovers } = run;
  call.receipt.start(state.identity.server);
  const { target, policy } = await withStackState(cluster.reader, call, run, allowedIn(call, run));
  const flags = kubectlFlags(state.connection, call);
  const outcome = await tearDown(
    cluster,
    { target, policy, leftovers },
    {
      signal: call.signal,
      checkCluster: () => assertSameCluster(cluster.reader, state.identity),
      onEvent: (event) => {
        if (event.type === "progress") call.log.status(statusLine(event), statusLine({ ...event, seconds: 0 }));
        if (event.type === "info") call.log.info(noticeText(event.notice, flags));
        if (event.type === "warning") call.log.warn(event.notice.text);
        if (event.type === "disconnected" && event.undo.length > 0)
          call.log.warn(renderUndo(event.undo, { kubectlFlags: flags }));
        call.receipt.observe(event);
        run.onEvent?.(event);
      },
    },
  );
  const receipt = renderReceipt(outcome, title, state.identity.server);
  if (receipt) call.log.info(receipt);
  if (outcome.result === "done") return outcome;
  throw new Error(await failureText(cluster, call, run, outcome, policy));
}

async function failureText(
  { reader }: Cluster,
  call: CallContext,
  run: TeardownRun,
  outcome: Outcome,
  policy: Policy,
): Promise<string> {
  const { state, title } = run;
  const { operation, wholeDestroy } = call;
  const isRefusedDestroy = outcome.result === "refused" && operation.kind === "destroy" && operation.whole;
  const later = isRefusedDestroy ? await laterRefusals(call, state) : [];
  const destroyed = { ...run, target: asDestroyed(run.target) };
  const planUnder = (allowed: Policy): Promise<PlanSummary> => planRun(reader, call, destroyed, allowed);
  const { skip = run.skipAdvice, drains = [] } =
    wholeDestroy || run.skipAdvice ? {} : await skipOrDrainAdvice(call, destroyed, outcome, planUnder);
  const lead = wholeDestroy ? [...managedAdvice(outcome, call, run), ...restraintWarning(call)].join("\n") : skip;
  const failure = renderFailure(outcome, {
    title,
    component: call.name,
    server: state.identity.server,
    rerun: (remedy) => rerunCommand(call, remedy, policy.releaseFinalizers),
    lead,
    kubectlFlags: kubectlFlags(state.connection, call),
  });
  // The commands that delete nothing come first, since a hurried reader runs the first one.
  return paragraphs([[failure], ...drains, ...later]);
}

/** What `runTeardown` would do now. */
export async function planRun(
  reader: Reader,
  call: CallContext,
  run: Subject,
  policy: Policy = allowedIn(call, run),
): Promise<PlanSummary> {
  return planTeardown(reader, await withStackState(reader, call, run, policy));
}

function allowedIn(call: CallContext, { state }: Subject): Policy {
  return { ...policyOf(state, call.overrides, call.wholeDestroy), suspended: suspensionOf(state, call) };
}

/** The target as a whole destroy has it. */
export function asDestroyed(target: Target): Target {
  if (target.install) return { ...target, drainInstall: true };
  return target.objects && target.drainNamespaces === false ? { ...target, drainNamespaces: true } : target;
}

/** A guard deletes objects of its install only because Pulumi is about to, so it must spare those that Pulumi leaves. */
export function sparingRetained(target: Target, stack: Stack, guard: Pick<State, "identity">): Target {
  return target.drainInstall ? { ...target, retained: stack.objectsByFate(guard).retained } : target;
}

/**
 * Only the state shows what the stack retains, and what it has imported, since that bears no mark of Pulumi's. Without
 * the state, whatever it would have had to allow is refused, and a teardown that needs no such thing goes on.
 */
async function withStackState(
  reader: Reader,
  call: CallContext,
  run: Subject,
  policy: Policy,
): Promise<TeardownRequest> {
  const { target, state } = run;
  const policies = (["dependents", "volumes"] as const).filter(
    (key) => policy[key] === "delete" && !policy.evenManaged[key],
  );
  if (policies.length === 0 && !target.drainInstall) return { target, policy };
  const stack = run.stack ?? (await readOwnStack(call, state).catch((error: Error) => error));
  if (!(stack instanceof Error))
    return { target: sparingRetained(target, stack, state), policy: { ...policy, uidsInState: stack.uids } };

  const problem = `The stack's state cannot be read: ${stack.message}`;
  const installed = target.drainInstall ? await installedInPlan(reader, { target, policy }) : [];
  if (installed.length > 0) {
    const lines = [
      problem,
      `Only the state shows whether the stack retains ${listed(installed.map(nameOf))}, so nothing was deleted.`,
      "Run the command again once the state can be read.",
      `Or forget ${call.name}, which leaves those objects with no controller to clean up after them:`,
      `  ${skipCommand(call)}`,
    ];
    throw new Error(lines.join("\n"), { cause: stack });
  }
  call.log.warn(problem);
  const careful: Policy = { ...policy, suspended: { policies, occasion: "while the stack's state cannot be read" } };
  for (const key of policies) careful[key] = "wait";
  return { target: target.drainInstall ? { ...target, drainInstall: false } : target, policy: careful };
}

/** The objects of the controller's own install that the teardown would delete. */
async function installedInPlan(reader: Reader, request: TeardownRequest): Promise<ObjectRef[]> {
  // A Release lists a cluster-scoped object with the release's namespace, and a plan lists it with none.
  const install = new Set(
    request.target.install?.flatMap((ref) => [ref, { ...ref, namespace: undefined }].map(refKey)),
  );
  const { stages } = await planTeardown(reader, request);
  return stages
    .flat()
    .flatMap(({ object, action }) => (action === "delete" && install.has(refKey(object)) ? object : []));
}

function managedAdvice({ findings }: Outcome, { name }: CallContext, run: TeardownRun): string[] {
  if (!findings.some(({ code }) => code === "managed")) return [];
  return (
    run.managedAdvice ?? [
      "What a stack manages is not deleted by the program's policies. There are three usual causes:",
      `- It is in this stack and lacks a dependsOn on ${name}. Add that, or call the guard's coverStack() before it. ` +
        "Pulumi then deletes it first, from the next `pulumi up` on.",
      "- It has the option deletedWith or retainOnDelete, so Pulumi has forgotten it without deleting it. A dependsOn " +
        "does not help. If it should go, use the command below.",
      "- It belongs to another stack. Destroy that one first.",
    ]
  );
}
