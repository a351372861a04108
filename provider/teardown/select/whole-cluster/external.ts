// A finalizer is all that shows that an object may stand for something outside the cluster, such as a database.
import { isKind } from "../../../objects/bodies";
import { append } from "../../../objects/collections";
import { KIND } from "../../../objects/kinds";
import type { LiveObject } from "../../../objects/object";
import { perObject, perWorld, type World } from "../../../objects/world";
import { csiPlugins } from "../../../relations/storage/csi-plugins";
import { holdsNothingOutside, isKnownNodeClass } from "../../../relations/facts";
import { controllerFinalizers } from "../../../relations/finalizers";
import { GITOPS_KINDS } from "../../../relations/gitops/gitops";
import { generatedFor, isLoadBalancer } from "../../../relations/network/load-balancers";
import { finalizersOf, isAutoscaled } from "../../../relations/nodes";
import { livingOwners, withAncestors, withDescendants } from "../../../relations/owners";
import { podDependenciesOf } from "../../../relations/controllers/pod-dependencies";
import { RBAC_KINDS } from "../../../relations/controllers/rbac";
import { isReclaimedKind } from "../../../relations/storage/reclaim";
import { isClaimOrSnapshot } from "../../../relations/storage/volumes";
import { backendsOf, servicesCalledFor, WEBHOOK_KINDS } from "../../../relations/admission/webhooks";

/** Controllers put finalizers on these to protect or to track them. The cluster cannot work without them. */
const INFRASTRUCTURE_KINDS = [
  ...[KIND.namespace, KIND.node, KIND.crd, KIND.apiService, KIND.account, ...RBAC_KINDS, ...WEBHOOK_KINDS],
  ...[KIND.storageClass, KIND.snapshotClass, KIND.ingressClass, KIND.gatewayClass, KIND.csiDriver],
];

/** The finalizer by which the `external` policy decides about the object, if it does. */
export const externalFinalizerOf: (world: World, object: LiveObject) => string | undefined = perObject(
  (world, object) => {
    const finalizer = controllerFinalizers(object).find((one) => !holdsNothingOutside(world, object, one));
    if (finalizer === undefined || isKind(object, ...INFRASTRUCTURE_KINDS, ...GITOPS_KINDS)) return undefined;
    const hasOwnPolicy = [...withAncestors(world, [object])].some(
      (one) => isLoadBalancer(one) || isKind(one, KIND.node) || isAutoscaled(world, one),
    );
    const isStorage = isClaimOrSnapshot(object) || isReclaimedKind(object);
    const parent = generatedFor(object);
    const isGenerated = parent !== undefined && world.at(parent) !== undefined;
    return hasOwnPolicy || isStorage || isGenerated || isKnownNodeClass(world, object) ? undefined : finalizer;
  },
);

/** For each workload that others depend on, those others. */
const usersByController = perWorld((world) => {
  const users = new Map<LiveObject, LiveObject[]>();
  for (const object of world.objects) {
    const backends = isKind(object, ...WEBHOOK_KINDS, KIND.apiService)
      ? servicesCalledFor(world, object).flatMap((service) => backendsOf(world, service))
      : [];
    for (const workload of [...finalizersOf(world, object), ...backends]) append(users, workload, object);
  }
  return users;
});

const neededByControllers = perWorld((world) => {
  const controllers = [...usersByController(world).keys(), ...csiPlugins(world).map(({ workload }) => workload)];
  return new Set(controllers.flatMap((workload) => podDependenciesOf(world, workload)));
});

/** A controller, an API or a node agent that deleting the object would take away from the rest of the cluster. */
export const controllerPartIn: (world: World, object: LiveObject) => LiveObject | undefined = perObject(
  (world, object) => {
    if (neededByControllers(world).has(object)) return object;
    const tree = withDescendants(world, [object]);
    return [...tree].find(
      (one) =>
        isKind(one, KIND.daemonSet, KIND.crd, ...GITOPS_KINDS) ||
        csiPlugins(world).some(({ workload }) => workload === one) ||
        usersByController(world)
          .get(one)
          ?.some((user) => !tree.has(user)),
    );
  },
);

/** The owners that may be deleted to remove the object for good. In a cluster that is going, that is all but controllers. */
export function dispensableOwnersOf(world: World, object: LiveObject): LiveObject[] {
  return [...withAncestors(world, livingOwners(world, object))].filter(
    (owner) => controllerPartIn(world, owner) === undefined,
  );
}
