import { ClusterError } from "../../provider/cluster/errors/cluster-error";
import { KIND } from "../../provider/objects/kinds";
import type { MemoryCluster } from "./memory-cluster";

export const BLOCK = "ValidatingAdmissionPolicy k8s-teardown-block";
export const BINDING = "ValidatingAdmissionPolicyBinding k8s-teardown-block";

/** Makes the cluster serve admission policies. It runs no CEL: a block denies only its probe, a second after each change. */
export function withAdmission(cluster: MemoryCluster): MemoryCluster {
  for (const key of [KIND.admissionPolicy, KIND.admissionPolicyBinding]) cluster.serve(key, false);
  cluster.intercept = (request) => {
    const changedAt = cluster.writes.findLast(({ write }) => write.startsWith("apply Validating"))?.at;
    if (request.startsWith("dry-run ConfigMap") && cluster.get(BINDING) && cluster.clock.now() / 1000 >= changedAt + 1)
      throw new ClusterError("denied", "ValidatingAdmissionPolicy 'k8s-teardown-block' denied request");
  };
  return cluster;
}
