// Some CSI drivers run each sidecar in a workload of its own. One of those is then no substitute for another.
import { isKind } from "../../objects/bodies";
import { KIND } from "../../objects/kinds";
import type { LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { runsSidecar, type Plugin, type Sidecar } from "./csi-plugins";
import { isDestroyedWithClaim } from "./reclaim";
import { attachmentsOf, backingOf } from "./volumes";

function sidecarsNeededBy(world: World, object: LiveObject): Sidecar[] {
  if (isKind(object, KIND.snapshot, KIND.snapshotContent)) return ["snapshotter"];
  if (isKind(object, KIND.attachment)) return ["attacher"];
  const volume = isKind(object, KIND.volume) ? object : backingOf(world, object);
  if (volume === undefined) return ["provisioner"];
  const sidecars: Sidecar[] = isDestroyedWithClaim(world, volume) ? ["provisioner"] : [];
  // The attacher's finalizer stays on a volume after its last detach.
  const isHeld = volume.finalizers.some((finalizer) => finalizer.startsWith("external-attacher/"));
  return isHeld || attachmentsOf(world, volume).length > 0 ? [...sidecars, "attacher"] : sidecars;
}

/** Those of a driver's controller plugins that the object needs in order to go. It needs one workload of each list. */
export function controllerPluginsFor(world: World, object: LiveObject, plugins: readonly Plugin[]): LiveObject[][] {
  const all = plugins.filter(({ role }) => role === "controller").map(({ workload }) => workload);
  const lists = sidecarsNeededBy(world, object)
    .map((sidecar) => all.filter((workload) => runsSidecar(workload, sidecar)))
    .filter((workloads) => workloads.length > 0);
  // Most drivers run all their sidecars in one workload, which is then a single need.
  const different = new Map(lists.map((workloads) => [workloads.map(({ uid }) => uid).join(), workloads]));
  return different.size > 0 ? [...different.values()] : [all];
}

/** Whether the others provision and attach in its place, if it does. Without those two, the driver is as good as gone. */
export function runVitalSidecarsOf(others: readonly LiveObject[], workload: LiveObject): boolean {
  return (["provisioner", "attacher"] as const)
    .filter((sidecar) => runsSidecar(workload, sidecar))
    .every((sidecar) => others.some((other) => runsSidecar(other, sidecar)));
}
