import type { GroupKind } from "../../objects/object";

/** Which load balancer objects a controller serves. */
export interface Classes {
  ingress: readonly string[];
  loadBalancer: readonly string[];
  gateway: readonly string[];
}

/** What a controller serves, as a user can name it. Each field has a finder in `teardown/select/finders/`. */
export interface Served {
  drivers: readonly string[];
  /** In these three, a trailing `*` matches a prefix. */
  groups: readonly string[];
  crds: readonly string[];
  finalizers: readonly string[];
  classes: Classes | "all";
}

export function matchesPattern(patterns: readonly string[], value: string): boolean {
  return patterns.some((pattern) =>
    pattern.endsWith("*") ? value.startsWith(pattern.slice(0, -1)) : value === pattern,
  );
}

export function isGatewayKind({ group }: Pick<GroupKind, "group">): boolean {
  return /^gateway\.networking\.(x-)?k8s\.io$/.test(group);
}

/** Several controllers share these kinds, so having their CRD in an install does not prove whose an object is. */
export function isSharedKind(kind: Pick<GroupKind, "group">): boolean {
  return isGatewayKind(kind) || /^(group)?snapshot\.storage\.k8s\.io$/.test(kind.group);
}
