import { isKind } from "../../objects/bodies";
import { KIND } from "../../objects/kinds";
import { isTerminating,nameOf,refKey,type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { claimStem,templateStem } from "../../relations/claim-templates";
import { handleOf } from "../../relations/drivers";
import {
attachmentsOf,
dataOf,
dataRefOf,
isBacking,
isDynamic,
isReclaimed,
podsHolding,
} from "../../relations/volumes";
import type { Context } from "./context";

export function isFollowerKind(object: LiveObject): boolean {
  return isBacking(object) || isKind(object, KIND.attachment);
}

/** Whether its claim or snapshot existed, and is gone. */
export function isReleased(world: World, backing: LiveObject): boolean {
  const ref = dataRefOf(backing);
  return ref?.uid !== undefined && dataOf(world, backing) === undefined && world.gapAt(ref) === undefined;
}

/** Enters the volumes and attachments that will go by themselves, and reports the disks that will not. */
export function addFollowers(context: Context, selected: Iterable<LiveObject>): void {
  const { world, roster } = context;
  const candidates = new Set([...selected, ...backingsOfMembers(context)]);
  for (const object of candidates) {
    for (const attachment of attachmentsOf(world, object)) candidates.add(attachment);
    if (roster.has(object) || roster.left.has(object.uid)) continue;
    if (context.bound.ignores(object) && !isOfMember(context, object)) roster.ignored.add(object.uid);
    else if (isBacking(object)) addBacking(context, object);
    else if (podsHolding(world, object).every((pod) => roster.has(pod))) {
      roster.add(object, { role: "follower", reason: "goes once the volume is detached" });
    }
  }
}

function isOfMember({ world, roster, memory }: Context, object: LiveObject): boolean {
  const uid = dataRefOf(object)?.uid ?? dataOf(world, object)?.uid ?? "";
  if (isBacking(object)) return roster.members.has(uid) || memory.recall(uid) !== undefined;
  return memory.recall(object.uid) !== undefined || podsHolding(world, object).some((pod) => roster.has(pod));
}

/** Those of claims that went in an earlier run too, which only their names identify. */
function backingsOfMembers(context: Context): LiveObject[] {
  const { world, target, memory, policy } = context;
  const backings = world.all(KIND.volume, KIND.snapshotContent);
  if (backings.length === 0) return [];
  const names = new Set(target.objects?.map((ref) => refKey(world.scoped(ref))));
  const stems = new Set(policy.volumes === "delete" ? memory.claimTemplates.map(templateStem) : []);
  return backings.filter((backing) => {
    if (isOfMember(context, backing)) return true;
    const ref = dataRefOf(backing);
    if (ref === undefined || !isReleased(world, backing)) return false;
    const namespace = { group: "", kind: KIND.namespace, name: ref.namespace ?? "" };
    return names.has(refKey(ref)) || names.has(refKey(namespace)) || stems.has(claimStem(ref) ?? "");
  });
}

function addBacking({ world, roster }: Context, backing: LiveObject): void {
  const data = dataOf(world, backing);
  if (data !== undefined && !roster.has(data)) return;
  const ref = dataRefOf(backing);
  if (isTerminating(backing) || (isDynamic(backing) && (data !== undefined || isReleased(world, backing)))) {
    return void roster.add(backing, { role: "follower", reason: ref ? `goes after ${nameOf(ref)}` : "is terminating" });
  }
  const why = !isReclaimed(backing) ? "its policy is Retain" : ref ? "no provisioner made it" : "it has no claim";
  roster.leave(backing, `${why}, so ${handleOf(backing) ?? "its storage"} stays`);
}
