// Which of a stack's objects are a guard's controller, and which are its users. The warnings about a program's order use it.
import type { PlainRef } from "../../contract/removal";
import type { Target, TeardownRequest } from "../../contract/request";
import { distinct } from "../../objects/collections";
import { isCustom } from "../../objects/kinds";
import { resourceName, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { controllerOf } from "../../relations/controllers/controller";
import { installOf } from "../../relations/controllers/install";
import { hasNamedRight } from "../../relations/controllers/rbac";
import { matchesPattern, type Served } from "../../relations/controllers/served";
import { controllerFinalizers } from "../../relations/finalizers";
import { classesByKind } from "../../relations/network/load-balancers";
import { csiPlugins } from "../../relations/storage/csi-plugins";
import { topWorkloadsAmong } from "../../relations/workloads";
import { FINDERS } from "../select/finders/index";
import { guardedBy } from "../select/guarded";
import { plan } from "./plan";
import { liveObjectsAt } from "./removal";

/** Those of the objects that seem to be controllers of what the target names. It rests on signs, so it may only warn. */
export function controllersAmong(world: World, refs: readonly PlainRef[], target: Target): LiveObject[] {
  const { inferred, install } = guardedBy(world, target);
  const specs = distinct([target.served, inferred]);
  return topWorkloadsAmong(world, new Set(liveObjectsAt(world, refs))).filter(
    (workload) => install.has(workload) || specs.some((served) => seemsToServe(world, workload, served)),
  );
}

function seemsToServe(world: World, workload: LiveObject, served: Partial<Served>): boolean {
  const { drivers = [], groups = [], crds = [], finalizers = [], classes } = served;
  const runsDriver = (): boolean =>
    csiPlugins(world).some((plugin) => plugin.workload === workload && drivers.includes(plugin.driver ?? ""));
  const writesStatus = (): boolean =>
    world.kinds
      .filter(
        (kind) => isCustom(kind) && (matchesPattern(groups, kind.group) || matchesPattern(crds, resourceName(kind))),
      )
      .some(({ group, plural }) =>
        hasNamedRight(world, workload, { group, resource: `${plural}/status`, verbs: ["update", "patch"] }),
      );
  const removesFinalizer = (): boolean =>
    finalizers.length > 0 &&
    world.objects.some((object) =>
      controllerFinalizers(object)
        .filter((finalizer) => matchesPattern(finalizers, finalizer))
        .flatMap((finalizer) => controllerOf(world, object, finalizer).candidates)
        .some((controller) => controller.linked && controller.workload === workload),
    );
  const servesClass = (): boolean => {
    if (classes === undefined) return false;
    const own = FINDERS.classes.inferFrom(world, installOf(world, new Set([workload]), { leaving: false }));
    const asked = new Map(classesByKind(classes));
    return classesByKind(own).some(([key, names]) =>
      [names].flat().some((name) => asked.get(key) === "all" || asked.get(key)?.includes(name)),
    );
  };
  return runsDriver() || writesStatus() || removesFinalizer() || servesClass();
}

/** Those of the objects that the teardown would have to delete. */
export function usersAmong(world: World, refs: readonly PlainRef[], request: TeardownRequest): LiveObject[] {
  const members = plan(world, request).groups.flatMap((group) => (group.action === "wait" ? [] : group.members));
  const users = new Set(members.filter(({ role }) => role !== "target").map(({ object }) => object));
  const { install } = guardedBy(world, request.target);
  return liveObjectsAt(world, refs).filter((object) => users.has(object) && !install.has(object));
}
