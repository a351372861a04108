// What follows from plain DELETE requests, such as those that Pulumi's Kubernetes provider sends.
import type { PlainRef } from "../../contract/forecast";
import { isKind } from "../../objects/bodies";
import { distinct } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import type { LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { takenByController } from "../../relations/cascade";
import { contentsOf } from "../../relations/containment";
import { keepMarkerOf } from "../../relations/keep-markers";
import { livingOwners, sparesChildren } from "../../relations/owners";
import { isDestroyedWithClaim } from "../../relations/storage/reclaim";
import { attachmentsOf, backingOf, claimsOf, podsHolding } from "../../relations/storage/volumes";

/** A reference with a UID that the cluster does not have is to another cluster's object, or to one that is gone. */
export function liveObjectsAt(world: World, refs: readonly PlainRef[]): LiveObject[] {
  return distinct(
    refs.map((ref) => {
      const object = ref.uid === undefined ? world.at(ref) : world.byUid(ref.uid);
      return object && ref.isHelms && keepMarkerOf(object)?.key === "helm.sh/resource-policy" ? undefined : object;
    }),
  );
}

/** The objects, and what Kubernetes and the controllers then delete by themselves. */
export function goneWith(
  world: World,
  objects: readonly LiveObject[],
  { withContents }: { withContents: boolean },
): Set<LiveObject> {
  const gone = new Set(objects);
  const isGone = (object: LiveObject): boolean => gone.has(object);
  for (const object of gone) {
    const children = sparesChildren(object) ? [] : world.ownedBy(object.uid);
    const backing = backingOf(world, object);
    const mounted = isKind(object, KIND.pod) ? claimsOf(world, object) : [];
    const followers = [
      ...children.filter((child) => livingOwners(world, child).every(isGone)),
      ...takenByController(world, object),
      ...(withContents ? contentsOf(world, object) : []),
      ...(backing && isDestroyedWithClaim(world, backing) ? [backing] : []),
      ...mounted
        .flatMap((claim) => attachmentsOf(world, backingOf(world, claim)))
        .filter((attachment) => podsHolding(world, attachment).every(isGone)),
    ];
    for (const follower of followers) gone.add(follower);
  }
  return gone;
}
