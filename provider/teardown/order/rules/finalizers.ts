import { isKind } from "../../../objects/bodies";
import { append, groupBy } from "../../../objects/collections";
import { isCustom, KIND } from "../../../objects/kinds";
import { kindKey, nameOf, type LiveObject } from "../../../objects/object";
import type { World } from "../../../objects/world";
import { cloudIdOf } from "../../../relations/cloud-ids";
import { crdOf } from "../../../relations/containment";
import { goesBy } from "../../../relations/controllers/field-managers";
import {
  controllerKey,
  controllerOf,
  workloadsNeededBy,
  type NeededWorkload,
} from "../../../relations/controllers/controller";
import { controllerFinalizers, isCsiFinalizer } from "../../../relations/finalizers";
import { isLoadBalancer } from "../../../relations/network/load-balancers";
import { podDependenciesOf } from "../../../relations/controllers/pod-dependencies";
import { kindsReadBy, kindsWrittenBy, RBAC_KINDS } from "../../../relations/controllers/rbac";
import { relatedWorkloadsOf } from "../../../relations/controllers/related-workloads";
import { workingConfigurationsOf } from "../../../relations/admission/webhooks";
import { leavesNothingOutside } from "../../../relations/facts";
import { isHosted } from "../../../relations/platform";
import { claimsOf } from "../../../relations/storage/volumes";
import { topWorkloads, WORKLOAD_KINDS } from "../../../relations/workloads";
import { Strength, type Relation, type Scope } from "../relation";
import { lastNodeOf } from "./workloads";

const CREDENTIAL_KINDS = [KIND.account, KIND.secret, KIND.configMap, ...RBAC_KINDS];

/** Objects of one kind that need a controller, and why. */
interface Users {
  users: LiveObject[];
  controller: NeededWorkload;
  need: string;
}

/** Finalized objects go before the workload that serves the finalizer, and before all that it works with. */
export function* finalizedBeforeController(world: World, scope: Scope): Iterable<Relation> {
  const finalized = scope.objects.flatMap((object) =>
    controllerFinalizers(object)
      .filter((finalizer) => !isCsiFinalizer(finalizer))
      .map((finalizer) => ({ object, finalizer })),
  );
  // Like relations are gathered across namespaces. One for each would make the plan grow with the square of their number.
  const served: Users[] = [];
  const made = new Map<LiveObject, LiveObject[]>();
  const unserved = new Map<string, LiveObject[]>();
  for (const group of groupBy(finalized, ({ object, finalizer }) => controllerKey(object, finalizer)).values()) {
    const users = group.map(({ object }) => object);
    const [{ object, finalizer }] = group as [(typeof group)[number]];
    const controllers = workloadsNeededBy(world, object, finalizer);
    for (const controller of controllers) served.push({ users, controller, need: `finalizer ${finalizer}` });
    const isFound = controllers.some(({ standsOut }) => standsOut);
    for (const user of users) {
      if (controllers[0]?.isLikely) append(made, controllers[0].workload, user);
      if (!isFound) append(unserved, finalizer, user);
    }
  }
  yield* beforeControllers(world, scope, served);
  for (const [controller, users] of made) yield beforeMaker(world, scope, users, controller);
  yield* beforeUnknownControllers(world, scope, unserved);
  yield* beforeControllers(world, scope, [...usersWithoutFinalizer(world, scope)]);
}

/** `unserved` has the objects whose controller was not found, by finalizer. */
function* beforeUnknownControllers(
  world: World,
  scope: Scope,
  unserved: ReadonlyMap<string, LiveObject[]>,
): Iterable<Relation> {
  if (unserved.size === 0) return;
  const all = scope.of(...WORKLOAD_KINDS, ...CREDENTIAL_KINDS);
  const withClaims = all.filter((one) => claimsOf(world, one).length > 0).map((one) => scope.deletedWith(one));
  const stateful = new Set([...new Set(withClaims)].flat());
  const stateless = all.filter((one) => !stateful.has(one));
  for (const [finalizer, users] of unserved) {
    const evidence = `no controller of finalizer ${finalizer} was found, so any workload or credential may be needed`;
    for (const [onlyCloud, some] of groupBy(users, (user) => needsOnlyCloud(world, user, finalizer)))
      yield { users: some, needed: onlyCloud ? stateless : all, evidence, strength: Strength.guess };
  }
}

/** Whether a controller that was not found has no disk and calls only a cloud, so that disks need not wait for it. */
function needsOnlyCloud(world: World, object: LiveObject, finalizer: string): boolean {
  // A platform also uninstalls Helm releases, whose hooks may call a database.
  if (isHosted(world, object, finalizer)) return !leavesNothingOutside(world, object, finalizer);
  // A controller in the cluster may keep its state on a disk, and only the roles show that there is no such controller.
  return cloudIdOf(object) !== undefined && world.canList(RBAC_KINDS);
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
      return isSign && goesBy(world, workload, name);
    });
  const isServedByMaker = (object: LiveObject): boolean =>
    isCustom(object) && isMaker(controllerOf(world, object, controllerFinalizers(object)[0]).best?.workload);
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
function* usersWithoutFinalizer(world: World, scope: Scope): Iterable<Users> {
  const unfinalized = scope.objects.filter(
    (object) => (isCustom(object) || isLoadBalancer(object)) && controllerFinalizers(object).length === 0,
  );
  for (const users of groupBy(unfinalized, (object) => `${kindKey(object)}/${object.namespace ?? ""}`).values()) {
    for (const controller of workloadsNeededBy(world, users[0] as LiveObject)) {
      yield { users, controller, need: "it may get a finalizer" };
    }
  }
}

function* beforeControllers(world: World, scope: Scope, served: readonly Users[]): Iterable<Relation> {
  const settings = groupBy(scope.of(KIND.secret, KIND.configMap), ({ namespace }) => namespace);
  const keyOf = ({ users, controller: { workload, evidence, isLikely, isSure }, need }: Users): string =>
    [kindKey(users[0] as LiveObject), workload.uid, evidence, need, isLikely, isSure].join(" ");
  for (const like of groupBy(served, keyOf).values()) {
    yield* beforeController(
      world,
      scope,
      { ...(like[0] as Users), users: like.flatMap(({ users }) => users) },
      settings,
    );
  }
}

/** `settings` are the Secrets and ConfigMaps of the teardown, by namespace. */
function* beforeController(
  world: World,
  scope: Scope,
  { users, controller: { workload, evidence, isLikely, isSure }, need }: Users,
  settings: ReadonlyMap<string | undefined, LiveObject[]>,
): Iterable<Relation> {
  const name = nameOf(workload);
  yield {
    users,
    needed: [workload],
    evidence: `${need}: ${name} ${isSure ? "serves" : "may serve"} it, as ${evidence}`,
    strength: isSure ? Strength.service : Strength.guess,
  };
  const strength = isSure ? Strength.support : Strength.guess;
  // Keeping a node for an unlikely controller could deadlock with the node's own class, which waits for the node.
  const node = isLikely ? lastNodeOf(world, scope, workload) : undefined;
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
