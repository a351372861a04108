import { ClusterError, type Cluster } from "../cluster/index";
import type { Connection, State } from "../objects/stored";
import type { CallContext } from "./lifecycle";
import { PREFIX } from "../policy/overrides";
import { commandWith, forgetUnreachableCommand, restraintWarning, skipCommand } from "../policy/rerun";
import { forgetsUnreachable, withCluster } from "../stack/connect";

const LEAKS = "Any disks and load balancers that it left go on billing";

/** `withCluster` for a delete: it honours `deleteUnreachable`, and a failure to connect says how to go on. */
export async function withClusterToDelete(
  state: Pick<State, "connection" | "identity">,
  call: CallContext,
  work: (cluster: Cluster) => Promise<void>,
  ifUnreachable?: readonly string[],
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
    const advice = (failure === "unreachable" && ifUnreachable) || connectionAdvice(state.connection, call, failure);
    throw new Error([error.message, "", ...advice].join("\n"), { cause: error });
  }
}

function connectionAdvice(
  { deleteUnreachable, kubeconfig }: Connection,
  call: CallContext,
  failure?: string,
): string[] {
  if (failure === "unreachable" && deleteUnreachable !== false) {
    return [
      `Nothing was deleted by this component. If the cluster can be reached another way, set ${PREFIX}KUBECONFIG to a kubeconfig's path.`,
      `If it no longer exists, forget everything that was in it. ${LEAKS}:`,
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
    `If it no longer exists, forget this component${ignored}. ${LEAKS}:`,
    `  ${skipCommand(call)}`,
    `To forget every component of the stack, in any cluster, set ${PREFIX}SKIP to '*' instead.`,
  ];
}
