import type { Target } from "../../contract/request";
import { isKind } from "../../objects/bodies";
import { distinct, reach } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import type { LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { csiPlugins } from "../../relations/csi-plugins";
import { controllersOfFinalizer } from "../../relations/finalizer-controllers";
import { controllerFinalizers } from "../../relations/finalizers";
import { servedBy } from "../../relations/install";
import { withAncestors } from "../../relations/owners";
import { NOTHING_SERVED, type Served } from "../../relations/served";
import { WORKLOAD_KINDS } from "../../relations/workloads";
import { wouldRecreate } from "./top-owner";

/** The controller that a guard stands in front of. It outlives the teardown. */
export interface Guarded {
  served: Served;
  /** The objects that the guard was given. */
  install: ReadonlySet<LiveObject>;
  /** Its workloads, with their pods. */
  workloads: ReadonlySet<LiveObject>;
  /** All of that, and whatever owns it. */
  controllerAndOwners: ReadonlySet<LiveObject>;
}

export function guardedBy(world: World, target: Target): Guarded {
  const install = new Set(distinct(target.install?.map((ref) => world.at(ref)) ?? []));
  const served = target.install
    ? servedBy(world, install, { leaving: false })
    : { ...NOTHING_SERVED, ...target.served };
  const plugins = served.drivers.length === 0 ? [] : csiPlugins(world);
  const workloads = reach(
    [
      ...[...install].filter((object) => isKind(object, ...WORKLOAD_KINDS)),
      ...plugins.filter(({ driver = "" }) => served.drivers.includes(driver)).map(({ workload }) => workload),
    ],
    (owner) => world.ownedBy(owner.uid).filter((one) => isKind(one, ...WORKLOAD_KINDS) && wouldRecreate(owner, one)),
  );
  return { served, install, workloads, controllerAndOwners: withAncestors(world, [...install, ...workloads]) };
}

/** Whether this object of the install, which the controller serves, could not be deleted once the controller is gone. */
export function needsDraining(world: World, { install, workloads }: Guarded, object: LiveObject): boolean {
  if (workloads.has(object) || isKind(object, KIND.namespace, KIND.crd)) return false;
  return controllerFinalizers(object).some((finalizer) => {
    const linked = controllersOfFinalizer(world, object, finalizer).filter((controller) => controller.linked);
    return linked.length === 0 || linked.some(({ workload }) => install.has(workload));
  });
}
