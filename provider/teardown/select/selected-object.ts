import type { Decision, Kept } from "../../contract/events";
import type { Verdict } from "../../contract/verdict";
import { reach } from "../../objects/collections";
import type { LiveObject } from "../../objects/object";
import type { ClaimTemplate } from "../../objects/stored";

/**
 * - `target`, `content`: the teardown's own. They go.
 * - `dependent`: needs the target. `owner`: is above a dependent. These two go only by policy.
 * - `cascade`: goes with its parent.
 * - `reclaimed`: goes without a write of ours, as a volume does after its claim. It is only waited for.
 */
export type Membership = "target" | "content" | "dependent" | "owner" | "cascade" | "reclaimed";

/** An object that the teardown answers for. */
export interface SelectedObject {
  object: LiveObject;
  role: Membership;
  /** Reads after the object's name. */
  reason: string;
  /** Why no policy may delete it, although it must go. */
  missingProof?: MissingProof;
  /** Set if it is gone, and what it leaves behind is not known to be. */
  tombstone?: Tombstone;
  /** The GitOps parent that should delete it. If it outlives that parent, the teardown has failed. */
  prunedBy?: LiveObject;
  /** Set for a claim that its parent's controller is expected to delete, going by a finalizer's name or a profile. */
  isPresumed?: boolean;
  /** Set if it goes only with its Namespace or CRD, and gets no DELETE of its own. */
  isForeignContent?: boolean;
  /** The member whose deletion takes it along. */
  parent?: SelectedObject;
  children: SelectedObject[];
}

export type MissingProof =
  | "weak-evidence"
  | "beyond-consent"
  | "marked"
  | "stranded"
  | "recreated"
  | "several-owners"
  | "unreadable-owner"
  | "orphaning-owner";

/** A member of an earlier read. */
export interface Remembered extends Pick<SelectedObject, "object" | "role" | "reason"> {
  /** It lacked proof, or was a controller's to delete, or went with such an object. Nothing is selected for its sake. */
  isOnlyAwaited: boolean;
}

export interface Tombstone extends Remembered {
  /** Whether we may delete what it leaves behind. */
  ours: boolean;
}

/** A member that gets its own DELETE, with all that this takes along. */
export interface DeletionGroup {
  root: SelectedObject;
  /** The root first, and parents before their children. */
  members: SelectedObject[];
  action: "delete" | "wait" | "stay";
  /** Whether the policy covers all of it, so that the teardown may delete its children ahead of the garbage collector. */
  ours: boolean;
  /** What would be lost against the policy if it went. */
  hazards: Refusal[];
}

/** One reason not to delete a group. */
export interface Refusal extends Verdict {
  root: LiveObject;
  /** The root, or the member that the refusal is about. */
  object: LiveObject;
  /** Reads after that object's name. */
  text: string;
  /** Someone else may be about to delete it, so that it is refused only once it has stayed a while. */
  patient: boolean;
  /** The choice that lifts it. Here `id` and `bytes` are those of the one object. */
  decision?: Decision;
}

/** What earlier reads of the same teardown have shown. */
export interface TrackerView {
  /** The target's objects that still exist, by the UIDs that they had at the first read. */
  readonly targets: readonly LiveObject[];
  readonly tombstones: readonly Tombstone[];
  /** Earlier members that still exist. */
  readonly former: readonly Remembered[];
  readonly claimTemplates: readonly ClaimTemplate[];
  /** The `refKey` of each member that has gone. */
  readonly goneKeys: ReadonlySet<string>;
  /** The last object that went under each of those names. */
  readonly gone: readonly LiveObject[];
  /** What the run that this one resumes left behind, if it still exists. */
  readonly leftovers: readonly LiveObject[];
  /** Whether the run has found that it cannot block creation. */
  readonly cannotBlock: boolean;
  /** Whether this run has deleted anything yet. */
  readonly hasDeleted: boolean;
  /** The last sight of the member with that UID. */
  recall(uid: string): LiveObject | undefined;
  /** Why an earlier read of a whole cluster found that its controllers need the object, if one did. */
  whyNeeded(object: LiveObject): string | undefined;
  /** How often we have deleted an object of that name, if it has had another UID. */
  timesChased(object: LiveObject): number | undefined;
  /** Whether it appeared after the first deletion. */
  isNewcomer(object: LiveObject): boolean;
  /** Whether it appeared after its namespace had been emptied too often. */
  isRefill(object: LiveObject): boolean;
}

export type Left = Omit<Kept, "object"> & { object: LiveObject };

export function isOwn({ role }: Pick<SelectedObject, "role">): boolean {
  return role === "target" || role === "content";
}

/** Whether the controller of its parent, and not Kubernetes, is to delete it with that parent. */
export function isTakenByController({ role, prunedBy, isPresumed }: SelectedObject): boolean {
  return role === "cascade" && (prunedBy !== undefined || isPresumed === true);
}

/** Whether only a controller's cascade selected it. The teardown then deletes neither it nor what depends on it. */
export function isLeftToController(member: SelectedObject): boolean {
  for (let one: SelectedObject | undefined = member; one?.role === "cascade"; one = one.parent) {
    if (isTakenByController(one)) return true;
  }
  return false;
}

/** The member, then each parent above it. */
export function lineOf(member: SelectedObject): SelectedObject[] {
  return [...reach([member], ({ parent }) => (parent ? [parent] : []))];
}

export function rootOf(member: SelectedObject): SelectedObject {
  let root = member;
  while (root.parent !== undefined) root = root.parent;
  return root;
}

export function liveMembers(deletionGroup: DeletionGroup): SelectedObject[] {
  return deletionGroup.members.filter(({ tombstone }) => tombstone === undefined);
}
