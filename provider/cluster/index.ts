import type { Cluster } from "./cluster";
import { connect } from "./connect";
import type { ConnectionSpec } from "./kubeconfig";
import type { TransportOptions } from "./transport";

export type { Cluster, Reader } from "./cluster";
export { ClusterError } from "./cluster-error";
export type { ConnectionSpec };

/** Reads the kubeconfig and sends nothing yet. One that cannot be used is an InputError. */
export function openCluster(spec: ConnectionSpec, options: TransportOptions = {}): Promise<Cluster> {
  return new Promise((resolve) => resolve(connect(spec, options)));
}
