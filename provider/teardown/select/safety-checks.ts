import { bodyOf, isKind } from "../../objects/bodies";
import { KIND, parseKindKey, SYSTEM_NAMESPACES } from "../../objects/kinds";
import { isTerminating, nameOf, type LiveObject } from "../../objects/object";
import { contentsOf } from "../../relations/containment";
import { gitOpsParentOf } from "../../relations/gitops";
import { keepMarkerOf } from "../../relations/keep-markers";
import { stateHolderOf } from "../../relations/managers";
import { ownerChain } from "../../relations/owners";
import {
  backingOf,
  isClaimOrSnapshot,
  isDynamic,
  isEphemeralClaim,
  isVolumeOrContent,
  lastingUsersOf,
  podsUsing,
  workloadsUsing,
} from "../../relations/volumes";
import type { Context } from "./context";
import { isOwn, rootOf, type SelectedObject } from "./selected-object";
import type { RefusalReason } from "./wording";
import * as say from "./wording";

/** What must not be lost with this member, whoever selected it. */
export function* safetyChecksOf(context: Context, member: SelectedObject): Iterable<RefusalReason> {
  const { policy, guarded } = context;
  const { object } = member;
  if (policy.keepMarkers === "respect") yield* markersOver(context, member);
  if (isKind(object, KIND.namespace) && SYSTEM_NAMESPACES.includes(object.name)) yield say.systemNamespace(object);
  if (guarded.workloads.has(object)) yield say.isController(object);
  yield* dataHazards(context, member);
  yield* hiddenHazards(context, object);
  yield* stayersHeldBy(context, object);
}

/** A marker on a claim's volume, or on a workload that uses it, is meant for the data too. */
function* markersOver({ world }: Context, { object, role, reason }: SelectedObject): Iterable<RefusalReason> {
  const backing = isClaimOrSnapshot(object) ? backingOf(world, object) : undefined;
  const users = role === "target" ? [] : lastingUsersOf(world, object).filter((user) => !isTerminating(user));
  const bearers: [LiveObject, string][] = [[object, reason]];
  if (backing !== undefined && isDynamic(backing)) bearers.push([backing, `goes with ${nameOf(object)}`]);
  for (const user of users) bearers.push([user, `uses claim ${object.name}`]);
  for (const [bearer, text] of bearers) {
    const marker = keepMarkerOf(bearer);
    if (marker !== undefined) yield say.marked(bearer, text, marker);
  }
}

function* dataHazards(context: Context, member: SelectedObject): Iterable<RefusalReason> {
  const { world, policy, target, deletionScope } = context;
  const { object, role, reason } = member;
  const holdsData = isClaimOrSnapshot(object)
    ? !isEphemeralClaim(world, object)
    : isVolumeOrContent(object) && role === "cascade";
  if (!holdsData || (role === "target" && target.declared)) return;
  const holder = policy.evenManaged.volumes ? undefined : holderOfData(context, object);
  if (!deletionScope.contains(object)) yield say.outOfScope(object, reason, deletionScope.describe());
  else if (holder !== undefined) yield say.managed(object, reason, holder, "volumes");
  else if (policy.volumes !== "delete") yield say.data(object, reason, policy.volumes);
}

/** A StatefulSet's claims are in no state, but are as protected as the StatefulSet is. */
function holderOfData({ world, builder, policy }: Context, data: LiveObject): string | undefined {
  const users = workloadsUsing(world, data).filter((user) => {
    const member = builder.members.get(user.uid);
    return user.deletedAt === undefined && (member === undefined || !isOwn(rootOf(member)));
  });
  const tops = users.map((user) => ownerChain(world, user).at(-1) as LiveObject);
  return [data, ...tops.filter(({ deletedAt }) => deletedAt === undefined)]
    .map((one) => stateHolderOf(world, one, policy.uidsInState))
    .find(Boolean);
}

/** What would go with the object where no live read can vet it. */
function* hiddenHazards({ world, policy }: Context, object: LiveObject): Iterable<RefusalReason> {
  const tracking = gitOpsParentOf(world, object);
  if (tracking?.remote !== undefined) yield say.otherCluster(object, tracking.remote);
  if (policy.volumes === "delete") return;
  const tracked = tracking?.listed.find((ref) => isClaimOrSnapshot(ref) || isKind(ref, KIND.namespace));
  if (tracked !== undefined) yield say.data(object, `tracks ${nameOf(tracked)}`, policy.volumes);
  const retention = bodyOf(object, KIND.statefulSet).spec?.persistentVolumeClaimRetentionPolicy;
  if (!isKind(object, KIND.namespace) && retention?.whenDeleted !== "Delete") return;
  const listFailure = world.listFailureFor(parseKindKey(KIND.claim), object.namespace ?? object.name);
  if (listFailure?.denied) yield say.unreadableClaims(object, listFailure.reason);
}

/** Objects that stay, which this one would take along or could not go without. */
function* stayersHeldBy(
  { world, builder, deletionScope, guarded }: Context,
  object: LiveObject,
): Iterable<RefusalReason> {
  if (!isKind(object, KIND.namespace, KIND.crd, KIND.claim)) return;
  const text = isClaimOrSnapshot(object) ? `mounts claim ${object.name}` : "would be deleted with it";
  for (const held of [...contentsOf(world, object), ...podsUsing(world, object)]) {
    if (builder.has(held)) continue;
    const left = builder.left.get(held.uid);
    if (guarded.install.has(held) || guarded.workloads.has(held)) yield say.isController(held);
    else if (left !== undefined) yield say.kept(held, text, left.reason);
    else if (builder.ignored.has(held.uid)) yield say.outOfScope(held, text, deletionScope.describe());
  }
}
