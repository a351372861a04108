import type { DeletePolicy } from "../../cluster/cluster";
import type { Policy } from "../../contract/request";
import { isKind } from "../../objects/bodies";
import { reach } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { isTerminating, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { FOREGROUND, isFinalizedCustom, ORPHAN } from "../../relations/finalizers";
import { askedPropagation } from "../../relations/owners";
import { isVolumeOrContent } from "../../relations/storage/volumes";
import type { Tracker } from "../plan/tracker";
import type { DeletionGroup, SelectedObject } from "../select/selected-object";
import type { Write } from "./write";

const LIVELOCK_READS = 3;

function modeOf(root: LiveObject, { propagation }: Policy): Policy["propagation"] {
  const asked = askedPropagation(root);
  return propagation === "auto" && (asked === "foreground" || asked === "background") ? asked : propagation;
}

/** The policy of a root's first DELETE. */
export function rootPolicy(world: World, root: SelectedObject, policy: Policy): DeletePolicy | undefined {
  const { object } = root;
  if (askedPropagation(object) === "orphan" && !object.finalizers.includes(ORPHAN)) return "Orphan";
  return policyFor(world, root, modeOf(object, policy));
}

function policyFor(world: World, member: SelectedObject, mode: Policy["propagation"]): DeletePolicy | undefined {
  // Any explicit policy would strip this finalizer.
  if (member.object.finalizers.includes(ORPHAN)) return undefined;
  const tree = member.children.length === 0 ? [member] : [...reach([member], ({ children }) => children)];
  // The collector hands Foreground down, and so would strip a descendant's too.
  if (mode === "background" || tree.some(({ object }) => object.finalizers.includes(ORPHAN))) return "Background";
  // The collector would wait for it as its own child.
  if (member.object.owners.some(({ uid }) => uid === member.object.uid)) return "Background";
  if (mode === "foreground") return "Foreground";
  // The finalizer of a custom resource may need its children.
  if (tree.some((one) => isFinalizedCustom(one.object) && (one === member || one.children.length > 0)))
    return "Background";
  return tree.length === 1 && seesAllChildren(world, member.object) ? "Background" : "Foreground";
}

function seesAllChildren(world: World, { namespace }: LiveObject): boolean {
  return world.listFailures.length === 0 || world.listFailuresIn(namespace).length === 0;
}

/** The garbage collector's work on a group whose deletion has begun, by the collector's own rules. */
export function* collectorWrites(
  world: World,
  deletionGroup: DeletionGroup,
  policy: Policy,
  tracker: Tracker,
): Iterable<Write> {
  if (!deletionGroup.ours || deletionGroup.action !== "wait" || modeOf(deletionGroup.root.object, policy) !== "auto")
    return;
  for (const member of deletionGroup.members) {
    const { object, tombstone, children } = member;
    if (tombstone || object.finalizers.includes(ORPHAN)) continue;
    if (!isTerminating(object)) {
      if (isDue(world, member, tracker))
        yield { step: "delete-child", member, policy: policyFor(world, member, "auto") };
    } else if (object.finalizers.includes(FOREGROUND) && !isKind(object, KIND.namespace, KIND.pod, KIND.crd)) {
      const livelock = tracker.lateReads(object) >= LIVELOCK_READS;
      const isEmpty = children.every((child) => isKind(child.object, KIND.revision)) && seesAllChildren(world, object);
      if (isEmpty || livelock) yield { step: "finish-foreground", member, policy: "Background", livelock: !isEmpty };
    }
  }
}

/** Whether every owner is a member that is gone or waits for its children. Other cases are the collector's to judge. */
function isDue(world: World, { object, parent }: SelectedObject, tracker: Tracker): boolean {
  if (parent === undefined || object.owners.length === 0 || isVolumeOrContent(object)) return false;
  return object.owners.every(({ uid }) => {
    const owner = world.byUid(uid);
    if (tracker.recall(uid) === undefined) return false;
    // A StatefulSet writes its revision again for as long as it exists.
    return (
      owner === undefined ||
      (isTerminating(owner) && owner.finalizers.includes(FOREGROUND) && !isKind(object, KIND.revision))
    );
  });
}
