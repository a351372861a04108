// Deletions that the plan can see will never finish. Each is refused before the first write.
import { kubectlOn } from "../../contract/verdict";
import { bodyOf, isKind } from "../../objects/bodies";
import { distinct, groupBy } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { isTerminating, nameOf, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { deadWebhooksOver } from "../../relations/admission/admission";
import { blockedEvictionsOn, type BlockedEviction } from "../../relations/admission/eviction";
import { isDeletionPending } from "../../relations/cascade";
import { controllerOf } from "../../relations/controllers/controller";
import { isBystanderFinalizer, isDataKind } from "../../relations/facts";
import { deletionProtectionsOf } from "../../relations/deletion-protection";
import { controllerFinalizers } from "../../relations/finalizers";
import { needsOf } from "../../relations/needs";
import { isAutoscaled } from "../../relations/nodes";
import { isDestroyedWithClaim } from "../../relations/storage/reclaim";
import { volumesPlacedIn } from "../../relations/storage/stores";
import { backingOf, claimOrSnapshotOf } from "../../relations/storage/volumes";
import { isFinished, nodeOf } from "../../relations/workloads";
import { areAllStopped } from "../../relations/running";
import { judgeDeadWebhook } from "../diagnose/admission";
import { judgeBeforeDeletion, releaseAdvice } from "../diagnose/controllers";
import { judgeEviction } from "../diagnose/node-drain";
import { isStorageFinalizer } from "../diagnose/storage";
import { deadApiServices, judgeApiService } from "../diagnose/unreadable";
import { troubleOf } from "../diagnose/workload-trouble";
import type { Context } from "./context";
import { isReleasedByPolicy } from "./deletion-scope";
import { consentFor, partsLostWith } from "./dependents";
import { pinnedClaims, prunesWhatIsNeeded, putBack, wouldNotPrune } from "./gitops-checks";
import { isOwn, type SelectedObject } from "./selected-object";
import type { SelectionBuilder } from "./selection-builder";
import type { RefusalReason } from "./wording";

/** `members` are the root and all that goes with it. */
export function* deadEndsOf(
  context: Context,
  root: SelectedObject,
  members: readonly SelectedObject[],
): Iterable<RefusalReason> {
  const { world, policy } = context;
  yield* putBack(context, root);
  yield* prunesWhatIsNeeded(context, members);
  yield* pinnedClaims(context, members);
  yield* takesPartAlong(context, root, members);
  for (const { object } of members.filter((member) => !isTerminating(member.object))) {
    yield* wouldNotPrune(context, object);
    yield* webhookDown(context, object);
    yield* driverStopped(world, object);
    if (isKind(object, KIND.namespace)) yield* blockedByApiService(context, object);
    if (isKind(object, KIND.node)) yield* evictionBlocked(context, object);
    const finalizers = controllerFinalizers(object).filter((finalizer) => !isReleasedByPolicy(policy, finalizer));
    if (finalizers.length > 0) yield* [...deletionProtection(world, object), ...storeInUse(context, object)];
    for (const finalizer of finalizers) {
      if (isKind(object, KIND.namespace)) yield* finalizedFromInside(world, object, finalizer);
      if (!isStorageFinalizer(finalizer)) yield* controllerStopped(context, object, finalizer);
    }
  }
}

/**
 * A dependent may run a CSI driver, or own the account that a GitOps parent prunes as. The consent to delete it does not
 * reach their users, which it would strand. They are not entered as dependents, since a dependent may be left in place.
 */
function* takesPartAlong(
  context: Context,
  root: SelectedObject,
  members: readonly SelectedObject[],
): Iterable<RefusalReason> {
  const { world, builder, exceptions } = context;
  // The finders select the users of the target's own drivers, and a GitOps parent has a check of its own.
  if (exceptions.coversAllUsers || isOwn(root) || members.some(({ prunedBy }) => prunedBy !== undefined)) return;
  const going = members.map(({ object }) => object);
  for (const { user, role, via } of partsLostWith(world, going)) {
    const isAccountedFor = builder.has(user) || builder.left.has(user.uid) || builder.ignored.has(user.uid);
    if (isAccountedFor || isDeletionPending(world, user)) continue;
    if (consentFor(context, user) === "keep") continue;
    const [does, wayOn] =
      via === "driver"
        ? ["runs that driver", "Delete the driver's users first, with a CsiDriverGuard or with --csi-driver"]
        : ["takes that account along", "Give it another account, or delete it first, which prunes its objects"];
    const cause = `${nameOf(root.object)} ${does}, and would be deleted first`;
    yield { code: "in-use", object: user, text: `needs ${role}`, cause, advice: [{ text: `${wayOn}, then retry.` }] };
  }
}

/**
 * A storage operator either keeps a pool's finalizer while the pool has volumes, as Rook does, or deletes the pool so
 * that their claims can never be cleaned up.
 */
function* storeInUse({ world, builder }: Context, store: LiveObject): Iterable<RefusalReason> {
  for (const volume of isDataKind(world, store) ? volumesPlacedIn(world, store) : []) {
    const claim = claimOrSnapshotOf(world, volume);
    if (claim === undefined || builder.has(claim) || isDeletionPending(world, claim)) continue;
    const cause = `${nameOf(store)} cannot be cleaned up while it has volumes, and this teardown does not delete them`;
    const advice = [{ text: "Delete the claims first, with a CsiDriverGuard or with --csi-driver, then retry." }];
    yield { code: "in-use", object: claim, text: `is stored in ${nameOf(store)}`, cause, advice };
  }
}

function* deletionProtection(world: World, object: LiveObject): Iterable<RefusalReason> {
  for (const { source, setting } of deletionProtectionsOf(world, object)) {
    const cause = `The object must not be deleted while ${setting}`;
    const advice = [
      kubectlOn("Turn the protection off, wait for its controller to apply that, then retry:", "edit", source),
    ];
    yield { code: "protected", object, text: "has deletion protection", cause, advice };
  }
}

/** Kubernetes empties a namespace before anything can act on its finalizer. */
function* finalizedFromInside(world: World, namespace: LiveObject, finalizer: string): Iterable<RefusalReason> {
  const { grade, workloads } = controllerOf(world, namespace, finalizer);
  const [controller] = grade === "proof" && !isBystanderFinalizer(world, finalizer) ? workloads : [];
  if (controller === undefined || workloads.some((one) => one.namespace !== namespace.name)) return;
  const cause = `${nameOf(controller)} removes that finalizer, and would be deleted with the namespace first`;
  const text = `Have ${nameOf(controller)} remove the finalizer first, or run it in another namespace. Then retry.`;
  const advice = [{ text }, ...releaseAdvice(world, [namespace], finalizer)];
  yield { code: "dead-end", object: namespace, text: `has finalizer ${finalizer}`, cause, advice };
}

/** Kubernetes finishes no namespace while it cannot discover every API group. */
function* blockedByApiService({ world, builder }: Context, namespace: LiveObject): Iterable<RefusalReason> {
  for (const apiService of deadApiServices(world)) {
    if (builder.has(apiService) || isDeletionPending(world, apiService)) continue;
    const { group } = bodyOf(apiService, KIND.apiService).spec ?? {};
    // A group that may hold objects stops the teardown already, as a list that failed.
    if (world.listFailuresIn(namespace.name).some((listFailure) => listFailure.group === group)) continue;
    yield { ...judgeApiService(world, apiService), object: namespace, text: "would stay Terminating" };
  }
}

/**
 * A deletion cannot be taken back, and a controller that returns to find its objects terminating may clean up only in
 * part. So the controller is repaired first.
 */
function* controllerStopped(context: Context, object: LiveObject, finalizer: string): Iterable<RefusalReason> {
  const { world, builder } = context;
  const verdict = judgeBeforeDeletion(world, object, finalizer);
  if (verdict === undefined || verdict.certainty === "guess") return;
  // A controller that an operator made goes with the operator's object, and the operator then finishes its work.
  const goesWithOwner = (one: LiveObject): boolean =>
    one.owners.length > 0 && builder.has(one) && isDeletionPending(world, one);
  if (controllerOf(world, object, finalizer).workloads.some(goesWithOwner)) return;
  const advice = [...verdict.advice, ...releaseAdvice(world, [object], finalizer)];
  yield { ...verdict, object, text: `has finalizer ${finalizer}`, advice };
}

/** A pod cannot unmount without its driver's node plugin, and a disk is not deleted without the driver's controller. */
function* driverStopped(world: World, object: LiveObject): Iterable<RefusalReason> {
  const backing = backingOf(world, object);
  const needsDriver = backing
    ? isDestroyedWithClaim(world, backing)
    : nodeOf(object) !== undefined && !isFinished(object);
  for (const { via, providers, role } of needsDriver ? needsOf(world, object) : []) {
    const trouble = via === "driver" && areAllStopped(world, providers) && troubleOf(world, providers[0] as LiveObject);
    if (!trouble) continue;
    const cause = `The driver's ${backing ? "controller" : "node plugin"}, ${nameOf(providers[0] as LiveObject)}, ${trouble.state}`;
    const code = backing ? trouble.code : "driver-missing";
    yield { code, object, text: `needs ${role}`, cause, advice: [trouble.advice] };
  }
}

/** A fail-closed webhook with no backend refuses the DELETE, or the update that removes a finalizer. */
function* webhookDown({ world, builder }: Context, object: LiveObject): Iterable<RefusalReason> {
  const dead = distinct([
    ...deadWebhooksOver(world, object, "DELETE"),
    ...(object.finalizers.length > 0 ? deadWebhooksOver(world, object, "UPDATE") : []),
  ]);
  for (const registration of dead) {
    const { configuration, webhook } = registration;
    // Match conditions may exempt the request, and only the API server can evaluate them.
    if (webhook.matchConditions?.length || builder.has(configuration) || isDeletionPending(world, configuration))
      continue;
    yield { ...judgeDeadWebhook(world, registration), object, text: "needs an admission webhook in order to go" };
  }
}

/** The evictions that would fail, by node. A whole cluster's teardown deletes those of their obstacles that it may. */
const blockedEvictions = new WeakMap<SelectionBuilder, Map<string, BlockedEviction[]>>();

function* evictionBlocked({ world, builder }: Context, node: LiveObject): Iterable<RefusalReason> {
  if (!isAutoscaled(world, node)) return;
  if (!blockedEvictions.has(builder)) {
    const nodes = world.all(KIND.node).filter((one) => builder.has(one));
    // A drain that has begun uses up the budgets for a while, which says nothing about how it will end.
    const blocked = nodes.some((one) => isDeletionPending(world, one)) ? [] : blockedEvictionsOn(world, nodes);
    blockedEvictions.set(
      builder,
      groupBy(blocked, ({ pod }) => nodeOf(pod)),
    );
  }
  for (const blocked of blockedEvictions.get(builder)?.get(node.name) ?? []) {
    const { pod, budgets, grade } = blocked;
    if (grade === "proof" && ![pod, ...budgets].some((one) => builder.has(one)))
      yield { ...judgeEviction(blocked, [pod]), object: pod, text: "cannot be evicted from a node that must go" };
  }
}
