import { isKind } from "../../objects/bodies";
import { isCustom, parseKindKey } from "../../objects/kinds";
import {
  kindKey,
  nameOf,
  refKey,
  resourceName,
  type ApiKind,
  type GroupKind,
  type LiveObject,
} from "../../objects/object";
import type { World } from "../../objects/world";
import { DRIVER_USER_KINDS, driversOf } from "../../relations/drivers";
import { controllersOfFinalizer } from "../../relations/finalizer-controllers";
import { controllerFinalizers, isCsiFinalizer } from "../../relations/finalizers";
import { classesByKind, classOf, generatedFor, loadBalancersOf } from "../../relations/load-balancers";
import { isOwnerGone } from "../../relations/owners";
import { Right } from "../../relations/rbac";
import { matchesPattern, type Served } from "../../relations/served";

export interface Dependent {
  object: LiveObject;
  /** Reads after the object's name. */
  reason: string;
  /** It is only in the way of its namespace, which is no reason to delete an owner outside that. */
  contained?: boolean;
  /** The evidence is too weak to delete on. It is waited for if it is going. Otherwise `hold` refuses, `warn` reports it. */
  weak?: "hold" | "warn" | "await";
}

export function servedKinds(world: World, { groups, crds }: Served): ApiKind[] {
  return world.kinds.filter(
    (kind) => isCustom(kind) && (matchesPattern(groups, kind.group) || matchesPattern(crds, resourceName(kind))),
  );
}

/** Everything that the duties select. `departed` names what they selected earlier and is gone. */
export function* dependentsOf(world: World, served: Served, departed: ReadonlySet<string>): Iterable<Dependent> {
  if (served.drivers.length > 0) {
    for (const object of world.all(...DRIVER_USER_KINDS)) {
      const driver = driversOf(world, object).find((name) => served.drivers.includes(name));
      if (driver !== undefined) yield { object, reason: `uses CSI driver ${driver}` };
    }
  }
  const kinds = servedKinds(world, served);
  for (const kind of kinds) {
    const namespaces = served.servedOnlyIn[resourceName(kind)];
    for (const object of world.all(kindKey(kind))) {
      if (namespaces?.includes(object.namespace ?? "") === false) continue;
      yield { object, reason: `is an instance of ${resourceName(kind)}` };
    }
  }
  if (served.finalizers.length > 0) {
    for (const object of world.objects) {
      const finalizer = controllerFinalizers(object).find((name) => matchesPattern(served.finalizers, name));
      if (finalizer !== undefined) yield { object, reason: `holds finalizer ${finalizer}` };
    }
  }
  const balancerKinds = classesByKind(served.classes).map(([key]) => key);
  if (balancerKinds.length > 0) yield* loadBalancerDependents(world, served, departed);
  yield* leftBehindBy(world, [...kinds, ...balancerKinds.map(parseKindKey)]);
}

function* loadBalancerDependents(
  world: World,
  { classes }: Served,
  departed: ReadonlySet<string>,
): Iterable<Dependent> {
  const balancers = loadBalancersOf(world, classes);
  for (const object of balancers) {
    const name = classOf(world, object);
    yield { object, reason: `has a load balancer${name === undefined ? "" : ` of class ${name}`}` };
  }
  const selected = new Set(balancers.map(refKey));
  const kinds = classesByKind(classes).map(([key]) => key);
  for (const object of world.objects) {
    const parent = generatedFor(object);
    if (parent === undefined) continue;
    const reason = `was generated for ${nameOf(parent)}`;
    if (selected.has(refKey(parent)) || departed.has(refKey(parent))) yield { object, reason };
    else if (isKind(parent, ...kinds) && world.at(parent) === undefined) {
      // Its parent's class is unknown by now.
      yield { object, reason, weak: classes === "all" ? undefined : "await" };
    }
  }
}

/** Children of served objects that went before the teardown began. The collector has yet to take them. */
function* leftBehindBy(world: World, kinds: readonly GroupKind[]): Iterable<Dependent> {
  const keys = new Set(kinds.map(kindKey));
  if (keys.size === 0) return;
  for (const object of world.objects) {
    const owner = object.owners.find((one) => keys.has(kindKey(one)) && isOwnerGone(world, object, one));
    if (owner !== undefined) yield { object, reason: `belonged to ${owner.kind} ${owner.name}`, weak: "await" };
  }
}

/** The finalizer that a workload of the install is linked to, or, with `leaving`, may alone remove. */
export function heldBy(
  world: World,
  object: LiveObject,
  install: ReadonlySet<LiveObject>,
  { leaving }: { leaving: boolean },
): { finalizer: string; controller: LiveObject; alone: boolean } | undefined {
  for (const finalizer of controllerFinalizers(object)) {
    if (isCsiFinalizer(finalizer)) continue;
    const controllers = controllersOfFinalizer(world, object, finalizer);
    const linked = controllers.filter((controller) => controller.linked);
    const likely = linked.length > 0 || !leaving || !isCustom(object) ? linked : controllers;
    const ours = likely.find(
      ({ workload, right, linked }) => install.has(workload) && (linked || right > Right.wildcard),
    );
    if (ours === undefined) continue;
    return { finalizer, controller: ours.workload, alone: likely.every(({ workload }) => install.has(workload)) };
  }
  return undefined;
}

/** Objects that no duty selects, but whose finalizer the install seems to serve. */
export function* suspectsOf(
  world: World,
  install: ReadonlySet<LiveObject>,
  options: { leaving: boolean },
): Iterable<Dependent> {
  for (const object of world.objects) {
    const held = object.finalizers.length === 0 ? undefined : heldBy(world, object, install, options);
    if (held === undefined) continue;
    const reason = `holds finalizer ${held.finalizer}, which ${nameOf(held.controller)} seems to serve`;
    yield { object, reason, weak: !held.alone ? "await" : options.leaving ? "hold" : "warn" };
  }
}
