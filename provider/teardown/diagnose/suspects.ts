import { cached } from "../../objects/collections";
import { isCustom, KIND } from "../../objects/kinds";
import type { LiveObject } from "../../objects/object";
import { perWorld, type World } from "../../objects/world";
import {
  controllerKey,
  controllersOfFinalizer,
  linkTo,
  type FinalizerController,
} from "../../relations/finalizer-controllers";
import { grantOf, RBAC_KINDS, Right, rightIn, subjectsOf } from "../../relations/rbac";
import { topWorkloads, WORKLOAD_KINDS } from "../../relations/workloads";
import { canSee } from "./workload-trouble";

const known = perWorld(() => new Map<string, readonly FinalizerController[]>());

/**
 * The workloads that a message may name as the finalizer's controller, all of them equally likely. Ordering can afford
 * to include any workload that might be; blame cannot. One with `Right.none` has lost its rights.
 */
export function suspectsOf(world: World, object: LiveObject, finalizer: string): readonly FinalizerController[] {
  return cached(known(world), controllerKey(object, finalizer), () => {
    const controllers = controllersOfFinalizer(world, object, finalizer);
    const linked = controllers.filter((controller) => controller.linked);
    if (linked.length > 0) return linked;
    // Many workloads may update a built-in kind, and on a custom one a finalizer may be another controller's.
    const best = Math.max(Right.named, ...controllers.map(({ right }) => right));
    const entitled = isCustom(object) ? controllers.filter(({ right }) => right === best) : [];
    if (best === Right.subresource && entitled.length > 0) return entitled;
    const powerless = topWorkloads(world).flatMap((workload): FinalizerController[] => {
      const evidence = linkTo(world, workload, object, finalizer);
      return evidence === undefined ? [] : [{ workload, right: Right.none, linked: true, evidence }];
    });
    return powerless.length > 0 ? powerless : entitled;
  });
}

/** Whether all was read that could show a controller, so that finding none means something. */
export const seesControllers: (world: World) => boolean = perWorld((world) =>
  canSee(world, [...WORKLOAD_KINDS, ...RBAC_KINDS]),
);

export function hasLostRights(world: World, { right }: FinalizerController): boolean {
  return right === Right.none && canSee(world, RBAC_KINDS);
}

/** An account, as `namespace/name`, that may finalize the custom resource. With no suspect, nothing runs under it. */
export function abandonedAccount(world: World, object: LiveObject): string | undefined {
  const kind = world.kindOf(object);
  if (kind === undefined || !isCustom(object)) return undefined;
  return world
    .all(KIND.clusterRoleBinding, KIND.roleBinding)
    .filter(({ namespace }) => namespace === undefined || namespace === object.namespace)
    .filter((binding) => rightIn(grantOf(world, binding), kind) === Right.subresource)
    .flatMap(subjectsOf)
    .map((subject) => /^system:serviceaccount:(.+):(.+)$/.exec(subject)?.slice(1).join("/"))
    .find((account) => account !== undefined);
}
