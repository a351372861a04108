// A provisioner that predates CSI, has no sidecars, or does not say which driver it is, shows only by its rights and its writes.
import { KIND } from "../../objects/kinds";
import type { LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { csiPlugins, type Plugin } from "../storage/csi-plugins";
import { driversOf } from "../storage/drivers";
import { isDynamic } from "../storage/volumes";
import { goesBy } from "./field-managers";
import { hasNamedRight } from "./rbac";

export function mayDeleteVolumes(world: World, workload: LiveObject): boolean {
  return hasNamedRight(world, workload, { group: "", resource: "persistentvolumes", verbs: ["delete"] });
}

/** The volumes that no known driver would delete, and for which a field manager or CSI sidecars point at this workload. */
export function volumesPossiblyProvisionedBy(world: World, workload: LiveObject): LiveObject[] {
  if (!mayDeleteVolumes(world, workload)) return [];
  const plugins = csiPlugins(world);
  const own = plugins.find((plugin) => plugin.workload === workload && plugin.role === "controller");
  if (own?.driver !== undefined) return [];
  // A node plugin deletes no disk. One in another namespace is taken for that of a driver whose controller the cloud runs.
  const mayBeOwn = (plugin: Plugin): boolean =>
    own !== undefined && plugin.role === "node" && plugin.workload.namespace === workload.namespace;
  return world.all(KIND.volume).filter((volume) => {
    const [driver = ""] = driversOf(world, volume);
    if (!isDynamic(volume) || plugins.some((plugin) => plugin.driver === driver && !mayBeOwn(plugin))) return false;
    // Every CSI driver's sidecar writes under the same field manager, so that tells only a plain provisioner.
    return own === undefined ? goesBy(world, workload, volume.specManager) : !driver.includes("/");
  });
}
