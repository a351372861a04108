import { isKind } from "../../objects/bodies";
import { isCustom, KIND } from "../../objects/kinds";
import { kindKey, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { controllerOf, workloadsNeededBy, type Controller } from "../../relations/controllers/controller";
import { controllerFinalizers } from "../../relations/finalizers";
import { isLoadBalancer } from "../../relations/network/load-balancers";
import { isOwnerGone, livingOwners, sparesChildren, withAncestors } from "../../relations/owners";
import { WORKLOAD_KINDS } from "../../relations/workloads";
import type { MissingProof } from "./selected-object";

/** The built-in owners that make each kind. */
const MAKERS: Readonly<Record<string, readonly string[]>> = {
  [KIND.pod]: [KIND.replicaSet, KIND.statefulSet, KIND.daemonSet, KIND.job, KIND.replicationController],
  [KIND.replicaSet]: [KIND.deployment],
  [KIND.job]: [KIND.cronJob],
  [KIND.claim]: [KIND.pod, KIND.statefulSet],
};

/** Other owners, such as a Node, a Namespace or an operator's Deployment, recreate nothing. They only limit a lifetime. */
export function wouldRecreate(owner: LiveObject, child: LiveObject): boolean {
  if (isKind(owner, KIND.gatewayClass, KIND.snapshotClass)) return false;
  if (isCustom(owner)) return true;
  if (isKind(owner, KIND.ingress, KIND.service)) return isCustom(child);
  return isKind(owner, ...(MAKERS[kindKey(child)] ?? []));
}

interface Climb {
  /** Owners that must outlive the teardown. */
  isOffLimits(owner: LiveObject): boolean;
  /** Owners that the target reaches by itself. */
  isServed(owner: LiveObject): boolean;
}

export interface Top {
  top: LiveObject;
  missingProof?: MissingProof;
  /** An owner that would recreate `top`, and that the user's consent does not reach. */
  foreignOwner?: LiveObject;
}

/**
 * The object whose deletion removes this one for good. The climb goes on only while the owner runs on the object, or
 * the target or one controller serves both. It stops below whatever owns the controllers of the object's finalizers.
 */
export function topOwnerOf(world: World, object: LiveObject, climb: Climb): Top {
  const controllers = controllerFinalizers(object)
    .flatMap((finalizer) => workloadsNeededBy(world, object, finalizer))
    .filter(({ isLikely, linked, mayWriteStatus }) => isLikely && (linked || mayWriteStatus));
  const aboveControllers = withAncestors(
    world,
    controllers.map(({ workload }) => workload),
  );
  const isRunOn = isKind(object, ...WORKLOAD_KINDS, KIND.claim, KIND.node) || isLoadBalancer(object);
  const path = new Set([object]);
  for (let top = object; ;) {
    const child = top;
    if (child.owners.some((ref) => world.byUid(ref.uid) === undefined && !isOwnerGone(world, child, ref))) {
      return { top, missingProof: "unreadable-owner" };
    }
    const owners = livingOwners(world, child);
    const makers = owners.filter(
      (one) => wouldRecreate(one, child) && !climb.isOffLimits(one) && !aboveControllers.has(one) && !path.has(one),
    );
    // An Ingress or a Gateway only asks for a custom resource, such as a certificate. It does not run on that one's pods.
    const runsOn = (one: LiveObject): boolean => isRunOn && !(isCustom(child) && isLoadBalancer(one));
    const owner = makers.find((one) => runsOn(one) || climb.isServed(one) || haveOneController(world, one, child));
    if (owner === undefined) return { top, foreignOwner: makers[0] };
    if (owners.length > 1) return { top, missingProof: "several-owners" };
    if (sparesChildren(owner)) return { top, missingProof: "orphaning-owner" };
    path.add((top = owner));
  }
}

function haveOneController(world: World, owner: LiveObject, child: LiveObject): boolean {
  if (!isCustom(owner) || !isCustom(child)) return false;
  const [above, below] = [owner, child].map((object) => {
    const all = [undefined, ...controllerFinalizers(object)].map((one) => controllerOf(world, object, one));
    return all.find(({ grade }) => grade === "proof") ?? all[0];
  }) as [Controller, Controller];
  const isShared = above.workloads.some((workload) => below.workloads.includes(workload));
  // Across API groups it takes proof. Within one, it is enough that nothing points at two controllers.
  if (owner.group !== child.group) return isShared && above.grade === "proof" && below.grade === "proof";
  const mayServeBoth = ({ best }: Controller, other: Controller): boolean =>
    other.best === undefined &&
    (best === undefined || other.candidates.some(({ workload }) => workload === best.workload));
  return isShared || mayServeBoth(above, below) || mayServeBoth(below, above);
}
