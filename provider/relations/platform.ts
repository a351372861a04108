// What the platform that runs the cluster does, by the table in `profiles/platforms.ts`.
import { bodyOf, isKind } from "../objects/bodies";
import { distinct } from "../objects/collections";
import { KIND, parseKindKey } from "../objects/kinds";
import type { GroupKind, LiveObject } from "../objects/object";
import { perWorld, type World } from "../objects/world";
import { resourceGroupIn } from "../profiles/cloud-ids";
import { autoscalerSettingsIn, isServerOfGroup } from "../profiles/cluster-autoscaler";
import { PROFILES } from "../profiles/index";
import type { Platform } from "../profiles/platforms";
import { matchesPattern } from "./controllers/served";
import { finalizerRowOf, namesInProfiles } from "./facts";
import { isControlPlane } from "./nodes";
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

/** Whether a platform puts this very label or annotation on all its own objects. */
export function isPlatformsMark(key: string, value: string): boolean {
  return knownPlatforms().some(({ ownMarks }) => ownMarks?.includes(`${key}=${value}`));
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
  return platformsOf(world).find(
    ({ deletesWithCluster, deletesResourceGroup }) =>
      deletesWithCluster?.(object) || (deletesResourceGroup && isInNodesResourceGroup(world, object)),
  )?.name;
}

/** A machine's id names its group. Until a node has an id, one of its labels may. */
const resourceGroupsOfNodes = perWorld((world) => {
  const names = world
    .all(KIND.node)
    .flatMap((node) => resourceGroupIn(bodyOf(node, KIND.node).spec?.providerID) ?? Object.values(node.labels));
  return new Set(names.map((name) => name.toLowerCase()));
});

export function isInNodesResourceGroup(world: World, object: LiveObject): boolean {
  const backing = (isClaimOrSnapshot(object) ? backingOf(world, object) : undefined) ?? object;
  const group = resourceGroupIn(handleOf(backing), bodyOf(backing, KIND.volume).spec?.csi?.driver);
  return group !== undefined && (group === "" || resourceGroupsOfNodes(world).has(group.toLowerCase()));
}

/** The nodes whose servers cluster-autoscaler may have made one by one, because its cloud is not known to have groups. */
export function ungroupedNodesOf(world: World): { node: LiveObject; autoscaler: LiveObject }[] {
  return topWorkloads(world).flatMap((autoscaler) => {
    const { cloud, groups = [] } = autoscalerSettingsIn(settingsOf(autoscaler).join(" ")) ?? {};
    if (cloud === undefined || namesInProfiles("cloudsWithScalingGroups").includes(cloud)) return [];
    // An autoscaler that has its groups in a file may have made any worker.
    return world
      .all(KIND.node)
      .filter((node) =>
        groups.length > 0 ? groups.some((group) => isServerOfGroup(node.name, group)) : !isControlPlane(node),
      )
      .map((node) => ({ node, autoscaler }));
  });
}
