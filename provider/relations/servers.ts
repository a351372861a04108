// What must answer while an object goes, although it removes none of the object's finalizers.
import { bodyOf, isKind } from "../objects/bodies";
import { distinct } from "../objects/collections";
import { KIND } from "../objects/kinds";
import type { LiveObject } from "../objects/object";
import type { World } from "../objects/world";
import { servicesCalledFor } from "./admission/webhooks";
import { crdOf } from "./containment";
import { controllerFinalizers } from "./finalizers";
import { servicesAddressedIn } from "./network/addresses";
import { publishersOf, syncOf } from "./network/publishers";
import { isDestroyedWithClaim } from "./storage/reclaim";
import { backingOf, claimsOf } from "./storage/volumes";
import { isFinished, nodeOf, podSpecOf, WORKLOAD_KINDS } from "./workloads";

export interface Server {
  /** A Service, or a workload that watches the object. */
  server: LiveObject;
  /** What it is to the object, such as "the server of its volume". */
  role: string;
  /** It is proof only where Kubernetes itself makes the call. */
  grade: "proof" | "sign";
  /** Whether the object's deletion hangs or leaks without it. The others are only worth keeping a little longer. */
  isNeeded: boolean;
}

export function serversOf(world: World, user: LiveObject): Server[] {
  return [...convertersOf(world, user), ...dnsPublishersOf(world, user), ...fileServersOf(world, user)];
}

/** A controller cannot read its objects, and so cannot finalize them, without their CRD's conversion webhook. */
function convertersOf(world: World, user: LiveObject): Server[] {
  const crd = isKind(user, KIND.crd) ? user : crdOf(world, user);
  return (crd ? servicesCalledFor(world, crd) : []).map((server) => ({
    server,
    role: "its conversion webhook",
    grade: "proof",
    isNeeded: controllerFinalizers(user).length > 0,
  }));
}

/** A publisher sets no finalizer, so it removes a record only if it still runs after the object has gone. */
function dnsPublishersOf(world: World, user: LiveObject): Server[] {
  return publishersOf(world, user).map((server) => ({
    server,
    role: "the publisher of its DNS records",
    grade: "sign",
    isNeeded: syncOf(server).keepsBecause === undefined,
  }));
}

/** An unmount hangs once the file server is gone, and so does the driver's deletion of the volume. */
function fileServersOf(world: World, user: LiveObject): Server[] {
  const isWorkload = isKind(user, ...WORKLOAD_KINDS);
  const claims = isWorkload ? claimsOf(world, user) : isKind(user, KIND.claim) ? [user] : [];
  const volumes = isKind(user, KIND.volume) ? [user] : distinct(claims.map((claim) => backingOf(world, claim)));
  const inline = isWorkload ? (podSpecOf(user).volumes ?? []) : [];
  const servers = [
    ...inline.flatMap((source) => servicesInSource(world, source, user.namespace)),
    ...volumes.flatMap((volume) => servicesInSource(world, bodyOf(volume, KIND.volume).spec ?? {})),
  ];
  return distinct(servers).map((server) => ({
    server,
    role: "the server of its volume",
    grade: "sign",
    isNeeded: isWorkload
      ? nodeOf(user) !== undefined && !isFinished(user)
      : volumes.some((volume) => isDestroyedWithClaim(world, volume)),
  }));
}

interface VolumeSource {
  nfs?: object;
  iscsi?: object;
  csi?: { volumeAttributes?: object };
}

/** The Services that a volume's source gives as its server, by name or by cluster IP. */
function servicesInSource(world: World, { nfs, iscsi, csi }: VolumeSource, namespace?: string): LiveObject[] {
  return [nfs, iscsi, csi?.volumeAttributes]
    .flatMap((settings): [string, unknown][] => Object.entries(settings ?? {}))
    .flatMap(([field, text]) =>
      typeof text === "string" ? servicesAddressedIn(world, text, { field, namespace }) : [],
    );
}
