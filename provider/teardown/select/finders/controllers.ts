import { append, distinct } from "../../../objects/collections";
import { isCustom } from "../../../objects/kinds";
import { kindKey, nameOf, resourceName, type LiveObject } from "../../../objects/object";
import { perWorld, type World } from "../../../objects/world";
import { controllerOf, controllersOfGroup, possibleControllersOf } from "../../../relations/controllers/controller";
import { isMark, outlasts } from "../../../relations/controllers/marks";
import { grantsOf, kindsReadBy, kindsWrittenBy, mayServe } from "../../../relations/controllers/rbac";
import { isGatewayKind, isSharedKind } from "../../../relations/controllers/served";
import { successorOf } from "../../../relations/controllers/successors";
import { controllerFinalizers, isCsiFinalizer } from "../../../relations/finalizers";
import { classAgreesWith } from "../../../relations/network/classes";
import { volumesPossiblyProvisionedBy } from "../../../relations/controllers/provisioners";
import { claimOrSnapshotOf } from "../../../relations/storage/volumes";
import { topWorkloads } from "../../../relations/workloads";
import type { Dependent, DependentFinder } from "./finder";

export interface Controllers {
  /** The target's own workloads. */
  workloads: ReadonlySet<LiveObject>;
  leaving: boolean;
  /** Workloads that go only as dependents. The user's consent does not reach what these alone serve. */
  alsoGoing?: ReadonlySet<LiveObject>;
}

/** What these workloads serve, where no CRD, driver or class in the install says so. It is weighed object by object. */
export const controllers: DependentFinder<Controllers> = {
  inferFrom: (world, { workloads, leaving }) => ({
    workloads: new Set([...workloads].filter((workload) => grantsOf(world, workload).length > 0)),
    leaving,
  }),

  needs: (world, spec) => {
    const workloads = [...spec.workloads, ...(spec.alsoGoing ?? [])];
    return ({ group, kind }) => {
      const served = kind === undefined ? undefined : world.kindOf({ group, kind });
      // An aggregated API that is down often has its backend in the install, and must not keep that from going.
      return served !== undefined && workloads.some((workload) => mayServe(world, workload, served));
    };
  },

  *find(world, spec) {
    if (spec.workloads.size === 0 && !spec.alsoGoing?.size) return;
    const unmarked: LiveObject[] = [];
    const provenGroups = new Set<string>();
    for (const object of world.objects) {
      const finalizers = controllerFinalizers(object).filter((finalizer) => !isCsiFinalizer(finalizer));
      const found = distinct([
        ...finalizers.map((finalizer) => byFinalizer(world, spec, object, finalizer)),
        byStatus(world, spec, object),
      ]);
      if (found.some(({ weak }) => weak === undefined)) provenGroups.add(object.group);
      if (found.length === 0 && isCustom(object) && !isSharedKind(object)) unmarked.push(object);
      yield* found;
    }
    yield* byProvisioner(world, spec);
    // Without a finalizer nothing gets stuck, so only a guard, which is asked to drain a controller, looks further.
    if (!spec.leaving) yield* distinct(unmarked.map((object) => byGroup(world, spec, object, provenGroups)));
  },

  describe(world, { workloads }) {
    const kinds = world.kinds.filter(
      (kind) => isCustom(kind) && [...workloads].some((one) => mayServe(world, one, kind)),
    );
    return kinds.length > 0 ? [`those of ${kinds.map(resourceName).join(", ")} that show its writes`] : [];
  },
};

function isGoing({ workloads, alsoGoing }: Controllers, workload: LiveObject): boolean {
  return workloads.has(workload) || alsoGoing?.has(workload) === true;
}

/** Whether one of these is the target's own, and none of them stays. */
function isOursAlone(spec: Controllers, workloads: readonly LiveObject[]): boolean {
  return workloads.some((one) => spec.workloads.has(one)) && workloads.every((one) => isGoing(spec, one));
}

function byFinalizer(world: World, spec: Controllers, object: LiveObject, finalizer: string): Dependent | undefined {
  const goes = (workload: LiveObject): boolean => isGoing(spec, workload);
  const ours = possibleControllersOf(world, object, finalizer).find(({ workload }) => goes(workload))?.workload;
  if (ours === undefined) return undefined;
  const { grade, workloads } = controllerOf(world, object, finalizer);
  const isOnlyMarked = isMark(world, object, finalizer, ours, goes);
  const isProven =
    grade === "proof" && isOursAlone(spec, workloads) && (isOnlyMarked || classAgreesWith(world, object, finalizer));
  const reason = `has finalizer ${finalizer}, which ${nameOf(ours)} ${isProven ? "serves" : "seems to serve"}`;
  if (isProven && !isOnlyMarked) return { object, reason };
  const successor = successorOf(world, object, finalizer, goes);
  if (successor !== undefined) return { object, reason: `${reason}, as may ${successor}`, weak: "warn" };
  const isMarkedFor = (other: LiveObject): boolean => outlasts(world, ours, other);
  return { object, reason, weak: "refuse", isMarkedFor: isOnlyMarked ? isMarkedFor : undefined };
}

function byStatus(world: World, spec: Controllers, object: LiveObject): Dependent | undefined {
  if (object.statusManagers === undefined || !isCustom(object) || isGatewayKind(object)) return undefined;
  const { best, grade, workloads } = controllerOf(world, object);
  if (best === undefined || grade !== "proof" || !isOursAlone(spec, workloads)) return undefined;
  return { object, reason: `has its status written by ${nameOf(best.workload)}` };
}

/** A provisioner whose driver has no name that we can find would leave its disks behind, with no finalizer to show it. */
function* byProvisioner(world: World, spec: Controllers): Iterable<Dependent> {
  for (const workload of spec.workloads) {
    for (const volume of volumesPossiblyProvisionedBy(world, workload)) {
      const reason = `has a disk that ${nameOf(workload)} seems to have provisioned`;
      yield { object: claimOrSnapshotOf(world, volume) ?? volume, reason, weak: "refuse" };
    }
  }
}

/** The workloads that only read a kind of an API group in which they write others, by that kind. */
const readersByKind = perWorld((world) => {
  const readers = new Map<string, LiveObject[]>();
  for (const workload of topWorkloads(world))
    for (const kind of kindsReadBy(world, workload))
      if (kindsWrittenBy(world, workload).some(({ group }) => group === kind.group))
        append(readers, kindKey(kind), workload);
  return readers;
});

/** An object that no controller has written to. The second sign is that the workload serves others of its API group. */
function byGroup(world: World, spec: Controllers, object: LiveObject, proven: Set<string>): Dependent | undefined {
  const workloads = controllersOfGroup(world, object);
  if (workloads[0] === undefined || !isOursAlone(spec, workloads)) return undefined;
  const name = nameOf(workloads[0]);
  const isUnwritten = object.statusManagers === undefined && controllerFinalizers(object).length === 0;
  // Unrelated projects may share an API group, and the object may be a template that one of the others reads.
  const isOursToRead = (): boolean =>
    (readersByKind(world).get(kindKey(object)) ?? []).every((one) => isGoing(spec, one));
  return isUnwritten && proven.has(object.group) && isOursToRead()
    ? { object, reason: `is in API group ${object.group}, which ${name} serves` }
    : { object, reason: `is of a kind that ${name} may update`, weak: "warn" };
}
