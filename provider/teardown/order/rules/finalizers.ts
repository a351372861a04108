import { isKind } from "../../../objects/bodies";
import { groupBy } from "../../../objects/collections";
import { isCustom, KIND } from "../../../objects/kinds";
import { kindKey, nameOf, type LiveObject } from "../../../objects/object";
import type { World } from "../../../objects/world";
import { crdOf } from "../../../relations/containment";
import {
  controllerKey,
  controllersOfFinalizer,
  writersOf,
  type FinalizerController,
} from "../../../relations/finalizer-controllers";
import { controllerFinalizers, isCsiFinalizer } from "../../../relations/finalizers";
import { isLoadBalancer } from "../../../relations/load-balancers";
import { podDependenciesOf } from "../../../relations/pod-dependencies";
import { kindsReadBy, kindsWrittenBy, RBAC_KINDS, Right } from "../../../relations/rbac";
import { relatedWorkloadsOf } from "../../../relations/related-workloads";
import { workingConfigurationsOf } from "../../../relations/webhooks";
import { WORKLOAD_KINDS } from "../../../relations/workloads";
import { Strength, type Relation, type Scope } from "../relation";
import { lastNodeOf } from "./workloads";

const CREDENTIAL_KINDS = [KIND.account, KIND.secret, KIND.configMap, ...RBAC_KINDS];

/** Finalized objects go before the workload that serves the finalizer, and before all that it works with. */
export function* finalizedBeforeController(world: World, scope: Scope): Iterable<Relation> {
  const holds = scope.objects.flatMap((object) =>
    controllerFinalizers(object)
      .filter((finalizer) => !isCsiFinalizer(finalizer))
      .map((finalizer) => ({ object, finalizer })),
  );
  for (const group of groupBy(holds, ({ object, finalizer }) => controllerKey(object, finalizer)).values()) {
    const users = group.map(({ object }) => object);
    const [{ object, finalizer }] = group as [(typeof group)[number]];
    const controllers = controllersOfFinalizer(world, object, finalizer);
    for (const controller of [...controllers, ...runnersUp(world, object, controllers)]) {
      yield* beforeController(
        world,
        scope,
        users,
        controller,
        `finalizer ${finalizer}`,
        controllers.includes(controller),
      );
    }
    // So many workloads may update Kubernetes' own kinds that such a right alone finds no server.
    if (!controllers.some(({ right, linked }) => linked || (isCustom(object) && right > Right.wildcard))) {
      yield {
        users,
        needed: scope.of(...WORKLOAD_KINDS, ...CREDENTIAL_KINDS),
        evidence: `no server of finalizer ${finalizer} was found, so any workload or credential may be needed`,
        strength: Strength.guess,
      };
    }
  }
  yield* servedBeforeController(world, scope);
}

/**
 * Other writers that must not go yet. A link can mislead: whoever applies a manifest is recorded as the author of its
 * finalizers, and all the controllers of one project share a domain.
 */
function runnersUp(
  world: World,
  object: LiveObject,
  controllers: readonly FinalizerController[],
): FinalizerController[] {
  if (!isCustom(object) && controllers.some(({ linked, right }) => linked && right > Right.wildcard)) return [];
  return writersOf(world, object).filter(
    ({ workload }) => !controllers.some((controller) => controller.workload === workload),
  );
}

/** An object with no finalizer may get one at any moment, or have got one since it was read. */
function* servedBeforeController(world: World, scope: Scope): Iterable<Relation> {
  const served = scope.objects.filter(
    (object) => (isCustom(object) || isLoadBalancer(object)) && controllerFinalizers(object).length === 0,
  );
  for (const users of groupBy(served, (object) => `${kindKey(object)}/${object.namespace ?? ""}`).values()) {
    for (const controller of writersOf(world, users[0] as LiveObject)) {
      if (controller.right !== Right.subresource) continue;
      yield* beforeController(world, scope, users, controller, "it may get a finalizer", true);
    }
  }
}

function* beforeController(
  world: World,
  scope: Scope,
  users: LiveObject[],
  { workload, right, linked, evidence }: FinalizerController,
  need: string,
  likely: boolean,
): Iterable<Relation> {
  const sure = likely && (right > Right.wildcard || linked);
  const name = nameOf(workload);
  yield {
    users,
    needed: [workload],
    evidence: `${need}: ${name} ${sure ? "serves" : "may serve"} it, as ${evidence}`,
    strength: sure ? Strength.service : Strength.guess,
  };
  const strength = sure ? Strength.support : Strength.guess;
  const node = lastNodeOf(world, scope, workload);
  yield {
    users,
    needed: [...podDependenciesOf(world, workload), node],
    evidence: `${need}: ${name} cannot run without it`,
    strength,
  };
  yield { users: [workload], needed: [node], evidence: "it is still needed, and runs nowhere else", strength };
  const namespaces = [workload.namespace, users[0]?.namespace];
  const read = kindsReadBy(world, workload);
  const watched = [
    ...[...read, ...kindsWrittenBy(world, workload)].map((kind) => crdOf(world, kind)),
    ...scope.of(...read.map(kindKey)).filter((one) => controllerFinalizers(one).length === 0),
  ];
  const readable = users.some((user) => isKind(user, ...CREDENTIAL_KINDS))
    ? []
    : scope.of(KIND.secret, KIND.configMap).filter(({ namespace }) => namespaces.includes(namespace));
  yield {
    users,
    needed: [
      ...watched,
      ...readable,
      ...relatedWorkloadsOf(world, workload),
      ...workingConfigurationsOf(world, workload),
    ],
    evidence: `${need}: ${name} may use it while it cleans up`,
    strength: Strength.guess,
  };
}
