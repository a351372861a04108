import { isKind } from "../../objects/bodies";
import { groupBy } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { isTerminating, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { controllerKey, workloadsNeededBy } from "../../relations/controllers/controller";
import { controllerFinalizers } from "../../relations/finalizers";
import { podDependenciesOf } from "../../relations/controllers/pod-dependencies";
import { grantsOf, RBAC_KINDS } from "../../relations/controllers/rbac";
import { WEBHOOK_KINDS } from "../../relations/admission/webhooks";
import { nodeOf, runningPodsOf, topWorkloads, WORKLOAD_KINDS } from "../../relations/workloads";
import { Strength } from "../order/relation";
import { liveMembers, type DeletionGroup } from "../select/selected-object";
import type { Plan } from "./plan";

/** A controller that loses one of these cannot finish its work, and nothing may put it back. */
const LIFELINE_KINDS = [KIND.account, ...RBAC_KINDS, KIND.crd, KIND.namespace, KIND.apiService, KIND.csiDriver];
/** A controller may use one of these in a way that the API does not show. */
const SUSPECT_KINDS = [...WORKLOAD_KINDS, KIND.secret, KIND.service, ...WEBHOOK_KINDS];

/**
 * The groups that wait only because of a guess or a precaution. They may go when nothing else moves, since a finalizer
 * may be waiting for them. A group with a possible controller, or with something that one needs, is never among them.
 */
export function groupsThatGiveWay(plan: Plan): DeletionGroup[] {
  const { world, groups, edges } = plan;
  const firmestWait = new Map<DeletionGroup, number>();
  for (const { after, strength } of edges) {
    for (const group of after) firmestWait.set(group, Math.max(strength, firmestWait.get(group) ?? -Infinity));
  }
  const looselyOrdered = groups.filter(
    (group) => group.action === "delete" && (firmestWait.get(group) ?? Infinity) <= Strength.guess,
  );
  // Finding every possible controller makes the scan read all of the cluster's pods.
  if (looselyOrdered.length === 0) return [];
  const controllers = controllersAtWork(plan);
  const needed = neededByControllers(world, controllers);
  const homes = new Set(controllers.map(({ namespace }) => namespace));
  const mayBeNeeded = (object: LiveObject): boolean =>
    isKind(object, ...SUSPECT_KINDS) || (isKind(object, KIND.configMap) && homes.has(object.namespace));
  return looselyOrdered.filter((group) =>
    liveMembers(group).every(
      ({ object }) =>
        !needed.has(object) &&
        !isKind(object, ...LIFELINE_KINDS) &&
        (firmestWait.get(group) !== Strength.guess || !mayBeNeeded(object)),
    ),
  );
}

/** The workloads that seem to serve a finalizer in the plan. */
function controllersAtWork({ world, groups }: Plan): LiveObject[] {
  const finalized = groups
    .flatMap(liveMembers)
    .flatMap(({ object }) => controllerFinalizers(object).map((finalizer) => ({ object, finalizer })));
  return [...groupBy(finalized, ({ object, finalizer }) => controllerKey(object, finalizer)).values()]
    .flatMap((like) => like.slice(0, 1))
    .flatMap(({ object, finalizer }) => workloadsNeededBy(world, object, finalizer).filter(({ isLikely }) => isLikely))
    .map(({ workload }) => workload);
}

/** Any workload with rights may be a controller. If rights cannot be read, any workload may. */
function neededByControllers(world: World, atWork: readonly LiveObject[]): Set<LiveObject | undefined> {
  const areRightsUnknown = !world.canList(RBAC_KINDS);
  const possible = topWorkloads(world).filter(
    (workload) => !isTerminating(workload) && (areRightsUnknown || grantsOf(world, workload).length > 0),
  );
  return new Set([
    ...[...atWork, ...possible].flatMap((workload) => [workload, ...podDependenciesOf(world, workload)]),
    ...atWork.flatMap((workload) => runningPodsOf(world, workload)).map((pod) => world.find(KIND.node, nodeOf(pod))),
  ]);
}
