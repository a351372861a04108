// Whether a destroy deletes the cluster. The program asks at every update, and the provider before its first write.
import { isTeardownResource } from "./stub";
import type { Fate } from "./stack-objects";

/** The custom resource that was given as `cluster`, or one below the component that was. */
export interface ClusterPart {
  type: string;
  fate: Fate;
}

/**
 * Why a destroy leaves the cluster running, if it does. In a component, the resources whose type ends in "Cluster"
 * decide. If there is no such resource, any that stays may be the cluster.
 */
export function whyClusterStays(parts: readonly ClusterPart[]): string | undefined {
  const managed = parts.filter(({ type }) => !type.startsWith("pulumi:") && !isTeardownResource(type));
  const clusters = managed.filter(({ type }) => /cluster$/i.test(type));
  const fates = (clusters.length > 0 ? clusters : managed).map(({ fate }) => fate);
  if (fates.length === 0) return "this stack has no resource that creates it";
  if (fates.includes("protected")) return "it is protected";
  if (fates.includes("read")) return "it is only read, with .get()";
  return fates.includes("retained") ? "it has the option retainOnDelete" : undefined;
}
