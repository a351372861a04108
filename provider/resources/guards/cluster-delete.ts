// What a ClusterGuard does when Pulumi deletes it. That depends on its cluster's fate, and not on the command's flags.
import { isFailure } from "../../cluster/errors/cluster-error";
import { type Cluster } from "../../cluster/index";
import type { PlanSummary, Remedy } from "../../contract/events";
import { merged, policyFlags, type Settings } from "../../contract/policy-table";
import { nameOf } from "../../objects/object";
import type { ClusterGuardState, Connection } from "../../objects/stored";
import { capitalized, listed } from "../../objects/text";
import type { CommonArgs } from "../../policy/common-args";
import { PREFIX } from "../../policy/overrides";
import { policyOf } from "../../policy/policy";
import { commandFlags, drainCommand, replayWith, skipCommand, SOME_CONTEXT } from "../../policy/rerun";
import { plain } from "../../report/plain-text";
import { shellCommand } from "../../report/shell";
import { wayParagraphs, waysThrough } from "../../report/ways-on";
import { paragraphs } from "../../report/words";
import { clusterFate, type ClusterFate } from "../../stack/cluster-fate";
import { withCluster } from "../../stack/connect";
import type { DestroyView, PlannedDelete } from "../../stack/destroy-preview/planned-delete";
import {
  connectionForDelete,
  toDrainIn,
  provedClusterOf,
  stackLabelOf,
  storedClusterOf,
  UnprovedClusterError,
} from "../../stack/guarded-cluster";
import type { Operation } from "../../stack/operation";
import { readOwnStack } from "../../stack/own-stack";
import type { Stack } from "../../stack/stack";
import { BACKSTOP } from "../../stack/stub";
import { nameInUrn, parseUrn } from "../../stack/urn";
import { planTeardown } from "../../teardown/index";
import { withClusterToDelete } from "../cluster-access";
import type { CallContext } from "../lifecycle";
import { runTeardown } from "../teardown-run";

type GuardState = ClusterGuardState<CommonArgs & Omit<Settings, "releaseFinalizers"> & { cluster: string }>;

const WHOLE_DESTROY: Operation = { kind: "destroy", whole: true };

const MANAGED_ADVICE = [
  "What another stack manages is not deleted by the program's policies. Destroy that stack first.",
  "If this stack retains it and declares it below the guard, Pulumi has forgotten it already. Move it above the guard.",
];

const NOT_DRAINED =
  "this destroy deletes the cluster, but has not drained it. The guard was missing from the stack, as after an update " +
  "that failed. Pulumi may have removed the controllers by now, and `pulumi up` brings them back";

/** How long to wait for an answer. A cluster that the stack no longer has is not expected to give one. */
const PATIENCE_SECONDS = { outage: 45, gone: 5 };

/** The guard may not drain, and the cluster may be deleted while it holds things outside itself. */
class UndrainedError extends Error {
  constructor(
    readonly fate: Extract<ClusterFate, { is: "replaced" | "may-go" }>,
    readonly clusterName: string,
    readonly plan: PlanSummary,
  ) {
    const objects = [...toDrainIn(plan), ...plan.refusals.flatMap(({ objects }) => objects)];
    const examples = objects.length > 0 ? `: ${plain(listed(objects.map(nameOf)))}` : "";
    const held = `The cluster still holds things outside itself${examples}. Nothing was deleted by this guard.`;
    super([`${capitalized(fate.reason)}.`, held, ...(fate.cure ? [fate.cure] : [])].join("\n"));
  }
}

/** The preview of a destroy and the delete both decide here. `limit` may withhold the drain that a fate calls for. */
export async function plannedDeleteOf(
  state: GuardState,
  { reader, stack, policy, env, operation = WHOLE_DESTROY }: DestroyView,
  limit = (fate: ClusterFate): ClusterFate => fate,
): Promise<PlannedDelete> {
  const isSettled = whyIdle(stack, state, operation) !== undefined;
  const cluster = isSettled ? storedClusterOf(stack, state) : await provedClusterOf(stack, state, reader);
  const name = nameInUrn(cluster?.urn ?? state.args.cluster);
  const title = `the cloud resources of cluster ${name}`;
  const cure = "If it was renamed, run `pulumi up` first.";
  const lost: ClusterFate = { is: "may-go", reason: `the stack has no resource ${name} any more`, cure };
  const fate = limit(cluster ? clusterFate(stack, cluster, operation) : lost);
  if (fate.is === "stays") return { title, idleBecause: fate.reason };
  if (fate.is === "cannot-go") throw cannotGo(fate);

  const objects = (operation.protection === "ignore" ? stack.unprotected() : stack).objectsByFate(state, env);
  const request = {
    target: { wholeCluster: { stack: objects, stackName: stackLabelOf(cluster?.urn ?? state.logUrn) } },
    policy,
  };
  if (fate.is === "goes") return { title, request };
  const plan = await planTeardown(reader, request);
  if (toDrainIn(plan).length > 0 || plan.refusals.length > 0) throw new UndrainedError(fate, name, plan);
  return { title, idleBecause: `cluster ${name} holds nothing outside itself` };
}

/** What the state alone settles, so that the cluster need not answer. It throws if the cluster cannot go. */
function whyIdle(stack: Stack, state: GuardState, operation: Operation): string | undefined {
  const cluster = storedClusterOf(stack, state);
  const fate = cluster && clusterFate(stack, cluster, operation);
  if (fate?.is === "cannot-go") throw cannotGo(fate);
  return fate?.is === "stays" ? fate.reason : undefined;
}

function cannotGo({ reason, cure }: Extract<ClusterFate, { is: "cannot-go" }>): Error {
  return new Error(`A destroy cannot finish, because ${reason}. Nothing was deleted by this guard.\n${cure}`);
}

export async function deleteClusterGuard(
  state: GuardState,
  call: CallContext,
  successors: readonly GuardState[],
): Promise<void> {
  const id = state.boundTo?.id;
  if (successors.some(({ boundTo }) => id === undefined || boundTo?.id === id)) return;
  const isBackstop = state.type === BACKSTOP;
  if (isBackstop && call.hasDeletedGuardOf(state)) return;
  call.receipt.start(state.identity.server);
  // The override vouches only for a command line that could not be read.
  const operation = call.operation.kind === "unknown" && call.overrides.destroy ? WHOLE_DESTROY : call.operation;
  const stack = await readOwnStack(call, state).catch((cause: Error) => {
    const problem = `The stack's state cannot be read, so it is unknown whether the cluster goes: ${cause.message}`;
    throw refusal(
      [
        problem,
        "Nothing was deleted. Run the command again once the state can be read.",
        ...byHandAdvice(state.connection, call),
      ],
      cause,
    );
  });
  try {
    const idleBecause = whyIdle(stack, state, operation);
    if (idleBecause !== undefined) return call.log.warn(`Nothing was deleted: ${idleBecause}.`);
  } catch (error) {
    const isGuardDropped = operation.kind !== "destroy" || operation.isTargeted;
    throw isGuardDropped ? refusal([(error as Error).message, ...skipAdvice(call)], error) : error;
  }
  if (!storedClusterOf(stack, state) && !(await stillAnswers(state, call))) {
    call.receipt.forget();
    return call.log.warn("The stack no longer has the cluster, and it does not answer. It is taken to be gone.");
  }

  const limit = (fate: ClusterFate): ClusterFate => {
    if (fate.is === "may-go" && successors.length > 0) return { is: "stays", reason: "a new guard has taken over" };
    if (!isBackstop) return fate.is === "replaced" && call.overrides.destroy ? { is: "goes" } : fate;
    return fate.is === "goes" ? { is: "may-go", reason: NOT_DRAINED } : fate;
  };
  const policy = { ...policyOf(state, call.overrides, true), uidsInState: stack.uids };
  const work = async (cluster: Cluster): Promise<void> => {
    const view = { reader: cluster.reader, stack, policy, env: call.env, operation };
    const planned = await plannedDeleteOf(state, view, limit).catch((error: Error) => {
      throw withAdvice(error, state, call, cluster);
    });
    if ("idleBecause" in planned) return call.log.info(`Nothing was deleted: ${planned.idleBecause}.`);
    const run = { state, stack, target: planned.request.target, title: planned.title, managedAdvice: MANAGED_ADVICE };
    await runTeardown(cluster, { ...call, wholeDestroy: true }, run);
  };
  const access = { ...call, patienceSeconds: Math.min(PATIENCE_SECONDS.outage, policy.timeoutSeconds) };
  await withClusterToDelete({ ...state, connection: connectionForDelete(state) }, access, work, outageAdvice(call));
}

/** Another cluster at the same address does not count. Any other failure is reported by the next connection. */
function stillAnswers(state: GuardState, call: CallContext): Promise<boolean> {
  return withCluster(state, { ...call, patienceSeconds: PATIENCE_SECONDS.gone }, () => Promise.resolve(true)).catch(
    (error: Error) => error.name !== "WrongClusterError" && !isFailure(error, "unreachable"),
  );
}

function withAdvice(error: Error, state: GuardState, call: CallContext, { context }: Cluster): Error {
  if (error instanceof UnprovedClusterError) {
    const mend =
      "Nothing was deleted. Correct the guard's connection, or give it the argument server, and run `pulumi up`.";
    // The stored connection may lead to another cluster, so the printed command must not repeat it.
    return refusal([error.message, mend, ...byHandAdvice({}, call)], error);
  }
  if (!(error instanceof UndrainedError)) return error;
  const { fate, plan, clusterName } = error;
  const isReplaced = fate.is === "replaced";
  // `delete --stack` goes by the same fate, and would take a replaced cluster's successor for the cluster.
  if (fate.cure || (isReplaced && state.type === BACKSTOP))
    return refusal([error.message, ...byHandAdvice(state.connection, call)], error);

  const stack = ["--stack", call.operation.stack ?? parseUrn(state.logUrn).stack, "--cluster", clusterName];
  // The command would otherwise use the stored connection, which the user has had to replace.
  if (call.overrides.kubeconfig !== undefined) stack.push(...commandFlags({ context }, call));
  const rerun = (remedy: Remedy = {}): string => {
    const { releaseFinalizers } = policyOf(state, call.overrides, true);
    if (isReplaced) return drainCommand({ ...call, wholeDestroy: true }, remedy, releaseFinalizers);
    return shellCommand(["k8s-teardown", "delete", ...stack, ...policyFlags(merged(call.overrides, remedy))]);
  };
  const ways = waysThrough(plan);
  const obstacles = [...plan.refusals.map(({ cause }) => `- ${plain(cause)}`), "Once that is mended:", `  ${rerun()}`];
  const drain = ways.length > 0 ? wayParagraphs(ways, rerun) : [["A drain would be refused now:", ...obstacles]];
  const isSameServer = call.inPlaceBeside(state).some(({ type }) => type === state.type);
  const lead = !isReplaced
    ? "If the cluster is meant to go, drain it first."
    : isSameServer
      ? "Careful: its replacement is the same API server. Drain that only if deleting the old resource destroys it."
      : `The old cluster, at ${state.identity.server}, must be drained first.`;
  const vouch =
    call.operation.kind === "unknown" ? [`If this is a whole destroy, set ${PREFIX}DESTROY to ${call.name}.`] : [];
  return refusal([paragraphs([[error.message, ...vouch, lead], ...drain, skipAdvice(call)])], error);
}

/** For when the state cannot show which resource is the cluster, so that `delete --stack` would refuse too. */
function byHandAdvice({ context = SOME_CONTEXT, ...others }: Connection, call: CallContext): string[] {
  return [
    "",
    "If the cluster is meant to go, drain it by hand. This shows the plan, and asks before it deletes:",
    `  ${shellCommand(["k8s-teardown", "delete", "--whole-cluster", ...commandFlags({ ...others, context }, call)])}`,
    ...skipAdvice(call, "After that, or if the cluster stays"),
  ];
}

function skipAdvice(call: CallContext, condition = "If the cluster stays"): string[] {
  return [
    `${condition}, forget ${call.name}. If the cluster is deleted undrained, its disks and load balancers leak and go on billing:`,
    `  ${skipCommand(call)}`,
  ];
}

/** Only the cloud can tell an outage from a deleted cluster, and a refresh asks it. */
function outageAdvice(call: CallContext): string[] {
  const { operation, overrides } = call;
  const replay = operation.replay && [...operation.replay, "--refresh"];
  return [
    "Nothing was deleted. The stack still has the cluster, so this may be an outage. Try again later, or set " +
      `${PREFIX}KUBECONFIG to the path of a kubeconfig that reaches it.`,
    "If the cluster was deleted outside Pulumi, a refresh removes it from the stack, and the guard then lets go:",
    `  ${replay ? replayWith({ ...call, operation: { ...operation, replay } }, overrides.all) : "pulumi refresh"}`,
    ...skipAdvice(call, "If its provider cannot tell that it is gone"),
  ];
}

function refusal(lines: readonly string[], cause: unknown): Error {
  return new Error(lines.join("\n"), { cause });
}
