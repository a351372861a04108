import type { Target } from "../../contract/request";
import { isKind } from "../../objects/bodies";
import { distinct, reach } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import type { LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { crdOf } from "../../relations/containment";
import { csiPlugins } from "../../relations/storage/csi-plugins";
import { controllerOf } from "../../relations/controllers/controller";
import { controllerFinalizers } from "../../relations/finalizers";
import { installOf } from "../../relations/controllers/install";
import { withAncestors } from "../../relations/owners";
import { WORKLOAD_KINDS } from "../../relations/workloads";
import { dependentsOf, servedBy, type Specs } from "./finders/index";
import { wouldRecreate } from "./top-owner";

/** The controllers whose users a guard deletes. They outlive the teardown. */
export interface Guarded {
  /** What the install serves, if the guard was given one. */
  inferred?: Specs;
  /** The objects that the guard was given. */
  install: ReadonlySet<LiveObject>;
  /** Its workloads, with their pods. */
  workloads: ReadonlySet<LiveObject>;
  /** All of that, and whatever owns it. */
  controllerAndOwners: ReadonlySet<LiveObject>;
}

/** `others` must outlive the teardown as the controllers do. */
export function guardedBy(world: World, target: Target, others: readonly LiveObject[] = []): Guarded {
  const install = new Set(distinct(target.install?.map((ref) => world.at(ref)) ?? []));
  const inferred = target.install && servedBy(world, installOf(world, install, { leaving: false }));
  const drivers = [...(target.served?.drivers ?? []), ...(inferred?.drivers ?? [])];
  const plugins = (drivers.length === 0 ? [] : csiPlugins(world))
    .filter(({ driver = "" }) => drivers.includes(driver))
    .map(({ workload }) => workload);
  // An operator may run a driver for one of its own objects. That plugin goes with the object, after the driver's users.
  const isOperand = (plugin: LiveObject): boolean =>
    [...withAncestors(world, [plugin])].some(
      (owner) => !install.has(owner) && inferred?.crds.includes(crdOf(world, owner)?.name ?? ""),
    );
  const workloads = reach(
    [
      ...[...install].filter((object) => isKind(object, ...WORKLOAD_KINDS)),
      ...plugins.filter((one) => !isOperand(one)),
    ],
    (owner) => world.ownedBy(owner.uid).filter((one) => isKind(one, ...WORKLOAD_KINDS) && wouldRecreate(owner, one)),
  );
  return {
    inferred,
    install,
    workloads,
    controllerAndOwners: withAncestors(world, [...install, ...workloads, ...others]),
  };
}

/** Whatever proof or a sign ties to the controllers of a guard's target. */
export function usersOf(world: World, target: Target): LiveObject[] {
  const specs = distinct([target.served, guardedBy(world, target).inferred]);
  return distinct(dependentsOf(world, specs).map(({ object }) => object));
}

/** Whether this object of the install, which the controller serves, could not be deleted once the controller is gone. */
export function needsDraining(world: World, { install, workloads }: Guarded, object: LiveObject): boolean {
  if (workloads.has(object) || isKind(object, KIND.namespace, KIND.crd)) return false;
  return controllerFinalizers(object).some((finalizer) => {
    const linked = controllerOf(world, object, finalizer).candidates.filter((controller) => controller.linked);
    return linked.length === 0 || linked.some(({ workload }) => install.has(workload));
  });
}
