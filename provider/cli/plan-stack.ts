// `plan --stack`: shows what `pulumi destroy` of a stack would do.
import type { Connection, State } from "../objects/stored";
import { renderJson } from "../report/json";
import { clusterFaults, type ClusterReport } from "../report/stack-clusters";
import {
  isRefused,
  renderStackMermaid,
  renderStackPlan,
  renderStackVerdict,
  stackPlanFields,
} from "../report/stack-plan";
import { planDelete } from "../resources/lifecycles";
import { planDestroy } from "../stack/destroy-preview/plan-destroy";
import { hasEncrypted } from "../stack/export-format";
import { findClusters, type Unreached } from "../stack/find-clusters";
import type { Operation } from "../stack/operation";
import type { Stack } from "../stack/stack";
import { nameInUrn } from "../stack/urn";
import { exitCodeOf } from "./errors";
import { EXIT, failureCode, type ExitCode } from "./exit-codes";
import { guardAdvice } from "./guard-line";
import type { Invocation, Flags } from "./invocation";
import { commandsFor } from "./rerun";
import { invocationFor, loadStack } from "./stack-source";
import { print, printExactly, tell } from "./terminal";
import { BACKSTOP } from "../stack/stub";
import { isClusterGuard, guardStateOf } from "../stack/routes";
import { storedClusterOf } from "../stack/guarded-cluster";

export async function runStackPlan(invocation: Invocation, signal: AbortSignal): Promise<ExitCode> {
  const { flags } = invocation;
  const source = await loadStack(flags, signal);
  const { stack, name, search } = source;
  const operation: Operation = { kind: "destroy", whole: true, replay: ["pulumi", "destroy", `--stack=${name}`] };
  const complete = (state: State): State => ({ ...state, connection: connectionFor(state.connection, flags) });
  const { clusters, unreached } = await findClusters(stack, search);
  const planned = await planDestroy(stack, { operation, env: search.env, signal, complete, planDelete, clusters });
  const preview = {
    ...planned,
    unchecked: [...unreached.filter((each) => !isComponents(each, stack)), ...planned.unchecked],
    clusters: planned.clusters.map((plan): ClusterReport => {
      const cluster = clusters.find(({ identity }) => identity.server === plan.server)!;
      const commands = commandsFor(invocationFor(invocation, source, cluster));
      return { ...plan, name: plan.urn && nameInUrn(plan.urn), commands, guard: guardAdvice(cluster) };
    }),
  };

  if (flags.output === "json") {
    printExactly(renderJson("StackPlan", { stack: name, ...stackPlanFields(preview) }));
  } else if (flags.output === "mermaid") {
    printExactly(renderStackMermaid(preview));
    tell(renderStackVerdict(preview));
  } else {
    print(renderStackPlan(preview, name === undefined ? "an empty stack" : `stack ${name}`, flags.verbose));
  }
  if (preview.protectedUrns.length > 0 || preview.clusters.flatMap(clusterFaults).length > 0) return EXIT.unfinished;
  const results = preview.components.map(({ result }) => result);
  if (preview.components.some(isRefused))
    return failureCode(results.flatMap((result) => (result.type === "plan" ? result.plan.refusals : [])));
  const failure = results.find((result) => result.type === "error") ?? preview.unchecked[0];
  return failure ? exitCodeOf(failure.error) : EXIT.done;
}

/** A component reports by itself that it cannot reach its cluster. A backstop is not previewed, so it cannot. */
function isComponents({ route, cluster }: Unreached, stack: Stack): boolean {
  return stack.components.some((each) => {
    if (each.outputs.type === BACKSTOP) return false;
    return cluster
      ? isClusterGuard(each) && storedClusterOf(stack, guardStateOf(each)) === cluster
      : each === route?.resource;
  });
}

/** Any connection is safe to try, because the cluster must then prove to be the one that the state has recorded. */
function connectionFor(stored: Connection, { kubeconfig, context }: Flags): Connection {
  return (kubeconfig ?? context) === undefined && !hasEncrypted(stored)
    ? stored
    : { kubeconfig, context, deleteUnreachable: false };
}
