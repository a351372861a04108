// What objects stand for outside the cluster, in the words that a cloud's console uses.
import type { Balancer, Disk, Kept } from "../../contract/events";
import { distinct } from "../../objects/collections";
import { toRef, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { handleOf } from "../../relations/storage/drivers";
import { isLoadBalancer } from "../../relations/network/load-balancers";
import { isDestroyedWithClaim, leaksItsDisk } from "../../relations/storage/reclaim";
import { backingOf, dataRefOf, isVolumeOrContent } from "../../relations/storage/volumes";
import type { Left } from "../select/selected-object";

/** A Service and an Ingress publish their addresses under `loadBalancer`, and a Gateway under `addresses`. */
interface AddressStatus {
  loadBalancer?: { ingress?: { ip?: string; hostname?: string }[] };
  addresses?: { value?: string }[];
}

/** The disk or snapshot that is destroyed when this object goes. */
export function diskOf(world: World, object: LiveObject): Disk | undefined {
  if (!isVolumeOrContent(object) || !isDestroyedWithClaim(world, object) || leaksItsDisk(world, object))
    return undefined;
  const claim = dataRefOf(object);
  return { object: toRef(object), handle: handleOf(object), claim: claim && toRef(claim) };
}

export function balancerOf(object: LiveObject): Balancer | undefined {
  if (!isLoadBalancer(object)) return undefined;
  const { loadBalancer, addresses } = (object.body as { status?: AddressStatus } | undefined)?.status ?? {};
  const published = [
    ...(loadBalancer?.ingress ?? []).map(({ hostname, ip }) => hostname ?? ip),
    ...(addresses ?? []).map(({ value }) => value),
  ];
  return { object: toRef(object), addresses: distinct(published) };
}

export function toKept(world: World, { object, reason, abandoned }: Left): Kept {
  const handle = handleOf(isVolumeOrContent(object) ? object : backingOf(world, object));
  const addresses = balancerOf(object)?.addresses;
  return { object: toRef(object), reason, abandoned, ...(handle && { handle }), ...(addresses && { addresses }) };
}
