import { isKind } from "../objects/bodies";
import { groupBy } from "../objects/collections";
import { KIND } from "../objects/kinds";
import { isTerminating, qualifiedName, type LiveObject } from "../objects/object";
import { perNamespace, perObject, type World } from "../objects/world";
import { claimsDestroyedWith } from "./storage/claim-templates";
import { containersOf } from "./containment";
import { ORPHAN } from "./finalizers";
import { prunableBy, pruningObstacleOf } from "./gitops/gitops";
import { generatedFor } from "./network/load-balancers";
import { isOwnerGone, isResolvable } from "./owners";

/** What a GitOps parent deletes when it is deleted. */
export function prunedWith(world: World, parent: LiveObject): LiveObject[] {
  const prunable = prunableBy(world, parent);
  return prunable.length > 0 && pruningObstacleOf(world, parent) === undefined ? prunable : [];
}

/** What a controller deletes with the object, although no owner reference says so. */
export function takenByController(world: World, parent: LiveObject): LiveObject[] {
  return [...prunedWith(world, parent), ...claimsDestroyedWith(world, parent)];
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
