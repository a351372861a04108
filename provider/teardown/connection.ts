import type { Cluster } from "../cluster/cluster";
import type { ConnectionSpec } from "../cluster/kubeconfig";
import type { TransportOptions } from "../cluster/transport";
import { connect } from "../cluster/connect";

export type { Cluster, Reader } from "../cluster/cluster";
export { ClusterError } from "../cluster/cluster-error";
export type { ConnectionSpec };

/** Reads the kubeconfig and sends nothing yet. One that cannot be used is an InputError. */
export function openCluster(spec: ConnectionSpec, options: TransportOptions = {}): Promise<Cluster> {
  return new Promise((resolve) => resolve(connect(spec, options)));
}
