import { isTerminating } from "../../objects/object";
import { isOnItsWayOut } from "../../relations/cascade";
import { recreatorOf,stateHolderOf } from "../../relations/managers";
import { dataOf,isBacking,isData,isDynamic } from "../../relations/volumes";
import type { Context } from "./context";
import { consentFor } from "./dependents";
import { isReleased } from "./reclaimed";
import { hazardsOf } from "./safety-checks";
import { isOwn,type Member,type Objection,type Unit } from "./selected-object";
import type { Complaint } from "./wording";
import * as say from "./wording";

const MOST_CHASES = 3;

/** Decides about a root with its whole cascade, before anything of it is deleted. */
export function judge(context: Context, root: Member, members: Member[]): { unit: Unit; objections: Objection[] } {
  const { world } = context;
  const { object, ghost } = root;
  const live = members.filter((member) => member.ghost === undefined);
  const toObjection = (complaint: Complaint): Objection => ({
    ...complaint,
    root: object,
    patient: isPatient(context, root, complaint),
  });
  const hazards = live.flatMap((member) => [...hazardsOf(context, member)]).map(toObjection);
  const lacking = ghost || root.role === "follower" ? [] : [...lackingConsent(context, root, live)].map(toObjection);
  // Whoever deleted a terminating member has decided about it already.
  const objections = [...hazards.filter((hazard) => !isTerminating(hazard.object)), ...lacking];
  const ours = objections.length === 0 && (ghost?.ours ?? root.role !== "follower");
  const verdict = (action: Unit["action"], raised: Objection[] = []): ReturnType<typeof judge> => ({
    unit: { root, members, action, ours, hazards },
    objections: raised,
  });

  if (ghost || root.role === "follower" || isTerminating(object)) return verdict("wait");
  if (isBacking(object) && isDynamic(object)) {
    const follows = dataOf(world, object) !== undefined || isReleased(world, object);
    return follows ? verdict("wait") : verdict("stay", [toObjection(say.dynamicVolume(object))]);
  }
  if (isOnItsWayOut(world, object) && !(ours && isOwn(root))) return verdict("wait");
  return ours ? verdict("delete") : verdict("stay", objections);
}

function* lackingConsent(context: Context, root: Member, members: readonly Member[]): Iterable<Complaint> {
  const { memory } = context;
  const { object, reason, doubt } = root;
  if (root.role === "target") return;
  const chased = memory.timesChased(object);
  if (root.role === "content") {
    if (memory.isRefill(object)) yield say.cameBack(object, reason, recreatorOf(object));
    return;
  }
  if (chased === 0 || (chased ?? 0) >= MOST_CHASES) yield say.cameBack(object, reason, recreatorOf(object));
  else if (doubt !== undefined) yield say.doubted(object, reason, doubt);
  else if (!isData(object)) yield* againstPolicy(context, root, members);
}

function* againstPolicy(context: Context, root: Member, members: readonly Member[]): Iterable<Complaint> {
  const { policy, bound } = context;
  const { object } = root;
  const selected = members.filter(({ role }) => role === "dependent");
  const shown = selected.length === 0 || root.role === "dependent" ? [root] : selected;
  const outside = bound.contains(object) ? members.filter((one) => !bound.containsNamespaceOf(one.object)) : [root];
  const managed = policy.evenManaged.dependents ? undefined : members.find((one) => stateHolderOf(one.object));
  const holder = managed && stateHolderOf(managed.object);
  for (const member of outside) yield say.outOfScope(member.object, member.reason, bound.describe());
  if (outside.length > 0) return;
  for (const member of managed && managed !== root ? [managed] : shown) {
    if (holder !== undefined) yield say.managed(member.object, member.reason, holder, "dependents");
    else if (policy.dependents !== "delete") yield say.inUse(context.world, member.object, member.reason);
  }
}

function isPatient(context: Context, root: Member, { code, object }: Complaint): boolean {
  if (root.role === "target" || code === "protected") return false;
  if (code === "in-use" || code === "managed" || code === "came-back" || code === "unreadable") return true;
  if (root.role === "content") return code === "data" && object === root.object;
  return consentFor(context, root.object) !== "delete";
}
