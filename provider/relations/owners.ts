import { distinct, reach } from "../objects/collections";
import type { LiveObject, OwnerRef } from "../objects/object";
import type { World } from "../objects/world";
import { ORPHAN } from "./finalizers";

const PROPAGATION_ANNOTATION = "pulumi.com/deletionPropagationPolicy";

/** The propagation that the object asks for, in lower case. */
export function askedPropagation(object: LiveObject): string | undefined {
  return object.annotations[PROPAGATION_ANNOTATION]?.trim().toLowerCase();
}

/** Whether its children are meant to survive it. */
export function sparesChildren(object: LiveObject): boolean {
  return object.finalizers.includes(ORPHAN) || askedPropagation(object) === "orphan";
}

export function livingOwners(world: World, object: LiveObject): LiveObject[] {
  const owners = distinct(object.owners.map((owner) => world.byUid(owner.uid)));
  // A reference into another namespace is void, and must not lead a deletion there.
  return owners.filter(({ namespace }) => namespace === undefined || namespace === object.namespace);
}

/** Whether live reads show that this owner no longer exists. */
export function isOwnerGone(world: World, child: LiveObject, owner: OwnerRef): boolean {
  if (world.byUid(owner.uid) !== undefined) return false;
  return world.listFailureAt({ ...owner, namespace: child.namespace }) === undefined;
}

/** The collector never acts on an owner that it cannot look up. */
export function isResolvable(world: World, child: LiveObject, owner: OwnerRef): boolean {
  const kind = world.kindOf(owner);
  return kind !== undefined && (child.namespace !== undefined || !kind.namespaced);
}

/** Whether this owner no longer keeps the child from the collector. */
export function hasLetGo(world: World, child: LiveObject, owner: OwnerRef): boolean {
  const isGoing = world.byUid(owner.uid)?.deletedAt !== undefined || isOwnerGone(world, child, owner);
  return isGoing && isResolvable(world, child, owner);
}

/** The one owner that would put the object back: its controller, or its only owner. */
function leadingOwner({ owners }: LiveObject): OwnerRef | undefined {
  return owners.find((owner) => owner.controller) ?? (owners.length === 1 ? owners[0] : undefined);
}

/** The object, then each leading owner above it, up to the last that `mayClimbTo` accepts. */
export function ownerChain(
  world: World,
  object: LiveObject,
  mayClimbTo: (owner: LiveObject) => boolean = () => true,
): LiveObject[] {
  return [
    ...reach([object], (child) => {
      const owner = world.byUid(leadingOwner(child)?.uid ?? "");
      return owner !== undefined && mayClimbTo(owner) ? [owner] : [];
    }),
  ];
}

export function withDescendants(world: World, objects: Iterable<LiveObject>): Set<LiveObject> {
  return reach(objects, (object) => world.ownedBy(object.uid));
}

export function withAncestors(world: World, objects: Iterable<LiveObject>): Set<LiveObject> {
  return reach(objects, (object) => livingOwners(world, object));
}
