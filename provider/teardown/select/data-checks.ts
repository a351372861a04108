// Data is destroyed only with `volumes: "delete"`. A deletion that only may destroy some is refused too.
import { bodyOf, isKind } from "../../objects/bodies";
import { distinct } from "../../objects/collections";
import { isCustom, KIND, parseKindKey } from "../../objects/kinds";
import { isTerminating, nameOf, refKey, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { prunedWith } from "../../relations/cascade";
import { isData, mayBeData, standsForInCatalogue } from "../../relations/data";
import { isDataKind } from "../../relations/facts";
import { claimsAtRiskWith, type AtRisk } from "../../relations/finalizer-deletes";
import { gitOpsParentOf } from "../../relations/gitops/gitops";
import { backingsStoredIn } from "../../relations/storage/stores";
import { ownerChain } from "../../relations/owners";
import { isOrphanedContent, leaksItsDisk } from "../../relations/storage/reclaim";
import {
  backingOf,
  claimOrSnapshotOf,
  claimOrSnapshotRefOf,
  hasDeletePolicy,
  isVolumeOrContent,
  workloadsUsing,
} from "../../relations/storage/volumes";
import { managerOf, type Context } from "./context";
import { isOwn, rootOf, type SelectedObject } from "./selected-object";
import type { RefusalReason } from "./wording";
import * as say from "./wording";

/** Why deleting this member would destroy data without consent. */
export function* dataChecksOf(context: Context, member: SelectedObject): Iterable<RefusalReason> {
  const { world, policy, deletionScope } = context;
  const own = needsConsent(context, member) ? [{ object: member.object, reason: reasonOf(world, member) }] : [];
  for (const { object, reason } of [...own, ...unselectedAtRisk(context, member.object)]) {
    const manager =
      policy.evenManaged.volumes || isOfDeletingSet(context, object) ? undefined : managerOfData(context, object);
    if (!deletionScope.contains(object)) yield say.outOfScope(object, reason, deletionScope.describe());
    else if (manager !== undefined) yield say.managed(object, reason, manager, "volumes");
    else if (policy.volumes !== "delete") yield say.data(object, reason, policy);
  }
  if (policy.volumes !== "delete") yield* unreadData(context, member.object);
  const volume = backingOf(world, member.object);
  if (volume !== undefined && leaksItsDisk(world, volume)) yield say.diskWouldLeak(member.object, volume);
}

/** Whether the member is data that no manifest declares. A volume that only follows its claim is judged with that. */
function needsConsent(context: Context, { object, role, parent }: SelectedObject): boolean {
  const { world, earlier } = context;
  // To name a database, or its kind, consents to losing it. To name its namespace does not.
  const goesWithNamespace = role === "content" || (parent !== undefined && isKind(parent.object, KIND.namespace));
  if (role !== "target" && goesWithNamespace && standsForInCatalogue(world, object).includes("database")) return true;
  if (!isData(world, object)) return false;
  if (isOrphanedContent(world, object)) {
    // The consent that the manifests gave for a snapshot covers its content.
    const snapshot = earlier.recall(claimOrSnapshotRefOf(object)?.uid ?? "");
    return ![object, snapshot].some((one) => one !== undefined && isDeclared(context, one));
  }
  if (isVolumeOrContent(object))
    return (
      role === "cascade" ||
      (isOfDeletingSet(context, object) && !isDeclared(context, object) && hasDeletePolicy(object))
    );
  const claims = claimsStoredIn(world, object);
  return claims.length === 0 ? !isDeclared(context, object) : !claims.every((claim) => isDeclared(context, claim));
}

/** Whether the set that is deleting the object also manages it. */
function isOfDeletingSet({ target, builder }: Context, { uid }: LiveObject): boolean {
  return target.labelled !== undefined && builder.members.get(uid)?.role === "target";
}

/** Whoever lists a claim in the manifests to be deleted has consented to that. */
function isDeclared(context: Context, object: LiveObject): boolean {
  return context.exceptions.isDeclared(object, isInManifests(context, object));
}

function isInManifests({ world, target, policy, builder }: Context, object: LiveObject): boolean {
  // Declaring a claim stands for consent to lose its data, but not against the user's own word.
  if (target.declared !== true || policy.volumes === "keep") return false;
  if (world.byUid(object.uid) !== undefined) return builder.members.get(object.uid)?.role === "target";
  return target.objects.some((ref) => refKey(ref) === refKey(object));
}

/** The claims and snapshots whose data this custom resource is. */
export function claimsStoredIn(world: World, object: LiveObject): LiveObject[] {
  return distinct(backingsStoredIn(world, object).map((backing) => claimOrSnapshotOf(world, backing)));
}

function reasonOf(world: World, { object, reason }: SelectedObject): string {
  const [claim] = claimsStoredIn(world, object);
  return claim === undefined ? reason : `${reason}, and holds the data of ${nameOf(claim)}`;
}

/** The claims that are not part of the teardown, and that may not survive the object. */
export function unselectedAtRisk({ world, builder }: Context, object: LiveObject): AtRisk[] {
  return claimsAtRiskWith(world, object).filter((claim) => !builder.has(claim.object) && !isTerminating(claim.object));
}

/** A StatefulSet's claims are in no stack's state, but they are as protected as the StatefulSet is. */
function managerOfData(context: Context, data: LiveObject): string | undefined {
  const { world, builder } = context;
  const users = workloadsUsing(world, data).filter((user) => {
    const member = builder.members.get(user.uid);
    return !isTerminating(user) && (member === undefined || !isOwn(rootOf(member)));
  });
  const tops = users.map((user) => ownerChain(world, user).at(-1) as LiveObject);
  return [data, ...tops.filter((top) => !isTerminating(top))].map((one) => managerOf(context, one)).find(Boolean);
}

/** Data that would go with the object, and that no read can check first. */
function* unreadData({ world, policy }: Context, object: LiveObject): Iterable<RefusalReason> {
  const gitOps = gitOpsParentOf(world, object);
  const unread = (gitOps?.prunes ? gitOps.listed : []).filter((ref) => world.listFailureAt(ref) !== undefined);
  // A parent deletes a namespace with whatever is in it by then.
  const tracked =
    [...prunedWith(world, object), ...unread].find((ref) => isKind(ref, KIND.namespace)) ??
    unread.find((ref) => mayBeData(world, ref));
  if (tracked !== undefined) yield say.data(object, `tracks ${nameOf(tracked)}`, policy);

  if (world.listFailures.length === 0 || !mayTakeClaims(object)) return;
  const kinds = isKind(object, KIND.namespace)
    ? world.kinds.filter((kind) => kind.namespaced && (isKind(kind, KIND.snapshot) || isDataKind(world, kind)))
    : [];
  const listFailure = [parseKindKey(KIND.claim), ...kinds]
    .map((kind) => world.listFailureFor(kind, isKind(object, KIND.namespace) ? object.name : object.namespace))
    .find((failure) => failure?.cause.type === "forbidden");
  if (listFailure !== undefined) yield say.unreadableClaims(object, listFailure.reason);
}

/** A custom resource whose spec asks for storage is likely to own the claims that its operator made for it. */
function mayTakeClaims(object: LiveObject): boolean {
  const retention = bodyOf(object, KIND.statefulSet).spec?.persistentVolumeClaimRetentionPolicy;
  if (isKind(object, KIND.namespace) || retention?.whenDeleted === "Delete") return true;
  const spec = isCustom(object) ? (object.body as { spec?: unknown } | undefined)?.spec : undefined;
  return /"(\w*storage\w*|\w*volumeClaim\w*|persistence)":/i.test(JSON.stringify(spec ?? {}));
}
