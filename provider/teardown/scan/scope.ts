import type { Target, TeardownRequest } from "../../contract/request";
import { isKind } from "../../objects/bodies";
import { distinct } from "../../objects/collections";
import { isCustom, KIND, WHOLE } from "../../objects/kinds";
import { kindKey, type ApiKind, type ObjectRef } from "../../objects/object";
import { DRIVER_USER_KINDS } from "../../relations/storage/drivers";
import { WEBHOOK_KINDS } from "../../relations/admission/webhooks";
import { WORKLOAD_KINDS } from "../../relations/workloads";
import { exceptionsFor } from "../select/target-exceptions";

/** The names and namespaces that a teardown cares about. */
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
  return { named, namespaces, triesDeletions: exceptionsFor(target).triesDeletions };
}

/** Where to look first, and where alone if a role may not list the whole cluster. */
export interface ScanScope {
  namespaces: readonly string[];
  /** Fetched one by one if their kind cannot be listed. */
  named: readonly ObjectRef[];
  /** Whether to find out by dry runs what admission protects. */
  triesDeletions?: boolean;
}

/** Where a scan starts to read a kind: throughout the cluster, in the scope's namespaces, or not until a rule asks. */
export type Start = (kind: ApiKind) => "cluster" | "scope" | "on-demand";

/** Every plan reads these. */
const COMMON_KINDS = [KIND.namespace, KIND.volume, KIND.snapshotContent, KIND.apiService, ...WEBHOOK_KINDS];
const DRIVER_KINDS = [...DRIVER_USER_KINDS, ...WORKLOAD_KINDS, KIND.csiDriver, KIND.csiNode, KIND.storageClass];

/** A guess at what the target's plan will read. A wrong one costs time or requests, and never changes the plan. */
export function startFor({ objects, served = {}, install }: Target): Start {
  const { drivers = [], ...others } = served;
  // Every other guard also waits for what its users have left behind, which can be of any kind.
  const isForDrivers =
    !install &&
    drivers.length > 0 &&
    Object.values(others)
      .flat()
      .every((one) => !one);
  return (kind) => {
    if (isKind(kind, ...COMMON_KINDS)) return "cluster";
    if (objects === undefined) return !isForDrivers || isKind(kind, ...DRIVER_KINDS) ? "cluster" : "on-demand";
    // A namespaced owner has no cluster-scoped children.
    const isKnown = !isCustom(kind) || Object.values<string>(WHOLE).includes(kindKey(kind));
    return kind.namespaced || isKnown ? "scope" : "on-demand";
  };
}

/** For each namespace, the names that are waited for, or `all` if a new object there matters too. */
export type AwaitedNames = ReadonlyMap<string | undefined, ReadonlySet<string> | "all">;

/** What a poll reads again, by the key of its kind. */
export type KindsToPoll = ReadonlyMap<string, AwaitedNames>;

export interface WatchPoint {
  kind: ApiKind;
  namespace?: string;
  resourceVersion: string;
}
