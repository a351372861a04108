import { isKind } from "../../../objects/bodies";
import { append, groupBy } from "../../../objects/collections";
import { isCustom, KIND } from "../../../objects/kinds";
import { kindKey, nameOf, type LiveObject } from "../../../objects/object";
import type { World } from "../../../objects/world";
import { crdOf } from "../../../relations/containment";
import { Fit, fitOf } from "../../../relations/controllers/field-managers";
import {
  attributionOf,
  controllerKey,
  controllersOfFinalizer,
  writersOf,
  type FinalizerController,
} from "../../../relations/controllers/finalizer-controllers";
import { controllerFinalizers, isCsiFinalizer } from "../../../relations/finalizers";
import { isLoadBalancer } from "../../../relations/network/load-balancers";
import { podDependenciesOf } from "../../../relations/controllers/pod-dependencies";
import { kindsReadBy, kindsWrittenBy, RBAC_KINDS, Right } from "../../../relations/controllers/rbac";
import { relatedWorkloadsOf } from "../../../relations/controllers/related-workloads";
import { workingConfigurationsOf } from "../../../relations/admission/webhooks";
import { topWorkloads, WORKLOAD_KINDS } from "../../../relations/workloads";
import { Strength, type Relation, type Scope } from "../relation";
import { lastNodeOf } from "./workloads";

const CREDENTIAL_KINDS = [KIND.account, KIND.secret, KIND.configMap, ...RBAC_KINDS];

/** Objects of one kind that need a controller, and why. */
interface Clientele {
  users: LiveObject[];
  controller: FinalizerController;
  need: string;
  likely: boolean;
}

/** Finalized objects go before the workload that serves the finalizer, and before all that it works with. */
export function* finalizedBeforeController(world: World, scope: Scope): Iterable<Relation> {
  const holds = scope.objects.flatMap((object) =>
    controllerFinalizers(object)
      .filter((finalizer) => !isCsiFinalizer(finalizer))
      .map((finalizer) => ({ object, finalizer })),
  );
  // Like relations are gathered across namespaces. One for each would make the plan grow with the square of their number.
  const clienteles: Clientele[] = [];
  const made = new Map<LiveObject, LiveObject[]>();
  const unserved = new Map<string, LiveObject[]>();
  for (const group of groupBy(holds, ({ object, finalizer }) => controllerKey(object, finalizer)).values()) {
    const users = group.map(({ object }) => object);
    const [{ object, finalizer }] = group as [(typeof group)[number]];
    const controllers = controllersOfFinalizer(world, object, finalizer);
    for (const controller of [...controllers, ...runnersUp(world, object, controllers)]) {
      clienteles.push({ users, controller, need: `finalizer ${finalizer}`, likely: controllers.includes(controller) });
    }
    // So many workloads may update Kubernetes' own kinds that such a right alone does not identify the controller.
    const isFound = controllers.some(({ right, linked }) => linked || (isCustom(object) && right > Right.wildcard));
    for (const user of users) {
      if (controllers[0] !== undefined) append(made, controllers[0].workload, user);
      if (!isFound) append(unserved, finalizer, user);
    }
  }
  yield* beforeControllers(world, scope, clienteles);
  for (const [controller, users] of made) yield beforeMaker(world, scope, users, controller);
  for (const [finalizer, users] of unserved) {
    yield {
      users,
      needed: scope.of(...WORKLOAD_KINDS, ...CREDENTIAL_KINDS),
      evidence: `no controller of finalizer ${finalizer} was found, so any workload or credential may be needed`,
      strength: Strength.guess,
    };
  }
  yield* beforeControllers(world, scope, [...possibleClienteles(world, scope)]);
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

/**
 * An operator may mark a controller that it made with a label and no owner. It removes that controller when one of its
 * own objects goes, and nothing shows which one.
 */
function beforeMaker(world: World, scope: Scope, users: LiveObject[], controller: LiveObject): Relation {
  const madeBy = [controller.labels["app.kubernetes.io/managed-by"], ...controller.managers];
  const isMaker = (workload: LiveObject | undefined): boolean =>
    workload !== undefined &&
    workload !== controller &&
    madeBy.some((name, index) => {
      const isSign = index === 0 || workload.namespace === controller.namespace;
      return isSign && fitOf(world, workload, name) >= Fit.part;
    });
  const isServedByMaker = (object: LiveObject): boolean =>
    isCustom(object) && isMaker(attributionOf(world, object, controllerFinalizers(object)[0]).best?.workload);
  // Where the controller has an owner, another object that owns some of its users is only a client of it.
  const clients = new Set(controller.owners.length > 0 ? users.flatMap((user) => scope.deletedWith(user)) : []);
  const mayRemoveIt = (object: LiveObject): boolean => !clients.has(object) && isServedByMaker(object);
  return {
    users,
    needed: topWorkloads(world).some(isMaker) ? scope.objects.filter(mayRemoveIt) : [],
    evidence: `its controller ${nameOf(controller)} was made by an operator, and may go with that operator's object`,
    strength: Strength.reference,
  };
}

/** An object with no finalizer may get one at any moment, or have got one since it was read. */
function* possibleClienteles(world: World, scope: Scope): Iterable<Clientele> {
  const served = scope.objects.filter(
    (object) => (isCustom(object) || isLoadBalancer(object)) && controllerFinalizers(object).length === 0,
  );
  for (const users of groupBy(served, (object) => `${kindKey(object)}/${object.namespace ?? ""}`).values()) {
    for (const controller of writersOf(world, users[0] as LiveObject)) {
      if (controller.right !== Right.subresource) continue;
      yield { users, controller, need: "it may get a finalizer", likely: true };
    }
  }
}

function* beforeControllers(world: World, scope: Scope, clienteles: readonly Clientele[]): Iterable<Relation> {
  const settings = groupBy(scope.of(KIND.secret, KIND.configMap), ({ namespace }) => namespace);
  const keyOf = ({ users, controller: { workload, right, linked, evidence }, need, likely }: Clientele): string =>
    [kindKey(users[0] as LiveObject), workload.uid, right, linked, evidence, need, likely].join(" ");
  for (const like of groupBy(clienteles, keyOf).values()) {
    yield* beforeController(
      world,
      scope,
      { ...(like[0] as Clientele), users: like.flatMap(({ users }) => users) },
      settings,
    );
  }
}

/** `settings` are the Secrets and ConfigMaps of the teardown, by namespace. */
function* beforeController(
  world: World,
  scope: Scope,
  { users, controller: { workload, right, linked, evidence }, need, likely }: Clientele,
  settings: ReadonlyMap<string | undefined, LiveObject[]>,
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
  // Holding a node for a mere runner-up could deadlock with the node's own class, which waits for the node.
  const node = likely ? lastNodeOf(world, scope, workload) : undefined;
  yield {
    users,
    needed: [...podDependenciesOf(world, workload), node],
    evidence: `${need}: ${name} cannot run without it`,
    strength,
  };
  yield { users: [workload], needed: [node], evidence: "it is still needed, and runs nowhere else", strength };
  const read = kindsReadBy(world, workload);
  const watched = [
    ...[...read, ...kindsWrittenBy(world, workload)].map((kind) => crdOf(world, kind)),
    ...scope.of(...read.map(kindKey)).filter((one) => controllerFinalizers(one).length === 0),
  ];
  const readableIn = (namespace: string | undefined): LiveObject[] =>
    isKind(users[0] as LiveObject, ...CREDENTIAL_KINDS) ? [] : (settings.get(namespace) ?? []);
  const guess = (some: LiveObject[], needed: Relation["needed"]): Relation => ({
    users: some,
    needed,
    evidence: `${need}: ${name} may use it while it cleans up`,
    strength: Strength.guess,
  });
  const shared = [
    ...watched,
    ...readableIn(workload.namespace),
    ...relatedWorkloadsOf(world, workload),
    ...workingConfigurationsOf(world, workload),
  ];
  const local = groupBy(users, ({ namespace }) => namespace);
  yield guess(users, local.size === 1 ? [...shared, ...readableIn(users[0]?.namespace)] : shared);
  for (const [namespace, neighbours] of local.size > 1 ? local : []) yield guess(neighbours, readableIn(namespace));
}
