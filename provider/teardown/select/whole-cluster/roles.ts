// What an object with a controller's finalizer stands for. It gets the first role that fits.
import { isKind } from "../../../objects/bodies";
import { isCustom, KIND } from "../../../objects/kinds";
import type { LiveObject } from "../../../objects/object";
import { perObject, type World } from "../../../objects/world";
import { WEBHOOK_KINDS } from "../../../relations/admission/webhooks";
import { cloudIdOf } from "../../../relations/cloud-ids";
import { RBAC_KINDS } from "../../../relations/controllers/rbac";
import { isData, mayDestroyOthersBackups } from "../../../relations/data";
import { finalizerRowOf, leavesNothingOutside } from "../../../relations/facts";
import { controllerFinalizers } from "../../../relations/finalizers";
import { GITOPS_KINDS } from "../../../relations/gitops/gitops";
import { isLoadBalancer } from "../../../relations/network/load-balancers";
import { isReadByNetworkPlugin } from "../../../relations/network/plugins";
import { isAutoscaled, isNodeClass, serverIdOf } from "../../../relations/nodes";
import { withAncestors } from "../../../relations/owners";
import { isPlatformsOwn } from "../../../relations/platform";
import { isReclaimedKind } from "../../../relations/storage/reclaim";
import { isClaimOrSnapshot } from "../../../relations/storage/volumes";
import { whyPartOfCluster, whySurelyPartOfCluster } from "./cluster-parts";
import { balancersFollowedBy, nodesFollowedBy } from "./followers";
import { isClusterService, isOwnBalancer } from "./own-balancers";

/** What is known of the thing outside the cluster. With neither field, nobody knows whether there is one. */
export interface Outside {
  id?: string;
  /** A noun phrase. */
  removes?: string;
}

export type FinalizedRole = { finalizer: string; outside?: Outside } & (
  | { type: "cluster"; why: string }
  /** With `outside`, the data may be another cluster's, and `external` must consent as well as `volumes`. */
  | { type: "data" }
  /** Without leaders, the catalogue says that it is made for a load balancer, and none is in sight. */
  | { type: "follows"; leaders: readonly LiveObject[] }
  | { type: "external"; outside: Outside }
);

/** Controllers put finalizers on these to protect or to track them. The cluster cannot work without them. */
const INFRASTRUCTURE_KINDS = [
  ...[KIND.namespace, KIND.node, KIND.crd, KIND.apiService, KIND.account, ...RBAC_KINDS, ...WEBHOOK_KINDS],
  ...[KIND.storageClass, KIND.snapshotClass, KIND.ingressClass, KIND.gatewayClass, KIND.csiDriver],
];

/**
 * Undefined for an object that holds nothing outside the cluster. Also for claims, launched nodes and the load balancers
 * that the cluster can do without, and for what those own, which all have rules of their own.
 */
export const roleOf: (world: World, object: LiveObject) => FinalizedRole | undefined = perObject((world, object) => {
  const finalizers = controllerFinalizers(object).filter((one) => !leavesNothingOutside(world, object, one));
  if (finalizers.length === 0 || hasRulesOfItsOwn(world, object)) return undefined;
  const rows = finalizers.map((finalizer) => ({ finalizer, ...finalizerRowOf(world, object, finalizer) }));
  const listedAs = (role: string | undefined): (typeof rows)[number] | undefined =>
    rows.find((row) => row.role === role);
  const { finalizer } = listedAs("outside") ?? listedAs(undefined) ?? rows[0]!;
  const balancer = isLoadBalancer(object) ? "a load balancer" : undefined;
  const outside = { id: cloudIdOf(object) ?? serverIdOf(object), removes: listedAs("outside")?.removes ?? balancer };
  const isPlatforms = [...withAncestors(world, [object])].some(isPlatformsOwn);

  // A sign is enough to spare the object, but not to leave behind in silence whatever it stands for.
  const spared = (why: string, removes = "whatever its finalizer removes"): FinalizedRole => {
    return { type: "cluster", finalizer, why, outside: { ...outside, removes: outside.removes ?? removes } };
  };

  const why = whyPartOfCluster(world, object);
  if (why !== undefined) {
    if (!isPlatforms && whySurelyPartOfCluster(world, object) === undefined) return spared(why);
    const needsKeep = !isPlatforms && (outside.id ?? outside.removes) !== undefined;
    return { type: "cluster", finalizer, why, outside: needsKeep ? outside : undefined };
  }
  if (finalizers.some((one) => mayDestroyOthersBackups(world, object, one))) {
    const removes = outside.removes ?? "backups, which other clusters may have made";
    return { type: "data", finalizer, outside: { ...outside, removes } };
  }
  if (isData(world, object)) return { type: "data", finalizer };
  const isListedFollower = rows.every(({ role }) => role === "follows");
  const listed = isListedFollower ? "follows" : listedAs("outside")?.role;
  const nodes = listed === "outside" ? [] : nodesFollowedBy(world, object);
  const leaders = [...balancersFollowedBy(world, object, listed), ...nodes];
  if (isListedFollower || leaders.length > 0) return { type: "follows", finalizer, leaders };
  if (isPlatforms) return { type: "cluster", finalizer, why: "its owner is the platform's own" };
  // Pods cannot stop without their network. Some plugins also hold a cloud's interfaces, so the user must say "keep".
  if (isCustom(object) && listedAs(undefined) && isReadByNetworkPlugin(world, object))
    return spared("the network plugin reads it", "whatever the network plugin made for it");
  if (isClusterService(world, object)) return spared("the controllers call it");
  return { type: "external", finalizer, outside };
});

function hasRulesOfItsOwn(world: World, object: LiveObject): boolean {
  if (isOwnBalancer(world, object)) return false;
  if (isKind(object, ...INFRASTRUCTURE_KINDS, ...GITOPS_KINDS) || isNodeClass(world, object)) return true;
  if (isClaimOrSnapshot(object) || isReclaimedKind(object)) return true;
  return [...withAncestors(world, [object])].some(
    (one) => isLoadBalancer(one) || isKind(one, KIND.node) || isAutoscaled(world, one),
  );
}
