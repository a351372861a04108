// What objects stand for outside the cluster, in the words that a cloud's console uses.
import type { Balancer, Disk, Effects, Kept, Losses, OutsideResource, PlanSummary } from "../../contract/events";
import type { Policy } from "../../contract/request";
import { distinct } from "../../objects/collections";
import { isCustom } from "../../objects/kinds";
import { toRef, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { cloudIdOf } from "../../relations/cloud-ids";
import { standsFor } from "../../relations/data";
import { isFinalizedCustom } from "../../relations/finalizers";
import { managingStackOf } from "../../relations/gitops/managers";
import { handleOf } from "../../relations/storage/drivers";
import { addressesOf, annotationThatKeepsBalancer, isLoadBalancer } from "../../relations/network/load-balancers";
import { isPlatformsOwn, platformThatDeletes } from "../../relations/platform";
import { isDestroyedWithClaim, leaksItsDisk } from "../../relations/storage/reclaim";
import { backingsNamedAfter } from "../../relations/storage/stores";
import { backingOf, claimOrSnapshotRefOf, isClaimOrSnapshot, isVolumeOrContent } from "../../relations/storage/volumes";
import { liveMembers, type Left } from "../select/selected-object";
import type { Plan } from "./plan";

/** What a plan deletes and what it leaves, as users are told of it. */
export function effectsOf({ world, groups, left }: Plan, { uidsInState }: Policy): Effects {
  const objects = groups.flatMap(liveMembers).map(({ object }) => object);
  return { ...effectsOfDeleting(world, objects, uidsInState), kept: left.map((each) => toKept(world, each)) };
}

export function effectsOfDeleting(
  world: World,
  objects: readonly LiveObject[],
  uidsInState?: Policy["uidsInState"],
): Omit<Effects, "kept"> {
  // A controller copies its object's labels to what it makes, so an object with an owner is not taken for a stack's.
  const managed = objects.flatMap((object) => {
    const manager = object.owners.length === 0 ? managingStackOf(world, object, uidsInState) : undefined;
    return manager === undefined ? [] : { object: toRef(object), manager };
  });
  return { ...lossesOf(world, objects), deleted: objects.map(toRef), managed };
}

/** What is lost when these objects go. `going` is all that goes with them. */
export function lossesOf(
  world: World,
  objects: readonly LiveObject[],
  going: ReadonlySet<LiveObject> = new Set(objects),
): Losses {
  return {
    disks: distinct(objects.map((object) => diskOf(world, object))),
    balancers: distinct(objects.map(balancerOf)),
    outside: distinct(objects.map((object) => outsideResourceOf(world, object, going))),
  };
}

/** A custom resource that is data, a database or another cluster, or that has a finalizer and shows a cloud's id. */
function outsideResourceOf(
  world: World,
  object: LiveObject,
  going: ReadonlySet<LiveObject>,
): OutsideResource | undefined {
  const isNamedElsewhere = isLoadBalancer(object) || isClaimOrSnapshot(object) || isVolumeOrContent(object);
  if (!isCustom(object) || isNamedElsewhere) return undefined;
  const what = standsFor(world, object);
  // A driver may keep an object of its own for each disk, and the disk must not be counted twice.
  const isListedDisk = (volume: LiveObject): boolean => going.has(volume) && diskOf(world, volume) !== undefined;
  if (what === "data" && backingsNamedAfter(world, object).some(isListedDisk)) return undefined;
  const id = isFinalizedCustom(object) ? cloudIdOf(object) : undefined;
  return (what ?? id) === undefined ? undefined : { object: toRef(object), standsFor: what, id };
}

/** The platform that deletes the cluster, and the objects of the plan whose cloud resources it deletes with it. */
export function platformOf({ world, groups, left, exceptions }: Plan): Pick<PlanSummary, "platform"> {
  if (exceptions.platforms.length === 0) return {};
  const objects = [...groups.flatMap(liveMembers), ...left].map(({ object }) => object);
  const deletedWithCluster = objects.filter((object) => platformThatDeletes(world, object)).map(toRef);
  return { platform: { name: exceptions.platforms.join(" and "), deletedWithCluster } };
}

/** The disk or snapshot that is destroyed when this object goes. */
export function diskOf(world: World, object: LiveObject): Disk | undefined {
  if (!isVolumeOrContent(object) || !isDestroyedWithClaim(world, object) || leaksItsDisk(world, object))
    return undefined;
  const claim = claimOrSnapshotRefOf(object);
  return { object: toRef(object), handle: handleOf(object), claim: claim && toRef(claim) };
}

export function balancerOf(object: LiveObject): Balancer | undefined {
  if (!isLoadBalancer(object) || annotationThatKeepsBalancer(object) !== undefined) return undefined;
  return { object: toRef(object), addresses: addressesOf(object) };
}

export function toKept(world: World, { object, reason, abandoned }: Left): Kept {
  const backing = isVolumeOrContent(object) ? object : backingOf(world, object);
  const handle = handleOf(backing) ?? (isPlatformsOwn(object) ? undefined : cloudIdOf(object));
  const addresses = balancerOf(object)?.addresses;
  return { object: toRef(object), reason, abandoned, ...(handle && { handle }), ...(addresses && { addresses }) };
}
