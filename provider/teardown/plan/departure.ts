// What an update does to live objects when it deletes a controller, a CRD or a workload with plain DELETE requests.
import type { Casualty, Harm } from "../../contract/forecast";
import type { Target } from "../../contract/request";
import { isKind } from "../../objects/bodies";
import { distinct } from "../../objects/collections";
import { isCustom, KIND, parseKindKey } from "../../objects/kinds";
import { nameOf, resourceName, toRef, type ListFailure, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { isDeletionPending } from "../../relations/cascade";
import { contentsOf, definedKind, hidesInstances } from "../../relations/containment";
import { csiPlugins } from "../../relations/storage/csi-plugins";
import { driversOf } from "../../relations/storage/drivers";
import { Fit, fitOf } from "../../relations/controllers/field-managers";
import { controllerOf } from "../../relations/controllers/controller";
import { controllerFinalizers } from "../../relations/finalizers";
import { installOf } from "../../relations/controllers/install";
import { classesByKind, generatedFor, isLoadBalancer, namedClassOf } from "../../relations/network/load-balancers";
import { grantsOf, Right, rightIn } from "../../relations/controllers/rbac";
import { matchesPattern, type Served } from "../../relations/controllers/served";
import { backingOf, claimsOf, dataOf, isClaimOrSnapshot, workloadsUsing } from "../../relations/storage/volumes";
import { topWorkloads, workloadBody } from "../../relations/workloads";
import { dependentsOf, FINDERS, servedBy } from "../select/finders/index";
import { guardedBy, usersOf } from "../select/guarded";
import { unserved } from "../select/list-failures";
import { toKept } from "./outside";
import { goneWith } from "./plain-deletion";

export interface Change {
  /** What the update deletes with plain requests. */
  leaving: readonly LiveObject[];
  /** What the update's sets delete. They are meant to go, so they are no casualties. */
  alsoLeaving: readonly LiveObject[];
  /** What the guard still holds. */
  staying: readonly LiveObject[];
}

/** With `onlyUsers`, harm counts only where it is done to the users of the target. */
export function departureOf(
  world: World,
  target: Target,
  { leaving, alsoLeaving, staying }: Change,
  onlyUsers: boolean,
): Harm {
  const users = onlyUsers ? new Set(usersOf(world, target)) : undefined;
  const install = installOf(world, goneWith(world, leaving, { withContents: false }), { leaving: true });
  const deleted = goneWith(world, [...leaving, ...alsoLeaving], { withContents: false });
  // A controller that is still running deletes what it generated for an object that goes before it.
  const generated = world.objects.filter((object) => {
    const parent = generatedFor(object);
    return parent !== undefined && deleted.has(world.at(parent) as LiveObject);
  });
  const meant = goneWith(world, [...deleted, ...generated], { withContents: false });
  /** What the leaving controller made may be its own state, or the child of an object that goes too. */
  const isControllersOwn = (object: LiveObject): boolean =>
    isCustom(object) &&
    !isClaimOrSnapshot(object) &&
    object.owners.length === 0 &&
    [...install.workloads].some((workload) => fitOf(world, workload, object.specManager) > Fit.generic);
  const counted = new Set(meant);
  /** Each object is reported once, under the worst that happens to it. */
  const casualties = (found: readonly { object: LiveObject; reason: string }[]): Casualty[] =>
    found
      .filter(({ object }) => users?.has(object) ?? true)
      .filter(({ object }) => !isDeletionPending(world, object) && counted.size < counted.add(object).size)
      .map(({ object, reason }) => ({ object: toRef(object), reason }));

  const contents = leaving.flatMap((container) =>
    contentsOf(world, container)
      .filter((object) => isKind(container, KIND.crd) || isClaimOrSnapshot(object))
      .map((object) => ({ object, reason: `goes with ${nameOf(container)}` })),
  );
  const served = install.workloads.size === 0 ? [] : dependentsOf(world, [servedBy(world, install)]);
  // The guard's own arguments say that it stands before a controller, which is probably the last workload that it held.
  const wasLast = !onlyUsers && install.workloads.size > 0 && !topWorkloads(world).some((one) => staying.includes(one));
  const named = wasLast ? dependentsOf(world, [target.served ?? {}]) : [];
  const isWorthNaming = ({ object, weak }: (typeof served)[number]): boolean =>
    weak !== "await" && !isKind(object, KIND.attachment, KIND.pod) && dataOf(world, object) === undefined;

  const destroyed = casualties(contents.filter(({ object }) => !isControllersOwn(object)));
  const stranded = casualties(
    served.filter(
      (each) =>
        isWorthNaming(each) &&
        each.weak === undefined &&
        needsCleanUp(each.object) &&
        !isControllersOwn(each.object) &&
        !mayBeTakenOver(world, each.object, meant),
    ),
  );
  const suspected = casualties([...contents, ...[...served, ...named].filter(isWorthNaming)]);
  const gone = goneWith(world, [...leaving, ...alsoLeaving], { withContents: true });
  for (const container of leaving) {
    const listFailure = listFailureHidingContents(world, container);
    if (listFailure === undefined) continue;
    // Doubt about data is a refusal, but a role's lack of a right would refuse every such update.
    const grade = onlyUsers || listFailure.cause.type === "forbidden" ? suspected : destroyed;
    grade.push({ object: toRef(container), reason: `goes with contents that cannot be read: ${listFailure.reason}` });
  }
  return { destroyed, stranded, suspected, kept: dataLeftBy(world, install.objects, gone) };
}

function listFailureHidingContents(world: World, container: LiveObject): ListFailure | undefined {
  if (isKind(container, KIND.namespace)) return world.listFailureFor(parseKindKey(KIND.claim), container.name);
  if (!isKind(container, KIND.crd)) return undefined;
  const kind = definedKind(world, container.name);
  return hidesInstances(world, container) ? unserved(world, container) : kind && world.listFailureFor(kind);
}

/** Without its controller, such an object cannot be deleted, or leaves something behind outside the cluster. */
function needsCleanUp(object: LiveObject): boolean {
  const isData = isClaimOrSnapshot(object) || isKind(object, KIND.volume, KIND.snapshotContent);
  return isData || isLoadBalancer(object) || controllerFinalizers(object).length > 0;
}

/**
 * An object bears the marks of the controller that has served it so far, so a successor under another name shows only by
 * its rights. Where a class or a driver says who serves the object, the finders have looked for a successor already.
 */
function mayBeTakenOver(world: World, object: LiveObject, leaving: ReadonlySet<LiveObject>): boolean {
  const finalizers = controllerFinalizers(object);
  if (finalizers.length === 0 || namedClassOf(object) !== undefined || driversOf(world, object).length > 0)
    return false;
  return finalizers.every((finalizer) => {
    const all = controllerOf(world, object, finalizer).candidates;
    const needed = Math.max(
      Right.named,
      ...all.filter(({ workload }) => leaving.has(workload)).map(({ right }) => right),
    );
    return all.some(
      ({ workload, right, linked }) =>
        !leaving.has(workload) &&
        workloadBody(workload).spec?.replicas !== 0 &&
        (linked || (isCustom(object) && right >= needed)),
    );
  });
}

function dataLeftBy(world: World, leaving: ReadonlySet<LiveObject>, gone: ReadonlySet<LiveObject>): Harm["kept"] {
  const reasons = new Map<LiveObject, string>();
  for (const object of leaving) {
    const unused = claimsOf(world, object).filter((claim) =>
      workloadsUsing(world, claim).every((one) => gone.has(one)),
    );
    for (const left of [...unused, ...distinct([backingOf(world, object)])]) {
      if (!gone.has(left) && !reasons.has(left)) reasons.set(left, `it outlives ${nameOf(object)}`);
    }
  }
  return [...reasons].map(([object, reason]) => toKept(world, { object, reason, abandoned: false }));
}

/** Those of the workloads that seem to serve what the target names. It rests on signs, so it may only cause a warning. */
export function likelyControllersOf(world: World, target: Target, objects: readonly LiveObject[]): LiveObject[] {
  const { inferred, install } = guardedBy(world, target);
  const specs = distinct([target.served, inferred]);
  const workloads = topWorkloads(world).filter((workload) => objects.includes(workload));
  return workloads.filter(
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
      .some((kind) => grantsOf(world, workload).some((grant) => rightIn(grant, kind) === Right.subresource));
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
