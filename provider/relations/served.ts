/** Which load balancer objects a controller serves. */
export interface Classes {
  ingress: readonly string[];
  loadBalancer: readonly string[];
  gateway: readonly string[];
}

/** What a controller serves. Its dependents are whatever these select. */
export interface Served {
  drivers: readonly string[];
  /** In these three, a trailing `*` matches a prefix. */
  groups: readonly string[];
  crds: readonly string[];
  finalizers: readonly string[];
  classes: Classes | "all";
  /** For each of `crds` that is served in some namespaces only, those namespaces. */
  servedOnlyIn: Readonly<Record<string, readonly string[]>>;
}

export const NOTHING_SERVED: Served = {
  drivers: [],
  groups: [],
  crds: [],
  finalizers: [],
  classes: { ingress: [], loadBalancer: [], gateway: [] },
  servedOnlyIn: {},
};

export function matchesPattern(patterns: readonly string[], value: string): boolean {
  return patterns.some((pattern) =>
    pattern.endsWith("*") ? value.startsWith(pattern.slice(0, -1)) : value === pattern,
  );
}
