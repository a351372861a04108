import type { Consent } from "../../contract/policy-table";
import { isKind } from "../../objects/bodies";
import { isCustom, KIND } from "../../objects/kinds";
import { isTerminating, nameOf, refKey, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { isDeletionPending } from "../../relations/cascade";
import { crdOf } from "../../relations/containment";
import { isUndeletable } from "../../relations/facts";
import { controllerFinalizers } from "../../relations/finalizers";
import { causesOfMarkOn } from "../../relations/controllers/marks";
import { describeGitOpsParentOf } from "../../relations/gitops/gitops";
import { needsLostWith, type Need } from "../../relations/needs";
import { ownerChain, withDescendants } from "../../relations/owners";
import { isReclaimedKind } from "../../relations/storage/reclaim";
import {
  claimOrSnapshotOf,
  isClaimOrSnapshot,
  isEphemeralClaim,
  isVolumeOrContent,
  lastingUsersOf,
  podsKeepingAttached,
  podsUsing,
} from "../../relations/storage/volumes";
import { WORKLOAD_KINDS } from "../../relations/workloads";
import { managerOf, type Context } from "./context";
import { isReleasedByPolicy } from "./deletion-scope";
import type { Dependent } from "./finders/finder";
import { needsDraining } from "./guarded";
import { contentsToDrain, objectAt } from "./own";
import { isLeftToController, isOwn, rootOf, type SelectedObject } from "./selected-object";
import { topOwnerOf, wouldRecreate, type Top } from "./top-owner";

/**
 * A custom resource that is data is no exception, so `volumes: "keep"` refuses over it and does not leave it. Its CRD
 * usually goes with its controller, and would destroy it after all.
 */
function policyFor({ world }: Context, object: LiveObject): "volumes" | "dependents" {
  return isClaimOrSnapshot(object) && !isEphemeralClaim(world, object) ? "volumes" : "dependents";
}

/** The value of the policy that decides about the object. */
export function consentFor(context: Context, object: LiveObject): Consent {
  return context.exceptions.consentFor(object, context.policy[policyFor(context, object)]);
}

/** Enters an object that needs the target as a member, or as one that is left or ignored. */
export function addDependent(context: Context, dependent: Dependent): void {
  const { world, builder, deletionScope, guarded, earlier } = context;
  const { object, reason, weak, contained } = dependent;
  const entry = { role: "dependent", reason } as const;
  const known = builder.members.get(object.uid);
  if (known !== undefined) {
    if (!weak && !goesWithCrd(known)) builder.add(object, entry);
    return;
  }
  if (builder.left.has(object.uid)) return;
  if (isDeletionPending(world, object)) return addTerminating(context, dependent);
  if (weak === "await") return;
  if (isUndeletable(world, object) && !contained)
    return builder.leave(object, "its controller lets it go only with its CRD");
  if (guarded.install.has(object) || guarded.workloads.has(object)) return addInstalled(context, object, reason);
  if (weak !== undefined) return addUnproven(context, dependent);

  const { top, foreignOwner, ...climb } = topOf(context, object, contained);
  if (deletionScope.ignores(object) && deletionScope.ignores(top)) {
    const user = lastingUsersOf(world, object).find((one) => !deletionScope.ignores(one));
    // A StatefulSet's claims carry only the labels of its selector.
    if (user !== undefined)
      builder.leave(object, `${nameOf(user)} uses it, but it is outside ${deletionScope.describe()}`);
    builder.ignored.add(object.uid);
    return;
  }
  const why = whyLeft(context, object, top);
  if (why !== undefined) return builder.leave(object, `it ${reason}, but ${why}`);
  const isBack = foreignOwner !== undefined && earlier.timesChased(top) !== undefined;
  if (foreignOwner !== undefined && !isBack && leaveToCrd(context, dependent, top, foreignOwner)) return;
  const missingProof =
    isBack || (foreignOwner !== undefined && earlier.isNewcomer(top)) ? "recreated" : climb.missingProof;
  const asOwner = { role: "owner", reason: `owns ${nameOf(object)}, which ${reason}` } as const;
  builder.add(top, { ...(top === object ? entry : asOwner), missingProof });
  builder.add(object, entry);
}

/** A volume normally follows its claim. One that stays with its claim must not be left with a finalizer that nothing removes. */
export function addFinalizedVolume(context: Context, dependent: Dependent): void {
  const { world, builder } = context;
  const { object, weak } = dependent;
  if (weak !== "refuse" || !isVolumeOrContent(object)) return;
  if (!builder.left.has(claimOrSnapshotOf(world, object)?.uid ?? "")) addDependent(context, dependent);
}

function goesWithCrd({ parent, object }: SelectedObject): boolean {
  return (
    parent !== undefined &&
    isKind(parent.object, KIND.crd) &&
    !object.owners.some(({ uid }) => uid === parent.object.uid)
  );
}

function topOf({ world, builder, guarded, served, exceptions }: Context, object: LiveObject, contained = false): Top {
  return topOwnerOf(world, object, {
    isOffLimits: (owner) =>
      guarded.controllerAndOwners.has(owner) ||
      exceptions.isOffLimits(owner) ||
      (contained && owner.namespace === undefined),
    isServed: (owner) =>
      contained || served.has(owner) || [owner, crdOf(world, owner)].some((one) => one && builder.has(one)),
  });
}

/** A sign never leads to a deletion. It leads to a refusal, or to a note that the object is left. */
function addUnproven(context: Context, dependent: Dependent): void {
  const { world, builder, deletionScope, policy } = context;
  const { object, reason, weak, isMarkedFor, isBeyondConsent } = dependent;
  if (deletionScope.ignores(object)) {
    if (weak === "refuse") builder.ignored.add(object.uid);
    return;
  }
  const leave = (why: string): void => builder.leave(object, `it ${reason}${why}`);
  if (weak === "warn") return leave(". That is too little to select it: name it in another guard");
  const why = whyLeft(context, object, object);
  if (why !== undefined) return leave(`, but ${why}`);
  const finalizers = controllerFinalizers(object);
  if (finalizers.length > 0 && finalizers.every((finalizer) => isReleasedByPolicy(policy, finalizer)))
    return leave(", but that finalizer may be released once the object is deleted");
  // The controller keeps running until the cause of its mark is gone. If the mark is still there then, a later read refuses.
  const goes = ({ uid }: LiveObject): boolean => builder.members.has(uid) && !builder.members.get(uid)?.missingProof;
  const cause = isMarkedFor && causesOfMarkOn(world, object).find((one) => goes(one) && isMarkedFor(one));
  if (cause !== undefined)
    return leave(`. The controller should remove that once ${nameOf(cause)} and its like are gone`);
  const missingProof = isMarkedFor ? "marked" : isBeyondConsent ? "beyond-consent" : "weak-evidence";
  builder.add(object, { role: "dependent", reason, missingProof });
}

/**
 * A custom resource that somebody else's object owns would only be made again. Unless it needs the controller to remove
 * a finalizer, it is left to go with its CRD. Returns false if it must be entered as a dependent after all.
 */
function leaveToCrd(context: Context, { object, reason }: Dependent, top: LiveObject, owner: LiveObject): boolean {
  const { world, builder, served, policy, deletionScope } = context;
  const isFinalized = (one: LiveObject): boolean =>
    (one === object || served.has(one)) && controllerFinalizers(one).length > 0;
  if (!isCustom(object) || isClaimOrSnapshot(top) || [...withDescendants(world, [top])].some(isFinalized)) return false;
  const crd = builder.members.get(crdOf(world, object)?.uid ?? "");
  if (crd === undefined) {
    builder.leave(object, `it ${reason}, but ${nameOf(owner)} would make it again. It goes with its CRD`);
    return true;
  }
  // The CRD's deletion destroys it all the same, which takes the same consent.
  const isAllowed = policy.evenManaged.dependents || managerOf(context, object) === undefined;
  if (policy.dependents !== "delete" || !isAllowed || !deletionScope.contains(object)) return false;
  builder.addUnder(crd, object);
  return true;
}

/** Enters a dependent that is being deleted already, with those of its owners that are too. An owner that stays is left alone. */
function addTerminating(context: Context, { object, reason, weak }: Dependent): void {
  const { world, builder, deletionScope, guarded } = context;
  const chain = ownerChain(
    world,
    object,
    (owner) => isDeletionPending(world, owner) && !guarded.controllerAndOwners.has(owner),
  );
  const end = chain.findIndex((one, index) => index > 0 && !wouldRecreate(one, chain[index - 1] as LiveObject));
  const top = chain.at(end < 0 ? -1 : end - 1) as LiveObject;
  if (deletionScope.ignores(object) && deletionScope.ignores(topOf(context, object).top)) {
    builder.ignored.add(object.uid);
    return;
  }
  // A sign is reason to wait for the object, but not to delete what blocks it, such as the pods that mount a claim.
  const isOnlyAwaited = weak === "refuse" || weak === "warn";
  if (top !== object && !isOnlyAwaited)
    builder.add(top, { role: "owner", reason: `owns ${nameOf(object)}, which ${reason}` });
  builder.add(object, { role: isOnlyAwaited ? "reclaimed" : "dependent", reason });
}

/** Call it before anything is selected. Whatever these objects own then stays with them. */
export function leaveRetained({ world, builder, guarded, target }: Context): void {
  for (const ref of target.retained ?? []) {
    const object = objectAt(world, ref);
    if (object === undefined || !guarded.install.has(object)) continue;
    if (needsDraining(world, guarded, object)) builder.leave(object, "the stack retains it", true);
  }
}

function addInstalled({ world, builder, guarded, target }: Context, object: LiveObject, reason: string): void {
  if (target.drainInstall && needsDraining(world, guarded, object)) {
    builder.add(object, { role: "target", reason: `is part of the controller's install, and ${reason}` });
  } else if (isClaimOrSnapshot(object)) {
    builder.leave(object, `it ${reason}, but is part of the controller's install`);
  }
}

function whyLeft(context: Context, object: LiveObject, top: LiveObject): string | undefined {
  const { world, builder, guarded, deletionScope } = context;
  const abandoned = ownerChain(world, object).find(({ uid }) => builder.left.get(uid)?.abandoned);
  if (abandoned !== undefined) return `${nameOf(abandoned)} is kept`;
  const kept = [object, top].find((one) => consentFor(context, one) === "keep");
  if (kept !== undefined) return `${policyFor(context, kept)} is "keep"`;
  const staying = lastingUsersOf(world, object).find((user) => {
    if (builder.has(user) || isDeletionPending(world, user)) return false;
    const userTop = topOf(context, user).top;
    if (userTop === top) return false;
    return (
      guarded.workloads.has(user) ||
      (deletionScope.ignores(user) && deletionScope.ignores(userTop)) ||
      !!whyLeft(context, user, userTop)
    );
  });
  return staying && `${nameOf(staying)} stays and mounts it`;
}

/** What Kubernetes would delete with the member, or would make it wait for. */
export function* dependentsOfMember(context: Context, member: SelectedObject): Iterable<Dependent> {
  const { world } = context;
  const { object } = member;
  const hasUsers = isReclaimedKind(object) ? isOwn(member) : isKind(object, KIND.namespace, KIND.crd, KIND.claim);
  if (!hasUsers || member.tombstone) return;
  const root = rootOf(member);
  const willGo = isOwn(root) || isDeletionPending(world, object) || consentFor(context, root.object) === "delete";
  if (!willGo || root.role === "reclaimed") return;
  const contained = isKind(object, KIND.namespace);
  const within = contained ? `is in namespace ${object.name}` : `is an instance of ${object.name}`;
  for (const content of contentsToDrain(context, object)) yield { object: content, reason: within, contained };
  for (const pod of podsUsing(world, object)) yield { object: pod, reason: `mounts claim ${object.name}` };
  for (const pod of podsKeepingAttached(world, object)) yield { object: pod, reason: `uses ${nameOf(object)}` };
  const data = claimOrSnapshotOf(world, object);
  if (data !== undefined) yield { object: data, reason: `is bound to ${nameOf(object)}` };
}

/** The APIServices and fail-closed webhooks whose backend is among the members, or was deleted by this run or an earlier one. */
export function backendsLostWith(
  { world, target, earlier }: Pick<Context, "world" | "target" | "earlier">,
  members: Iterable<SelectedObject>,
): Need[] {
  // What a GitOps parent prunes has a check of its own.
  const going = [...members]
    .filter(({ object }) => isKind(object, KIND.service, ...WORKLOAD_KINDS))
    .filter((one) => !one.tombstone && one.role !== "reclaimed" && !isLeftToController(one));
  const named = (target.objects ?? []).map((ref) => refKey(world.scoped(ref)));
  const gone = new Set([...earlier.goneKeys, ...named]);
  return needsLostWith(world, new Set(going.map(({ object }) => object)), { via: ["backend"], gone });
}

/** The needs for a part of a CSI driver, or for the account that a GitOps parent prunes as, that these objects take along. */
export function partsLostWith(world: World, going: readonly LiveObject[]): Need[] {
  // An update replaces a binding whenever its role changes, so losing one says nothing.
  const parts = going.filter((object) => !isKind(object, KIND.roleBinding, KIND.clusterRoleBinding));
  return needsLostWith(world, new Set(parts), { via: ["driver", "pruning-account"] });
}

/** The objects that lose a part of the target which no finder answers for, such as a driver's snapshotter. */
export function usersOfParts({ world, guarded, served }: Context, own: ReadonlySet<LiveObject>): Dependent[] {
  return partsLostWith(world, [...own, ...guarded.install])
    .filter(({ user }) => !served.has(user))
    .map(({ user, role }) => ({ object: user, reason: `needs ${role}`, weak: "refuse", isBeyondConsent: true }));
}

/** A user that is being deleted still needs the part that a member takes along, so it is waited for. */
export function goingUsersOfParts({ world, builder }: Context): Dependent[] {
  const going = [...builder.members.values()].map(({ object }) => object);
  return partsLostWith(world, going)
    .filter(({ user }) => isDeletionPending(world, user))
    .map(({ user, role }) => ({ object: user, reason: `needs ${role}`, weak: "refuse" }));
}

/**
 * The claims that an earlier run had yet to delete. Their link to the target has been deleted already. One that is
 * terminating may be someone else's deletion, and is only waited for.
 */
export function claimsLeftEarlier({ earlier }: Context): Dependent[] {
  // What a GitOps tool applied is that tool's to delete.
  return earlier.leftovers
    .filter((one) => isClaimOrSnapshot(one) && !isTerminating(one) && !describeGitOpsParentOf(one))
    .map((object) => ({ object, reason: "was left by an earlier run" }));
}
