// The network plugins that give pods their addresses.
import { KIND } from "../../objects/kinds";
import type { LiveObject } from "../../objects/object";
import { perWorld, type World } from "../../objects/world";
import { hasNamedRight } from "../controllers/rbac";
import { podSpecOf } from "../workloads";

/** The container runtime finds network plugins in these folders, wherever a distribution roots them. */
const CNI_FOLDER = /\/cni\/(net\.d|bin)(\/|$)/;

export const networkPlugins: (world: World) => readonly LiveObject[] = perWorld((world) =>
  world
    .all(KIND.daemonSet)
    .filter((one) => (podSpecOf(one).volumes ?? []).some(({ hostPath }) => CNI_FOLDER.test(hostPath?.path ?? ""))),
);

/** A right to every API group says nothing about the object, so the plugin's role must name its group. */
export function isReadByNetworkPlugin(world: World, object: LiveObject): boolean {
  const rights = [world.kindOf(object)?.plural ?? "", "*"].map((resource) => ({
    group: object.group,
    resource,
    verbs: ["get", "list", "watch"],
  }));
  return networkPlugins(world).some((plugin) => rights.some((right) => hasNamedRight(world, plugin, right)));
}
