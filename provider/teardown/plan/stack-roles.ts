// Which of a stack's objects are a guard's controller, and which are its users. The warnings about a program's order use it.
import type { PlainRef, Target, TeardownRequest } from "../../contract/request";
import { distinct } from "../../objects/collections";
import type { LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { controllerOf, controllersOfKind } from "../../relations/controllers/controller";
import { installOf } from "../../relations/controllers/install";
import { matchesPattern, type Served } from "../../relations/controllers/served";
import { controllerFinalizers } from "../../relations/finalizers";
import { classesByKind } from "../../relations/network/load-balancers";
import { topWorkloadsAmong } from "../../relations/workloads";
import { kindsInGroups, kindsOfCrds } from "../select/finders/custom-resources";
import { FINDERS } from "../select/finders/index";
import { guardedBy } from "../select/guarded";
import { liveObjectsAt } from "../select/own";
import { plan } from "./plan";

/** Those of the objects that seem to be controllers of what the target names. It rests on signs, so it may only warn. */
export function controllersAmong(world: World, refs: readonly PlainRef[], target: Target): LiveObject[] {
  const { inferred, workloads } = guardedBy(world, target);
  const specs = distinct([target.served, inferred]);
  const declared = topWorkloadsAmong(world, new Set(liveObjectsAt(world, refs)));
  const homes = distinct(declared.map(({ namespace }) => namespace));
  const controllers = new Set([...workloads, ...specs.flatMap((served) => controllersOf(world, served, homes))]);
  return declared.filter(
    (one) => controllers.has(one) || specs.some(({ classes }) => classes && servesClass(world, one, classes)),
  );
}

/** The controllers of these kinds and finalizers. A guard is made before its users, so a kind may have no object yet. */
function controllersOf(world: World, served: Partial<Served>, homes: readonly string[]): LiveObject[] {
  const { groups = [], crds = [], finalizers = [] } = served;
  const ofKinds = [...kindsInGroups(world, groups), ...kindsOfCrds(world, crds)].flatMap((kind) =>
    homes.flatMap((home) => controllersOfKind(world, kind, home)),
  );
  const ofFinalizers = (finalizers.length > 0 ? world.objects : []).flatMap((object) =>
    controllerFinalizers(object)
      .filter((finalizer) => matchesPattern(finalizers, finalizer))
      .map((finalizer) => controllerOf(world, object, finalizer)),
  );
  return [...ofKinds, ...ofFinalizers.flatMap(({ grade, workloads }) => (grade === "none" ? [] : workloads))];
}

function servesClass(world: World, workload: LiveObject, classes: Served["classes"]): boolean {
  const own = FINDERS.classes.inferFrom(world, installOf(world, new Set([workload]), { leaving: false }));
  const asked = new Map(classesByKind(classes));
  return classesByKind(own).some(([key, names]) =>
    [names].flat().some((name) => asked.get(key) === "all" || asked.get(key)?.includes(name)),
  );
}

/** Those of the objects that the teardown would have to delete. */
export function usersAmong(world: World, refs: readonly PlainRef[], request: TeardownRequest): LiveObject[] {
  const members = plan(world, request).groups.flatMap((group) => (group.action === "wait" ? [] : group.members));
  const users = new Set(members.filter(({ role }) => role !== "target").map(({ object }) => object));
  const { install } = guardedBy(world, request.target);
  return liveObjectsAt(world, refs).filter((object) => users.has(object) && !install.has(object));
}
