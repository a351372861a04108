import { isKind } from "../../objects/bodies";
import { isCustom, KIND } from "../../objects/kinds";
import { kindKey, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { controllersOfFinalizer } from "../../relations/finalizer-controllers";
import { controllerFinalizers } from "../../relations/finalizers";
import { isOwnerGone, livingOwners, sparesChildren, withAncestors } from "../../relations/owners";
import { Right } from "../../relations/rbac";
import type { Doubt } from "./selected-object";

/** The built-in owners that make each kind. */
const MAKERS: Readonly<Record<string, readonly string[]>> = {
  [KIND.pod]: [KIND.replicaSet, KIND.statefulSet, KIND.daemonSet, KIND.job, KIND.replicationController],
  [KIND.replicaSet]: [KIND.deployment],
  [KIND.job]: [KIND.cronJob],
  [KIND.claim]: [KIND.pod, KIND.statefulSet],
};

/** Other owners, such as a Node, a Namespace or an operator's Deployment, only anchor an object's lifetime. */
export function wouldRecreate(owner: LiveObject, child: LiveObject): boolean {
  if (isKind(owner, KIND.gatewayClass, KIND.snapshotClass)) return false;
  if (isCustom(owner)) return true;
  if (isKind(owner, KIND.ingress, KIND.service)) return isCustom(child);
  return isKind(owner, ...(MAKERS[kindKey(child)] ?? []));
}

export interface Top {
  top: LiveObject;
  doubt?: Doubt;
}

/** The object whose deletion removes this one for good. The climb stops below what is off limits, and the object's servers. */
export function topOwnerOf(world: World, object: LiveObject, isOffLimits: (owner: LiveObject) => boolean): Top {
  const controllers = controllerFinalizers(object)
    .flatMap((finalizer) => controllersOfFinalizer(world, object, finalizer))
    .filter(({ linked, right }) => linked || right === Right.subresource);
  const aboveControllers = withAncestors(
    world,
    controllers.map(({ workload }) => workload),
  );
  const path = new Set([object]);
  for (let top = object; ;) {
    const child = top;
    if (child.owners.some((ref) => world.byUid(ref.uid) === undefined && !isOwnerGone(world, child, ref))) {
      return { top, doubt: "unreadable-owner" };
    }
    const owners = livingOwners(world, child);
    const owner = owners.find(
      (one) => wouldRecreate(one, child) && !isOffLimits(one) && !aboveControllers.has(one) && !path.has(one),
    );
    if (owner === undefined) return { top };
    if (owners.length > 1) return { top, doubt: "several-owners" };
    if (sparesChildren(owner)) return { top, doubt: "orphaning-owner" };
    path.add((top = owner));
  }
}
