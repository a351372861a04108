import type { TeardownRequest } from "../../contract/request";
import { isKind } from "../../objects/bodies";
import { distinct } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { type ObjectRef } from "../../objects/object";

/** The names and namespaces that a teardown cares about, for a role that may not list everything. */
export function scanScopeOf(
  { target, policy, leftovers = [] }: TeardownRequest,
  members: readonly ObjectRef[] = [],
): ScanScope {
  const named = [...(target.objects ?? []), ...(target.install ?? []), ...leftovers, ...members];
  const namespaces = distinct([
    ...(policy.namespaces ?? []),
    ...(target.claimTemplates ?? []).map(({ namespace }) => namespace),
    ...named.map((ref) => (isKind(ref, KIND.namespace) ? ref.name : ref.namespace)),
  ]);
  return { named, namespaces };
}

/** Where to look when a role may not list the whole cluster. */
export interface ScanScope {
  namespaces: readonly string[];
  /** Fetched one by one if their kind cannot be listed. */
  named: readonly ObjectRef[];
}
