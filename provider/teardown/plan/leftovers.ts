import type { Leftover } from "../../contract/events";
import type { TeardownRequest } from "../../contract/request";
import { KIND, parseKindKey } from "../../objects/kinds";
import { isTerminating, refKey, toRef, type ObjectRef } from "../../objects/object";
import { controllerFinalizers } from "../../relations/finalizers";
import {
  claimOrSnapshotOf,
  claimOrSnapshotRefOf,
  isClaimOrSnapshot,
  isVolumeOrContent,
} from "../../relations/storage/volumes";
import { liveMembers, type DeletionGroup, type SelectedObject } from "../select/selected-object";
import type { Plan } from "./plan";

/**
 * What an unfinished teardown must tell its rerun about. A volume outlives its claim, and a grandchild its parent, and
 * then nothing in the cluster ties either to the target. `touched` has the UIDs that we have sent a write for.
 */
export function leftoversOf(
  { world, groups }: Plan,
  { target, leftovers = [] }: TeardownRequest,
  touched: ReadonlySet<string>,
): Leftover[] {
  const named = new Set(target.objects?.map((ref) => refKey(world.scoped(ref))));
  const isNamed = (ref: ObjectRef | undefined): boolean => ref !== undefined && named.has(refKey(world.scoped(ref)));
  const isInNamed = (ref: ObjectRef | undefined): boolean =>
    isNamed({ ...parseKindKey(KIND.namespace), name: ref?.namespace ?? "" });

  const hasBegun = ({ action, root }: DeletionGroup): boolean => {
    const data = isVolumeOrContent(root.object) ? claimOrSnapshotOf(world, root.object) : undefined;
    if (data !== undefined) return isTerminating(data) || touched.has(data.uid);
    return action === "wait" || touched.has(root.object.uid) || root.role === "cascade";
  };
  const isAnyBegun = groups.some(hasBegun);
  const mayBeLost = (group: DeletionGroup): SelectedObject[] => {
    if (hasBegun(group)) return liveMembers(group).filter((member) => mayLinger(group, member));
    // A StatefulSet's claims are found through the StatefulSet, which goes first.
    const isDueClaim = isAnyBegun && group.action === "delete" && isClaimOrSnapshot(group.root.object);
    return isDueClaim ? [group.root] : [];
  };
  const isFound = ({ object, role }: SelectedObject): boolean => {
    // A guard's finders select a controller's users, and their volumes, again.
    if (target.objects === undefined) return role !== "cascade";
    const data = claimOrSnapshotRefOf(object);
    const isChild = object.owners.some((owner) => isNamed({ ...owner, namespace: object.namespace }));
    return isChild || isInNamed(object) || isNamed(data) || isInNamed(data);
  };
  const found = groups
    .flatMap(mayBeLost)
    .filter(({ role }) => role !== "target")
    .map((member): Leftover => ({ ...toRef(member.object), uid: member.object.uid, isFoundByName: isFound(member) }));
  const uids = new Set(found.map(({ uid }) => uid));
  const inherited = leftovers.filter((ref) => !uids.has(ref.uid) && (world.byUid(ref.uid) ?? world.listFailureAt(ref)));
  return [...found, ...inherited.map((ref) => ({ ...ref, isFoundByName: false }))];
}

/** Anything else goes as soon as the garbage collector reaches it. */
function mayLinger({ root }: DeletionGroup, member: SelectedObject): boolean {
  const { object, prunedBy } = member;
  // A rerun deletes a claim that is left and not terminating, which must not happen to one that was only waited for.
  if (root.role === "reclaimed" && isClaimOrSnapshot(object)) return isTerminating(object);
  if (isVolumeOrContent(object) || isClaimOrSnapshot(object) || controllerFinalizers(object).length > 0) return true;
  return isTerminating(object) || prunedBy !== undefined || (member === root && root.role === "cascade");
}
