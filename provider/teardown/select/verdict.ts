import { isTerminating } from "../../objects/object";
import { isDeletionPending } from "../../relations/cascade";
import { recreatorOf, stateHolderOf } from "../../relations/managers";
import { dataOf, isClaimOrSnapshot, isDynamic, isVolumeOrContent, isReleased } from "../../relations/volumes";
import type { Context } from "./context";
import { consentFor } from "./dependents";
import { doubted } from "./doubts";
import { safetyChecksOf } from "./safety-checks";
import { isOwn, type DeletionGroup, type Refusal, type SelectedObject } from "./selected-object";
import type { RefusalReason } from "./wording";
import * as say from "./wording";

const MOST_CHASES = 3;

/** Decides about a root with its whole cascade, before anything of it is deleted. */
export function judge(
  context: Context,
  root: SelectedObject,
  members: SelectedObject[],
): { deletionGroup: DeletionGroup; refusals: Refusal[] } {
  const { world } = context;
  const { object, tombstone } = root;
  const live = members.filter((member) => member.tombstone === undefined);
  const toRefusal = (refusalReason: RefusalReason): Refusal => ({
    ...refusalReason,
    root: object,
    patient: isPatient(context, root, refusalReason),
  });
  const hazards = live.flatMap((member) => [...safetyChecksOf(context, member)]).map(toRefusal);
  const lacking = tombstone || root.role === "reclaimed" ? [] : [...lackingConsent(context, root, live)].map(toRefusal);
  // Whoever deleted a terminating member has decided about it already.
  const refusals = [...hazards.filter((hazard) => !isTerminating(hazard.object)), ...lacking];
  const ours = refusals.length === 0 && (tombstone?.ours ?? root.role !== "reclaimed");
  const verdict = (action: DeletionGroup["action"], raised: Refusal[] = []): ReturnType<typeof judge> => ({
    deletionGroup: { root, members, action, ours, hazards },
    refusals: raised,
  });

  if (tombstone || root.role === "reclaimed" || isTerminating(object)) return verdict("wait");
  if (isVolumeOrContent(object) && isDynamic(object)) {
    const follows = dataOf(world, object) !== undefined || isReleased(world, object);
    return follows ? verdict("wait") : verdict("stay", [toRefusal(say.dynamicVolume(object))]);
  }
  if (isDeletionPending(world, object) && !(ours && isOwn(root))) return verdict("wait");
  return ours ? verdict("delete") : verdict("stay", refusals);
}

function* lackingConsent(
  context: Context,
  root: SelectedObject,
  members: readonly SelectedObject[],
): Iterable<RefusalReason> {
  const { earlier } = context;
  const { object, reason, doubt } = root;
  if (root.role === "target") return;
  const chased = earlier.timesChased(object);
  if (root.role === "content") {
    if (earlier.isRefill(object)) yield say.cameBack(object, reason, recreatorOf(object));
    return;
  }
  if (chased === 0 || (chased ?? 0) >= MOST_CHASES) yield say.cameBack(object, reason, recreatorOf(object));
  else if (doubt !== undefined) yield doubted(context.world, object, reason, doubt);
  else if (!isClaimOrSnapshot(object)) yield* againstPolicy(context, root, members);
}

function* againstPolicy(
  context: Context,
  root: SelectedObject,
  members: readonly SelectedObject[],
): Iterable<RefusalReason> {
  const { policy, deletionScope } = context;
  const { object } = root;
  const selected = members.filter(({ role }) => role === "dependent");
  const shown = selected.length === 0 || root.role === "dependent" ? [root] : selected;
  const outside = deletionScope.contains(object)
    ? members.filter((one) => !deletionScope.containsNamespaceOf(one.object))
    : [root];
  const holderOf = (one: SelectedObject): string | undefined =>
    stateHolderOf(context.world, one.object, policy.uidsInState);
  const managed = policy.evenManaged.dependents ? undefined : members.find(holderOf);
  const holder = managed && holderOf(managed);
  for (const member of outside) yield say.outOfScope(member.object, member.reason, deletionScope.describe());
  if (outside.length > 0) return;
  for (const member of managed && managed !== root ? [managed] : shown) {
    if (holder !== undefined) yield say.managed(member.object, member.reason, holder, "dependents");
    else if (policy.dependents !== "delete") yield say.inUse(context.world, member.object, member.reason);
  }
}

function isPatient(context: Context, root: SelectedObject, { code, object }: RefusalReason): boolean {
  if (root.role === "target" || code === "protected") return false;
  if (code === "in-use" || code === "managed" || code === "came-back" || code === "unreadable") return true;
  if (root.role === "content") return code === "data" && object === root.object;
  return consentFor(context, root.object) !== "delete";
}
