// Connects to the cluster of one of a stack's resources.
import { assertSameCluster, identify } from "../cluster/identity";
import { openCluster, type Cluster } from "../cluster/index";
import { InputError } from "../objects/input-error";
import type { Connection, State } from "../objects/stored";
import { PREFIX, type Overrides } from "../policy/overrides";
import type { Host } from "./host";

/** What it takes to connect. */
type Access = Pick<Host, "signal" | "mayWrite"> & {
  overrides: Pick<Overrides, "kubeconfig">;
  patienceSeconds?: number;
};

/** Connects to whichever cluster the connection leads to, for a resource that has not recorded one yet. */
export async function withNewCluster<T>(
  connection: Connection,
  call: Access,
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
  state: Pick<State, "connection" | "identity">,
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

export function forgetsUnreachable({ deleteUnreachable }: Connection, env: NodeJS.ProcessEnv): boolean {
  return deleteUnreachable ?? env.PULUMI_K8S_DELETE_UNREACHABLE === "true";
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
