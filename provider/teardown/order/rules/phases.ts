import { bodyOf, isKind } from "../../../objects/bodies";
import { cached } from "../../../objects/collections";
import { isCustom, KIND } from "../../../objects/kinds";
import type { LiveObject } from "../../../objects/object";
import type { World } from "../../../objects/world";
import { backendsOf, findService } from "../../../relations/admission/webhooks";
import { cloudIdOf } from "../../../relations/cloud-ids";
import { crdOf } from "../../../relations/containment";
import { workloadsNeededBy } from "../../../relations/controllers/controller";
import { relatedWorkloadsOf } from "../../../relations/controllers/related-workloads";
import { controllerFinalizers } from "../../../relations/finalizers";
import { isLoadBalancer } from "../../../relations/network/load-balancers";
import { publishersOf } from "../../../relations/network/publishers";
import { needsNodes } from "../../../relations/node-needs";
import { isAutoscaled, mayWaitForNodes, nodeOfMachine, nodesGoingWith } from "../../../relations/nodes";
import { isReclaimedKind } from "../../../relations/storage/reclaim";
import { WORKLOAD_KINDS } from "../../../relations/workloads";
import type { Phase } from "../../select/exceptions";
import { liveMembers, type DeletionGroup } from "../../select/selected-object";
import { Strength, type Relation } from "../relation";

/**
 * Each phase waits for those before it, unless firmer evidence asks for another order. A cloud takes long to delete a
 * load balancer or a database, so no phase waits for one whose controllers need nothing that goes.
 */
export function phaseOrder(world: World, phases: readonly Phase[], groups: readonly DeletionGroup[]): Relation[] {
  if (phases.length === 0) return [];
  const apart = apartFromNodes(world, groups);
  return phases.slice(1).map(({ roots, evidence }, index) => {
    const earlier = phases.slice(0, index + 1).flatMap((phase) => phase.roots);
    // A load balancer may use a Secret or a ConfigMap, such as for its certificate.
    const mayBeUsed = roots.some((root) => isKind(root, KIND.secret, KIND.configMap));
    const users = mayBeUsed ? earlier : earlier.filter((root) => !apart.has(root));
    return { users, needed: roots, evidence, strength: Strength.reference };
  });
}

/**
 * The load balancers, their controllers' records of them, and the other cloud resources that can go while the plan's
 * nodes do. The finalizer of an object that shows no cloud's id may call any pod, so the nodes wait for it.
 */
function apartFromNodes(world: World, groups: readonly DeletionGroup[]): Set<LiveObject> {
  const objectsOf = (group: DeletionGroup): LiveObject[] => liveMembers(group).map(({ object }) => object);
  const going = new Set(groups.flatMap(objectsOf));
  const nodes = nodesGoingWith(world, going);
  const verdicts = new Map<LiveObject, boolean>();
  const isSafe = (controller: LiveObject): boolean =>
    cached(
      verdicts,
      controller,
      () =>
        ![controller, ...relatedWorkloadsOf(world, controller)].some(
          (one) => isKind(one, ...WORKLOAD_KINDS) && going.has(one),
        ) && !needsNodes(world, controller, nodes),
    );
  const controllersOf = (object: LiveObject): LiveObject[] => [
    ...controllerFinalizers(object).flatMap((one) =>
      workloadsNeededBy(world, object, one).map(({ workload }) => workload),
    ),
    ...publishersOf(world, object),
  ];
  const isForNodes = (object: LiveObject): boolean =>
    isAutoscaled(world, object) || nodeOfMachine(world, object) !== undefined || mayWaitForNodes(world, object);
  // An object is unreadable without its conversion webhook, which may run elsewhere than its controller.
  const needsOnlyControllers = (object: LiveObject): boolean => {
    const conversion = bodyOf(crdOf(world, object), KIND.crd).spec?.conversion?.webhook?.clientConfig?.service;
    const service = findService(world, conversion);
    return (
      cloudIdOf(object) !== undefined &&
      controllerFinalizers(object).every((one) => workloadsNeededBy(world, object, one).length > 0) &&
      (service === undefined || backendsOf(world, service).every(isSafe))
    );
  };
  const apart = groups.filter((group) => {
    const { object, role } = group.root;
    const isRecord = role === "reclaimed" && isCustom(object) && !isReclaimedKind(object);
    const isInCloud =
      group.members.length === 1 && role === "dependent" && !isForNodes(object) && needsOnlyControllers(object);
    const takesLong = (isLoadBalancer(object) || isRecord || isInCloud) && controllerFinalizers(object).length > 0;
    return takesLong && objectsOf(group).every((one) => controllersOf(one).every(isSafe));
  });
  return new Set(apart.map(({ root }) => root.object));
}
