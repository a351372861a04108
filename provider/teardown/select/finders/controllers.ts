import { isKind } from "../../../objects/bodies";
import { distinct } from "../../../objects/collections";
import { isCustom, KIND } from "../../../objects/kinds";
import { kindKey, nameOf, resourceName, type ApiKind, type LiveObject } from "../../../objects/object";
import type { World } from "../../../objects/world";
import { reportsAddressOf } from "../../../relations/network/classes";
import { isBystanderFinalizer } from "../../../relations/facts";
import { Fit, fitOf, isDistinctive, writesUnderOwnName } from "../../../relations/controllers/field-managers";
import { domainOf, isForeign, isNamedAfter } from "../../../relations/controllers/domains";
import {
  attributionOf,
  writersOf,
  type Attribution,
  type FinalizerController,
} from "../../../relations/controllers/finalizer-controllers";
import { controllerFinalizers, isCsiFinalizer } from "../../../relations/finalizers";
import { isLoadBalancer, namedClassOf } from "../../../relations/network/load-balancers";
import {
  grantsOf,
  kindsReadBy,
  kindsWrittenBy,
  mayBeServedFromOutside,
  Right,
  rightIn,
} from "../../../relations/controllers/rbac";
import { isGatewayKind, isSharedKind } from "../../../relations/controllers/served";
import { topWorkloads, workloadBody } from "../../../relations/workloads";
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
    // Without a finalizer nothing gets stuck, so only a guard, which is asked to drain a controller, looks further.
    if (!spec.leaving) yield* distinct(unmarked.map((object) => byGroup(world, spec, object, provenGroups)));
  },

  describe(world, { workloads }) {
    const kinds = world.kinds.filter(
      (kind) => isCustom(kind) && [...workloads].some((one) => mayServe(world, one, kind)),
    );
    return kinds.length > 0 ? [`those of ${kinds.map(resourceName).join(", ")} that show its writes`] : [];
  },

  unmatched: () => [],
};

function mayServe(world: World, workload: LiveObject, kind: ApiKind): boolean {
  const right = Math.max(Right.none, ...grantsOf(world, workload).map((grant) => rightIn(grant, kind)));
  if (!isCustom(kind)) return right === Right.subresource && isKind(kind, KIND.service, KIND.ingress, KIND.node);
  return right > Right.wildcard || (right === Right.wildcard && isNamedAfter(workload, kind.group));
}

function isGoing({ workloads, alsoGoing }: Controllers, workload: LiveObject): boolean {
  return workloads.has(workload) || alsoGoing?.has(workload) === true;
}

/** Whether the controller is surely among the workloads, and no workload that stays could be it. */
function isOursAlone(spec: Controllers, contenders: readonly FinalizerController[]): boolean {
  return (
    contenders.some(({ workload }) => spec.workloads.has(workload)) &&
    contenders.every(({ workload }) => isGoing(spec, workload))
  );
}

function byFinalizer(world: World, spec: Controllers, object: LiveObject, finalizer: string): Dependent | undefined {
  const attribution = attributionOf(world, object, finalizer);
  const { contenders, equals, runnersUp } = attribution;
  const possible = contenders.length > 0 ? [...contenders, ...runnersUp] : lastResorts(world, object, finalizer);
  const ours = possible.find(({ workload }) => isGoing(spec, workload));
  if (ours === undefined) return undefined;
  const isMark = isOnlyMarked(world, spec, object, finalizer, ours.workload);
  const isProven =
    (attribution.isCorroborated || hasOtherSecondSign(world, object, finalizer, attribution)) &&
    isOursAlone(spec, contenders);
  const reason = `holds finalizer ${finalizer}, which ${nameOf(ours.workload)} ${isProven ? "serves" : "seems to serve"}`;
  if (isProven && !isMark && !needsClassAsProof(object, finalizer)) return { object, reason };

  // A less likely workload that stays is no reason to let the likeliest one go.
  const successor = (equals.includes(ours) ? equals : possible).find(
    ({ workload }) => !isGoing(spec, workload) && workloadBody(workload).spec?.replicas !== 0,
  );
  if (successor !== undefined)
    return { object, reason: `${reason}, as may ${nameOf(successor.workload)}`, weak: "warn" };
  if (!ours.linked && isCustom(object) && mayBeServedFromOutside(world, world.kindOf(object) as ApiKind))
    return { object, reason: `${reason}, as may a controller outside the cluster`, weak: "warn" };
  const isMarkedFor = (other: LiveObject): boolean => goesBefore(world, other, ours.workload);
  return { object, reason, weak: "hold", isMarkedFor: isMark ? isMarkedFor : undefined };
}

/** The workloads that could remove a finalizer to which nothing ties any of them. */
function lastResorts(world: World, object: LiveObject, finalizer: string): FinalizerController[] {
  const author = object.finalizerManagers[finalizer];
  const fits = ({ workload }: FinalizerController): boolean => fitOf(world, workload, author) > Fit.none;
  // A field manager such as `manager` identifies no program, but it rules out those that go by another name.
  const writers = writersOf(world, object).filter(({ workload }) => !writesUnderOwnName(world, workload));
  if (!isCustom(object)) {
    // A cloud's own controllers have no workload.
    if (/(^|\.)(kubernetes|k8s)\.io$/.test(domainOf(finalizer))) return [];
    return writers.filter((writer) => writer.right > Right.wildcard && fits(writer));
  }
  if (mayBeServedFromOutside(world, world.kindOf(object) as ApiKind)) return [];
  const fitting = writers.filter(fits);
  return fitting.length > 0 || isDistinctive(author) ? fitting : writers;
}

/** Where no field manager tells, a right that only one workload holds can agree with its name or with its API's domain. */
function hasOtherSecondSign(world: World, object: LiveObject, finalizer: string, { best }: Attribution): boolean {
  if (best === undefined) return false;
  if (isLoadBalancer(object)) return best.linked;
  if (best.right !== Right.group || mayBeServedFromOutside(world, world.kindOf(object) as ApiKind)) return false;
  const author = object.finalizerManagers[finalizer];
  const isSoleWriter = writersOf(world, object).every(
    ({ workload, right }) =>
      workload === best.workload || (right === Right.wildcard && !isNamedAfter(workload, object.group)),
  );
  const isLikeIt = isNamedAfter(best.workload, object.group) && !isDistinctive(author);
  return isSoleWriter && (isLikeIt || fitOf(world, best.workload, author) > Fit.none);
}

/** Many controllers share these kinds. A Service's class has no object, but is named under its controller's domain. */
function needsClassAsProof(object: LiveObject, finalizer: string): boolean {
  const name = namedClassOf(object);
  if (name === undefined) return isGatewayKind(object);
  return !isKind(object, KIND.service) || domainOf(name) !== domainOf(finalizer);
}

/** Controllers also put finalizers on other people's objects, such as a Secret or a Namespace that they work with. */
function isOnlyMarked(
  world: World,
  spec: Controllers,
  object: LiveObject,
  finalizer: string,
  ours: LiveObject,
): boolean {
  if (isBystanderFinalizer(world, finalizer) || isKind(object, KIND.gatewayClass)) return true;
  // Only the controller that makes a load balancer reports its address. A DNS publisher, say, does not.
  if (!isCustom(object)) return !isLoadBalancer(object) || !reportsAddressOf(world, ours, object);
  const { contenders } = attributionOf(world, object);
  const going = contenders.filter(({ workload }) => isGoing(spec, workload));
  if (!isForeign(object, finalizer)) return going.length === 0 && contenders.length > 0;
  return !going.some(({ linked, right }) => linked || (right >= Right.group && going.length === contenders.length));
}

/** Whether the ordering rules keep the workload running until that object is gone. */
function goesBefore(world: World, object: LiveObject, workload: LiveObject): boolean {
  const finalizers = controllerFinalizers(object);
  return (finalizers.length > 0 ? finalizers : [undefined]).some((finalizer) =>
    attributionOf(world, object, finalizer).contenders.some(
      (one) => one.workload === workload && (finalizer !== undefined || one.right === Right.subresource),
    ),
  );
}

function byStatus(world: World, spec: Controllers, object: LiveObject): Dependent | undefined {
  if (object.statusManagers === undefined || !isCustom(object) || isGatewayKind(object)) return undefined;
  const attribution = attributionOf(world, object);
  const { best, isCorroborated } = attribution;
  if (best === undefined || !isCorroborated || !isOursAlone(spec, attribution.contenders)) return undefined;
  return { object, reason: `has its status written by ${nameOf(best.workload)}` };
}

/** Unrelated projects may share an API group, and a controller only reads kinds such as its own templates. */
function isSettingOfAnother(world: World, spec: Controllers, object: LiveObject): boolean {
  return topWorkloads(world).some(
    (other) =>
      !isGoing(spec, other) &&
      kindsReadBy(world, other).some((kind) => kindKey(kind) === kindKey(object)) &&
      kindsWrittenBy(world, other).some(({ group }) => group === object.group),
  );
}

/** An object that no controller has written to. The second sign is that the workload serves others of its API group. */
function byGroup(world: World, spec: Controllers, object: LiveObject, proven: Set<string>): Dependent | undefined {
  const attribution = attributionOf(world, object);
  const { best } = attribution;
  // Every GitOps tool holds a wildcard too, which makes it no rival of a workload that is named after the project.
  const rivals = attribution.contenders.filter(
    ({ workload, right }) => right > Right.wildcard || isNamedAfter(workload, object.group),
  );
  if (best === undefined || !isOursAlone(spec, rivals)) return undefined;
  if (best.right < Right.group && !isNamedAfter(best.workload, object.group)) return undefined;
  const isUnwritten = object.statusManagers === undefined && controllerFinalizers(object).length === 0;
  return isUnwritten && proven.has(object.group) && !isSettingOfAnother(world, spec, object)
    ? { object, reason: `is in API group ${object.group}, which ${nameOf(best.workload)} serves` }
    : { object, reason: `is of a kind that ${nameOf(best.workload)} may update`, weak: "warn" };
}
