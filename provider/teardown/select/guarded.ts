import type { Target } from "../../contract/request";
import { isKind } from "../../objects/bodies";
import { distinct,reach } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import type { LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { csiPlugins } from "../../relations/csi-plugins";
import { serversOf } from "../../relations/finalizer-controllers";
import { controllerFinalizers } from "../../relations/finalizers";
import { dutiesOf } from "../../relations/install";
import { withAncestors } from "../../relations/owners";
import { NO_DUTIES,type Duties } from "../../relations/served";
import { WORKLOAD_KINDS } from "../../relations/workloads";
import { wouldRecreate } from "./top-owner";

/** The controller that a guard stands in front of. It outlives the teardown. */
export interface Guarded {
  duties: Duties;
  /** The objects that the guard was given. */
  install: ReadonlySet<LiveObject>;
  /** Its workloads, with their pods. */
  workloads: ReadonlySet<LiveObject>;
  /** All of that, and whatever owns it. */
  ceiling: ReadonlySet<LiveObject>;
}

export function guardedBy(world: World, target: Target): Guarded {
  const install = new Set(distinct(target.install?.map((ref) => world.at(ref)) ?? []));
  const duties = target.install ? dutiesOf(world, install, { leaving: false }) : { ...NO_DUTIES, ...target.duties };
  const plugins = duties.drivers.length === 0 ? [] : csiPlugins(world);
  const workloads = reach(
    [
      ...[...install].filter((object) => isKind(object, ...WORKLOAD_KINDS)),
      ...plugins.filter(({ driver = "" }) => duties.drivers.includes(driver)).map(({ workload }) => workload),
    ],
    (owner) => world.ownedBy(owner.uid).filter((one) => isKind(one, ...WORKLOAD_KINDS) && wouldRecreate(owner, one)),
  );
  return { duties, install, workloads, ceiling: withAncestors(world, [...install, ...workloads]) };
}

/** Whether this object of the install, which the controller serves, could not be deleted once the controller is gone. */
export function needsDraining(world: World, { install, workloads }: Guarded, object: LiveObject): boolean {
  if (workloads.has(object) || isKind(object, KIND.namespace, KIND.crd)) return false;
  return controllerFinalizers(object).some((finalizer) => {
    const linked = serversOf(world, object, finalizer).filter((server) => server.linked);
    return linked.length === 0 || linked.some(({ workload }) => install.has(workload));
  });
}
