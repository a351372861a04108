import { isKind } from "../objects/bodies";
import { groupBy } from "../objects/collections";
import { KIND } from "../objects/kinds";
import { isTerminating, qualifiedName, type LiveObject } from "../objects/object";
import { perNamespace, perObject, type World } from "../objects/world";
import { containersOf, contentsOf } from "./containment";
import { deletedByController } from "./finalizer-deletes";
import { ORPHAN } from "./finalizers";
import { prunableBy, pruningObstacleOf } from "./gitops/gitops";
import { generatedFor } from "./network/load-balancers";
import { hasLetGo, isOwnerGone, isResolvable, sparesChildren } from "./owners";
import { claimsDestroyedWith } from "./storage/claim-templates";
import { isDestroyedWithClaim } from "./storage/reclaim";
import { backingOf } from "./storage/volumes";

/** One step of what a deletion takes along. */
interface Cascade {
  object: LiveObject;
  /**
   * - `owner`: the garbage collector deletes it, once its other owners are gone too.
   * - `container`: it is in the Namespace, or an instance of the CRD.
   * - `retention`: the StatefulSet's retention policy deletes the claim.
   * - `reclaim`: the driver deletes the volume or content after its claim or snapshot.
   * - `prune`: the GitOps parent deletes what it lists.
   * - `controller`: the object's controller is expected to delete it, although nothing in the API promises that.
   */
  by: "owner" | "container" | "retention" | "reclaim" | "prune" | "controller";
}

const TAKEN_BY: Record<Cascade["by"], (world: World, object: LiveObject) => readonly LiveObject[]> = {
  owner: (world, { uid, finalizers }) => (finalizers.includes(ORPHAN) ? [] : world.ownedBy(uid)),
  container: contentsOf,
  retention: claimsDestroyedWith,
  reclaim(world, object) {
    const backing = backingOf(world, object);
    return backing !== undefined && isDestroyedWithClaim(world, backing) ? [backing] : [];
  },
  prune: prunedWith,
  controller: deletedByController,
};

const ALL_WAYS = Object.keys(TAKEN_BY) as Cascade["by"][];

/** What is deleted next when this object is, in all of these ways or in some. Asking for fewer ways lets a scan read less. */
export function cascadeOf(world: World, object: LiveObject, ways: readonly Cascade["by"][] = ALL_WAYS): Cascade[] {
  return ways.flatMap((by) => TAKEN_BY[by](world, object).map((taken) => ({ object: taken, by })));
}

/** These objects and all that they take along in these ways, each with the one of them that it goes with. */
export function goneWith(
  world: World,
  deleted: ReadonlySet<LiveObject>,
  ways: readonly Cascade["by"][] = ALL_WAYS,
): Map<LiveObject, LiveObject> {
  const gone = new Map([...deleted].map((object) => [object, object]));
  const cascading = new Set<string>();
  for (const [object, root] of gone) {
    // Whoever sends the DELETE honours an annotation that spares the children, but the garbage collector does not.
    const isYetToBeSent = object === root && !isTerminating(object);
    if (!(isYetToBeSent ? sparesChildren(object) : object.finalizers.includes(ORPHAN))) cascading.add(object.uid);
    for (const { object: taken, by } of cascadeOf(world, object, ways)) {
      if (!gone.has(taken) && (by !== "owner" || losesAllOwners(world, taken, cascading))) gone.set(taken, root);
    }
  }
  return gone;
}

/** Whether the garbage collector deletes the child once the objects with these UIDs have gone. */
export function losesAllOwners(world: World, child: LiveObject, going: ReadonlySet<string>): boolean {
  return child.owners.every((owner) => going.has(owner.uid) || hasLetGo(world, child, owner));
}

/** What a GitOps parent deletes when it is deleted. */
export function prunedWith(world: World, parent: LiveObject): LiveObject[] {
  const prunable = prunableBy(world, parent);
  return prunable.length > 0 && pruningObstacleOf(world, parent) === undefined ? prunable : [];
}

const tokensByAccount = perNamespace((world, home) =>
  groupBy(world.allIn([home], KIND.secret), ({ namespace, annotations }) => {
    const account = annotations["kubernetes.io/service-account.name"];
    return account && `${namespace}/${account}`;
  }),
);

/** The token Secrets that Kubernetes deletes with this ServiceAccount. */
export function tokensOf(world: World, object: LiveObject): readonly LiveObject[] {
  return (
    (isKind(object, KIND.account) ? tokensByAccount(world, object.namespace).get(qualifiedName(object)) : undefined) ??
    []
  );
}

/** Whether it goes by itself: it, its namespace or its CRD is terminating, or all of its owners are going. */
export const isDeletionPending: (world: World, object: LiveObject) => boolean = perObject((world, object) =>
  isGoing(world, object, new Set()),
);

function isGoing(world: World, object: LiveObject, path: ReadonlySet<LiveObject>): boolean {
  if (isTerminating(object) || containersOf(world, object).some(isTerminating)) return true;
  const parent = generatedFor(object);
  if (parent !== undefined && world.at(parent)?.deletedAt !== undefined) return true;
  if (object.owners.length === 0 || path.has(object)) return false;
  return object.owners.every((ref) => {
    const owner = world.byUid(ref.uid);
    if (!isResolvable(world, object, ref)) return false;
    if (owner === undefined) return isOwnerGone(world, object, ref);
    return !owner.finalizers.includes(ORPHAN) && isGoing(world, owner, new Set([...path, object]));
  });
}
