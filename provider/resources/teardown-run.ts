import { assertSameCluster } from "../cluster/identity";
import type { Cluster } from "../cluster/index";
import type { Outcome, TeardownEvent } from "../contract/events";
import type { PinnedRef, Policy, Target, TeardownRequest } from "../contract/request";
import type { State } from "../objects/stored";
import { renderFailure, renderUndo } from "../report/outcome";
import { renderReceipt } from "../report/receipt";
import { statusLine } from "../report/status";
import { tearDown } from "../teardown/index";
import type { CommonArgs } from "../policy/common-args";
import type { CallContext } from "./lifecycle";
import { policyOf, suspensionOf } from "../policy/policy";
import { laterRefusals, skipOrDrainAdvice } from "./refusal-advice";
import { kubectlFlags, rerunCommand, restraintWarning } from "../policy/rerun";
import type { Stack } from "../stack/stack";
import { readOwnStack } from "../stack/own-stack";

export interface TeardownRun {
  state: State<CommonArgs>;
  target: Target;
  leftovers?: readonly PinnedRef[];
  /** Such as "CSI driver ebs.csi.aws.com". */
  title: string;
  /** What a refusal outside a whole destroy leads with, if not the usual. */
  skipAdvice?: string;
  /** What to say of objects that a stack manages, if not the usual. */
  managedAdvice?: string[];
  onEvent?: (event: TeardownEvent) => void;
}

/** Runs a delete or a prune, with its progress on the resource's row. Anything short of done is thrown as one message. */
export async function runTeardown(cluster: Cluster, call: CallContext, run: TeardownRun): Promise<Outcome> {
  const { state, title, leftovers } = run;
  call.receipt.start(state.identity.server);
  const allowed = { ...policyOf(state, call.overrides, call.wholeDestroy), suspended: suspensionOf(state, call) };
  const { target, policy } = await withStackState({ target: run.target, policy: allowed }, state, call);
  const outcome = await tearDown(
    cluster,
    { target, policy, leftovers },
    {
      signal: call.signal,
      checkCluster: () => assertSameCluster(cluster.reader, state.identity),
      onEvent: (event) => {
        if (event.type === "progress") call.log.status(statusLine(event), statusLine({ ...event, seconds: 0 }));
        if (event.type === "info") call.log.info(event.notice.text);
        if (event.type === "warning") call.log.warn(event.notice.text);
        if (event.type === "disconnected" && event.undo.length > 0)
          call.log.warn(renderUndo(event.undo, { kubectlFlags: kubectlFlags(state.connection, call) }));
        call.receipt.observe(event);
        run.onEvent?.(event);
      },
    },
  );
  const receipt = renderReceipt(outcome, title);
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
  const later = isRefusedDestroy ? await laterRefusals(call, state, outcome.remedy) : undefined;
  const lead = wholeDestroy
    ? [...managedAdvice(outcome, call, run), ...restraintWarning(call), ...(later ? [later.text] : [])].join("\n")
    : (run.skipAdvice ?? (await skipOrDrainAdvice(reader, call, { state, target: asDestroyed(run.target) }, outcome)));
  return renderFailure(outcome, {
    title,
    component: call.name,
    rerun: (remedy) =>
      (remedy === outcome.remedy ? later?.command : undefined) ?? rerunCommand(call, remedy, policy.releaseFinalizers),
    lead,
    kubectlFlags: kubectlFlags(state.connection, call),
  });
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

/** Only the state shows what the stack retains, and what it has imported, since that bears no mark of Pulumi's. */
async function withStackState(request: TeardownRequest, state: State, call: CallContext): Promise<TeardownRequest> {
  const { target, policy } = request;
  const sparesManaged = (["dependents", "volumes"] as const).some(
    (key) => policy[key] === "delete" && !policy.evenManaged[key],
  );
  if (!sparesManaged && !target.drainInstall) return request;
  try {
    const stack = await readOwnStack(call, state);
    return { target: sparingRetained(target, stack, state), policy: { ...policy, uidsInState: stack.uids } };
  } catch (error) {
    const reason = error instanceof Error ? error.message : String(error);
    const andInstall = target.drainInstall ? ", and the install's own objects are left to Pulumi" : "";
    call.log.warn(`The stack's state cannot be read, so imported objects are not recognised${andInstall}: ${reason}`);
    return { target: target.drainInstall ? { ...target, drainInstall: false } : target, policy };
  }
}

function managedAdvice({ findings }: Outcome, { name }: CallContext, run: TeardownRun): string[] {
  if (!findings.some(({ code }) => code === "managed")) return [];
  return (
    run.managedAdvice ?? [
      "What a stack manages is not deleted by the program's policies. There are three usual causes:",
      `- It is in this stack and lacks a dependsOn on ${name}. Add that, or call the guard's coverStack() before it.`,
      "  Pulumi then deletes it first, from the next `pulumi up` on.",
      "- It has the option deletedWith or retainOnDelete, so Pulumi has forgotten it without deleting it. A dependsOn",
      "  does not help. If it should go, use the command below.",
      "- It belongs to another stack. Destroy that one first.",
    ]
  );
}
