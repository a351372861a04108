import { assertSameCluster, identify } from "../cluster/identity";
import { ClusterError, openCluster, type Cluster } from "../cluster/index";
import { InputError } from "../objects/input-error";
import type { Connection, State } from "../objects/stored";
import type { CallContext } from "./lifecycle";
import { PREFIX } from "../policy/overrides";
import { commandWith, forgetUnreachableCommand, restraintWarning, skipCommand } from "../policy/rerun";

type Recorded = Pick<State, "connection" | "identity">;

/** What it takes to connect. */
type Access = Pick<CallContext, "overrides" | "signal" | "mayWrite"> & { patienceSeconds?: number };

/** Connects to whichever cluster the connection leads to, for a resource that has not recorded one yet. */
export async function withNewCluster<T>(
  connection: Connection,
  call: CallContext,
  work: (cluster: Cluster, identity: State["identity"]) => Promise<T>,
): Promise<T> {
  const cluster = await open(connection, call);
  try {
    return await work(cluster, await identify(cluster.reader));
  } finally {
    cluster.close();
  }
}

/** Connects, honouring the kubeconfig override, and makes sure that it is the recorded cluster before `work` starts. */
export async function withCluster<T>(
  state: Recorded,
  call: Access,
  work: (cluster: Cluster) => Promise<T>,
): Promise<T> {
  const cluster = await reopen(state.connection, call);
  try {
    await assertSameCluster(cluster.reader, state.identity);
    return await work(cluster);
  } finally {
    cluster.close();
  }
}

/** `withCluster` for a delete: it honours `deleteUnreachable`, and a failure to connect says how to go on. */
export async function withClusterToDelete(
  state: Recorded,
  call: CallContext,
  work: (cluster: Cluster) => Promise<void>,
): Promise<void> {
  let reached = false;
  try {
    await withCluster(state, call, (cluster) => {
      reached = true;
      return work(cluster);
    });
  } catch (error) {
    const failure = error instanceof ClusterError ? error.failure : undefined;
    // A cluster that answered a moment ago has not been deleted.
    if (failure === "unreachable" && !reached && forgetsUnreachable(state.connection, call.env)) {
      call.receipt.forget();
      return call.log.warn("The cluster is unreachable. Forgotten with nothing verified, as deleteUnreachable asks.");
    }
    if (!(error instanceof Error) || error instanceof TypeError || (reached && failure !== "unauthenticated"))
      throw error;
    const lines = [error.message, "", ...connectionAdvice(state.connection, call, failure)];
    throw new Error(lines.join("\n"), { cause: error });
  }
}

export function forgetsUnreachable({ deleteUnreachable }: Connection, env: NodeJS.ProcessEnv): boolean {
  return deleteUnreachable ?? env.PULUMI_K8S_DELETE_UNREACHABLE === "true";
}

function connectionAdvice(
  { deleteUnreachable, kubeconfig }: Connection,
  call: CallContext,
  failure?: string,
): string[] {
  if (failure === "unreachable" && deleteUnreachable !== false) {
    return [
      `Nothing was deleted by this component. If the cluster can be reached another way, set ${PREFIX}KUBECONFIG to a kubeconfig's path.`,
      "If it no longer exists, forget everything that was in it:",
      `  ${forgetUnreachableCommand(call)}`,
    ];
  }
  const replace = `  ${commandWith(call, { KUBECONFIG: "PATH" })}`;
  if (failure === "unauthenticated" || failure === "forbidden") {
    const stored =
      "A delete uses the kubeconfig that the last `pulumi up` stored, even with --run-program. " +
      "If the program makes a fresh one, run `pulumi up` first.";
    return [
      ...restraintWarning(call),
      "If the stored credentials no longer work, give the PATH of a kubeconfig that does:",
      replace,
      ...(kubeconfig === undefined ? [] : [stored]),
    ];
  }
  const ignored =
    failure === "unreachable" ? " (deleteUnreachable is false, which overrules PULUMI_K8S_DELETE_UNREACHABLE)" : "";
  return [
    ...restraintWarning(call),
    "Nothing was deleted by this component. If the cluster can be reached another way, give the PATH of a kubeconfig for it:",
    replace,
    `If it no longer exists, forget this component${ignored}:`,
    `  ${skipCommand(call)}`,
    `To forget every component of the stack, in any cluster, set ${PREFIX}SKIP to '*' instead.`,
  ];
}

async function reopen(connection: Connection, call: Access): Promise<Cluster> {
  const { kubeconfig } = call.overrides;
  if (kubeconfig === undefined) return open(connection, call);
  try {
    // A fresh kubeconfig may name its context otherwise. The identity check makes its current one safe to try.
    return await open({ ...connection, kubeconfig }, call).catch(() =>
      open({ kubeconfig, namespace: connection.namespace }, call),
    );
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError([`${PREFIX}KUBECONFIG: ${error.message}`], { cause: error });
  }
}

function open(
  { kubeconfig, context, cluster, namespace }: Connection,
  { signal, mayWrite, patienceSeconds }: Access,
): Promise<Cluster> {
  return openCluster({ kubeconfig, context, cluster, namespace }, { signal, mayWrite, patienceSeconds });
}
