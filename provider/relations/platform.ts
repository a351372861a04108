// What the platform that runs the cluster does, by the table in `profiles/platforms.ts`.
import { bodyOf, isKind } from "../objects/bodies";
import { distinct } from "../objects/collections";
import { KIND, parseKindKey } from "../objects/kinds";
import type { GroupKind, LiveObject } from "../objects/object";
import { perWorld, type World } from "../objects/world";
import { PROFILES } from "../profiles/index";
import type { Platform } from "../profiles/platforms";
import { matchesPattern } from "./controllers/served";
import { finalizerRowOf } from "./facts";
import { handleOf } from "./storage/drivers";
import { backingOf, isClaimOrSnapshot } from "./storage/volumes";
import { settingsOf, topWorkloads } from "./workloads";

/** Kubernetes' own add-on manager, which several platforms run, keeps the objects that have this label. */
const ADDON_MANAGER = "addonmanager.kubernetes.io/mode";

const knownPlatforms = (): Platform[] => distinct(PROFILES.map(({ platform }) => platform));

function hasMark(object: LiveObject, marks: readonly string[] = []): boolean {
  const providerID = bodyOf(object, KIND.node).spec?.providerID ?? "";
  return Object.entries({ ...object.labels, ...object.annotations, providerID }).some(
    ([key, value]) => matchesPattern(marks, key) || matchesPattern(marks, `${key}=${value}`),
  );
}

/** There can be several, such as k3s on Hetzner. */
export const platformsOf: (world: World) => readonly Platform[] = perWorld((world) =>
  knownPlatforms().filter(
    ({ kinds = [], nodeMarks }) =>
      kinds.some((key) => world.kindOf(parseKindKey(key))) ||
      world.all(KIND.node).some((node) => hasMark(node, nodeMarks)),
  ),
);

/** Whether the finalizer's controller usually runs outside this cluster, where no pod shows it. */
export function isHosted(world: World, kind: GroupKind, finalizer: string): boolean {
  if (finalizerRowOf(world, kind, finalizer)?.hosted) return true;
  // The finalizer is tested first, so that the nodes are read only if the answer depends on them.
  const hosts = ({ hostedFinalizers }: Platform): boolean => hostedFinalizers?.test(finalizer) ?? false;
  return knownPlatforms().some(hosts) && platformsOf(world).some(hosts);
}

/** Whether a platform marks the object as its own. Each mark names its platform, so the nodes need not show one. */
export function isPlatformsOwn(object: LiveObject): boolean {
  const claims = ({ ownMarks, markedKinds, ownGroups = [] }: Platform): boolean =>
    ownGroups.some((group) => `.${object.group}`.endsWith(`.${group}`)) ||
    (ownMarks !== undefined && (!markedKinds || isKind(object, ...markedKinds)) && hasMark(object, ownMarks));
  return ADDON_MANAGER in object.labels || knownPlatforms().some(claims);
}

/** Whether the Service itself asks the platform for backends, which then outlast every Ingress. */
export function hasStandaloneBackends(service: LiveObject): boolean {
  return knownPlatforms().some((platform) => platform.hasStandaloneBackends?.(service));
}

/** Whether an answer that looks like a missing right is a platform's protection of its own objects. */
export function isPlatformsDenial(message: string): boolean {
  return knownPlatforms().some(({ denial }) => denial !== undefined && message.includes(denial));
}

/** The name of the platform that deletes the object's balancer, disk or machine together with the cluster. */
export function platformThatDeletes(world: World, object: LiveObject): string | undefined {
  const subject = (isClaimOrSnapshot(object) ? backingOf(world, object) : undefined) ?? object;
  return platformsOf(world).find(({ deletesWithCluster }) =>
    deletesWithCluster?.(subject, handleOf(subject), oneNodeOfEachPool(world)),
  )?.name;
}

/** Nodes whose ids differ only in their last part say the same about the platform. */
const oneNodeOfEachPool = perWorld((world) => {
  const poolOf = (node: LiveObject): string =>
    bodyOf(node, KIND.node).spec?.providerID?.replace(/[^/]*$/, "") ?? node.name;
  return [...new Map(world.all(KIND.node).map((node) => [poolOf(node), node])).values()];
});

/** The nodes whose servers cluster-autoscaler made one by one. No scaling group holds them, and no object stands for them. */
export function ungroupedNodesOf(world: World): { node: LiveObject; autoscaler: LiveObject }[] {
  const clouds = distinct(knownPlatforms().map(({ ungroupedAutoscaler }) => ungroupedAutoscaler));
  return topWorkloads(world).flatMap((autoscaler) => {
    const command = settingsOf(autoscaler).join(" ");
    if (!clouds.includes(/--cloud-provider[= ](\S+)/.exec(command)?.[1] ?? "")) return [];
    // A group's name ends its flag, and each server is named after its group and a random number.
    const groups = [...command.matchAll(/--nodes[= ]\S*:([^\s:]+)/g)].map(([, name]) => name);
    return world
      .all(KIND.node)
      .filter(({ name }) => groups.includes(name.replace(/-[\da-f]+$/, "")))
      .map((node) => ({ node, autoscaler }));
  });
}
