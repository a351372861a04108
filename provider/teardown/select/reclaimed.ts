// Objects that a driver or a controller removes after a member has gone. The teardown only waits for them.
import { isKind } from "../../objects/bodies";
import { isCustom, KIND } from "../../objects/kinds";
import { isTerminating, kindKey, nameOf, refKey, type LiveObject, type ObjectRef } from "../../objects/object";
import { generatedFor, isLoadBalancer, LOAD_BALANCER_KINDS } from "../../relations/network/load-balancers";
import { claimStem, templateStem } from "../../relations/storage/claim-templates";
import { handleOf } from "../../relations/storage/drivers";
import { backingsNamedAfter } from "../../relations/storage/stores";
import { isDestroyedWithClaim, isOrphanedContent } from "../../relations/storage/reclaim";
import {
  attachmentsOf,
  claimOrSnapshotOf,
  claimOrSnapshotRefOf,
  hasDeletePolicy,
  isReleased,
  isVolumeOrContent,
  podsKeepingAttached,
} from "../../relations/storage/volumes";
import type { Context } from "./context";

/** Enters the volumes and attachments that will go by themselves, and reports the disks that will not. */
export function addReclaimed(context: Context, selected: Iterable<LiveObject>): void {
  const { world, builder } = context;
  const candidates = new Set([...selected, ...backingsOfMembers(context)]);
  for (const object of candidates) {
    for (const attachment of attachmentsOf(world, object)) candidates.add(attachment);
    if (builder.has(object) || builder.left.has(object.uid)) continue;
    if (context.deletionScope.ignores(object) && !isOfMember(context, object)) builder.ignored.add(object.uid);
    else if (isVolumeOrContent(object)) addBacking(context, object);
    else if (podsKeepingAttached(world, object).every((pod) => builder.has(pod))) {
      builder.add(object, { role: "reclaimed", reason: "goes once the volume is detached" });
    }
  }
}

function isOfMember({ world, builder, earlier }: Context, object: LiveObject): boolean {
  const uid = claimOrSnapshotRefOf(object)?.uid ?? claimOrSnapshotOf(world, object)?.uid ?? "";
  if (isVolumeOrContent(object)) return builder.members.has(uid) || earlier.recall(uid) !== undefined;
  return earlier.recall(object.uid) !== undefined || podsKeepingAttached(world, object).some((pod) => builder.has(pod));
}

/** The volumes of selected claims, and of claims that an earlier run deleted, which only their names identify. */
function backingsOfMembers(context: Context): LiveObject[] {
  const { world, target, earlier, policy } = context;
  const names = new Set(target.objects?.map((ref) => refKey(world.scoped(ref))));
  const stems = new Set(policy.volumes === "delete" ? earlier.claimTemplates.map(templateStem) : []);
  return world.all(KIND.volume, KIND.snapshotContent).filter((backing) => {
    if (isOfMember(context, backing)) return true;
    const ref = claimOrSnapshotRefOf(backing);
    if (ref === undefined) return false;
    const namespace = { group: "", kind: KIND.namespace, name: ref.namespace ?? "" };
    const isNamed = names.has(refKey(ref)) || names.has(refKey(namespace)) || stems.has(claimStem(ref) ?? "");
    // The name is tested first, because looking for the claim has a scan read the claims of its namespace.
    return isNamed && isReleased(world, backing);
  });
}

function addBacking({ world, builder, policy }: Context, backing: LiveObject): void {
  const data = claimOrSnapshotOf(world, backing);
  if (data !== undefined && !builder.has(data)) return;
  const ref = claimOrSnapshotRefOf(backing);
  if (ref !== undefined && isOrphanedContent(world, backing)) {
    const reason = `belonged to ${nameOf(ref)}, which is gone`;
    if (policy.volumes === "keep") builder.leave(backing, `it ${reason}, but volumes is "keep"`);
    else builder.add(backing, { role: "dependent", reason });
    return;
  }
  if (
    isTerminating(backing) ||
    (isDestroyedWithClaim(world, backing) && (data !== undefined || isReleased(world, backing)))
  ) {
    builder.add(backing, { role: "reclaimed", reason: ref ? `goes after ${nameOf(ref)}` : "is terminating" });
    return;
  }
  const store = [...builder.members.values()].find(({ object }) =>
    backingsNamedAfter(world, object).includes(backing),
  )?.object;
  if (store !== undefined) return builder.leave(backing, `nothing deletes it, but its data goes with ${nameOf(store)}`);
  const why = !hasDeletePolicy(backing)
    ? "its policy is Retain"
    : ref
      ? "no provisioner deletes it"
      : "it has no claim";
  builder.leave(backing, `${why}, so ${handleOf(backing) ?? "its storage"} stays`);
}

/** A controller deletes what it generated for a Gateway, an Ingress or a Service. Only a label shows that, so the teardown waits for it and never deletes it. */
export function addGenerated(context: Context): void {
  const { world, builder, earlier, target } = context;
  const named = new Set(target.objects?.map(refKey));
  for (const object of possiblyGenerated(context)) {
    const ref = generatedFor(object);
    if (ref === undefined || builder.has(object) || builder.left.has(object.uid)) continue;
    const parent = world.at(ref);
    const isGoing = parent ? builder.has(parent) : earlier.goneKeys.has(refKey(ref)) || named.has(refKey(ref));
    if (isGoing) builder.add(object, { role: "reclaimed", reason: `was generated for ${nameOf(ref)}` });
  }
}

/** What is made for a load balancer can be in any namespace. For a plain Service, only its own is searched. */
function possiblyGenerated({ world, builder, earlier, target }: Context): readonly LiveObject[] {
  const isParent = (ref: ObjectRef): boolean => isKind(ref, ...Object.values(LOAD_BALANCER_KINDS));
  const parents = [...[...builder.members.values()].map(({ object }) => object), ...earlier.gone].filter(isParent);
  const seen = new Set(parents.map(refKey));
  const isUnseen = (ref: ObjectRef): boolean => isParent(ref) && !seen.has(refKey(ref)) && !world.at(ref);
  return parents.some(isLoadBalancer) || target.objects?.some(isUnseen)
    ? world.all(KIND.service, ...world.kinds.filter(isCustom).map(kindKey))
    : world.objectsIn(parents.map(({ namespace }) => namespace));
}
