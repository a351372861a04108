import { distance } from "fastest-levenshtein";
import type { Policy } from "../../contract/request";
import { isTerminating, kindKey, resourceName, type ApiKind, type LiveObject } from "../../objects/object";
import { perWorld, type World } from "../../objects/world";
import { isDeletionPending } from "../../relations/cascade";
import { recreatorOf } from "../../relations/gitops/managers";
import { isOrphanedContent } from "../../relations/storage/reclaim";
import {
  claimOrSnapshotOf,
  isClaimOrSnapshot,
  isDynamic,
  isReleased,
  isVolumeOrContent,
} from "../../relations/storage/volumes";
import { managerOf, type Context } from "./context";
import { deadEndsOf } from "./dead-ends";
import { consentFor } from "./dependents";
import { withoutProof } from "./missing-proof";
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
  const isOursToDelete = !tombstone && root.role !== "reclaimed";
  const lacking = isOursToDelete ? [...lackingConsent(context, root, live)].map(toRefusal) : [];
  // Whoever deleted a terminating member has decided about it already.
  const refusals = [...hazards.filter((hazard) => !isTerminating(hazard.object)), ...lacking];
  const ours = refusals.length === 0 && (tombstone?.ours ?? root.role !== "reclaimed");
  const verdict = (action: DeletionGroup["action"], raised: Refusal[] = []): ReturnType<typeof judge> => ({
    deletionGroup: { root, members, action, ours: ours && raised.length === 0, hazards },
    refusals: raised,
  });

  if (tombstone || root.role === "reclaimed" || isTerminating(object)) return verdict("wait");
  if (root.missingProof === undefined && isDynamic(object) && !isOrphanedContent(world, object)) {
    const follows = claimOrSnapshotOf(world, object) !== undefined || isReleased(world, object);
    return follows ? verdict("wait") : verdict("stay", [toRefusal(say.dynamicVolume(object))]);
  }
  if (isDeletionPending(world, object) && !(ours && isOwn(root))) return verdict("wait");
  const all = [...refusals, ...[...deadEndsOf(context, root, live)].map(toRefusal)];
  return all.length === 0 ? verdict("delete") : verdict("stay", all);
}

function* lackingConsent(
  context: Context,
  root: SelectedObject,
  members: readonly SelectedObject[],
): Iterable<RefusalReason> {
  const { earlier } = context;
  const { object, reason, missingProof } = root;
  for (const member of members) if (member.isForeignContent) yield* foreignContent(context, member);
  for (const member of members) yield* misspelledKeys(context.world, context.policy, member.object);
  if (root.role === "target") return;
  const chased = earlier.timesChased(object);
  if (root.role === "content") {
    if (earlier.isRefill(object)) yield say.cameBack(object, reason, recreatorOf(object));
    return;
  }
  if (chased === 0 || (chased ?? 0) >= MOST_CHASES) yield say.cameBack(object, reason, recreatorOf(object));
  else if (missingProof !== undefined) yield withoutProof(context.world, object, reason, missingProof);
  else if (!isClaimOrSnapshot(object) && !isVolumeOrContent(object)) yield* againstPolicy(context, root, members);
}

/** The teardown does not delete it, but would cause its deletion. Data has checks of its own. */
function* foreignContent(context: Context, member: SelectedObject): Iterable<RefusalReason> {
  const { object, reason, prunedBy } = member;
  if (prunedBy !== undefined || isClaimOrSnapshot(object) || isTerminating(object)) return;
  if (context.policy.dependents === "keep") yield say.kept(object, reason, 'dependents is "keep"');
  else yield* againstPolicy(context, member, [member]);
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
  const managed = policy.evenManaged.dependents ? undefined : members.find((one) => managerOf(context, one.object));
  const manager = managed && managerOf(context, managed.object);
  for (const member of outside) yield say.outOfScope(member.object, member.reason, deletionScope.describe());
  if (outside.length > 0) return;
  for (const member of managed && managed !== root ? [managed] : shown) {
    if (manager !== undefined) yield say.managed(member.object, member.reason, manager, "dependents");
    else if (consentFor(context, object) !== "delete" && !context.exceptions.asksConsentFor(object))
      yield say.inUse(context.world, member.object, member.reason, context.policy);
  }
}

/** Whether someone else may be about to lift the refusal, so that it counts only once it has lasted a while. */
function isPatient(context: Context, root: SelectedObject, { code, object }: RefusalReason): boolean {
  // Somebody chose that number of replicas, and no restart changes it.
  if (code === "controller-scaled-down" && !context.earlier.hasDeleted) return false;
  // A backend or a controller may be in the middle of a restart.
  if (/^(api-service-down|webhook-down|driver-missing|eviction-blocked|controller-.*)$/.test(code)) return true;
  if (!context.exceptions.othersMayBeDeleting() && code !== "unreadable") return false;
  if (root.role === "target" || code === "protected" || code === "dead-end") return false;
  if (code === "in-use" || code === "managed" || code === "came-back" || code === "unreadable") return true;
  if (root.role === "content") return code === "data" && object === root.object;
  return consentFor(context, root.object) !== "delete";
}

const MOST_EDITS = 2;

const servedKeys = perWorld((world) => new Set(world.kinds.flatMap((kind) => [kind.group, kindKey(kind)])));

/**
 * A key of `externalKinds` that is meant to keep a database, and has a slip in it, must not let that database be deleted.
 * A key that matches nothing is no fault by itself, because one program may serve clusters with different add-ons.
 */
function* misspelledKeys(world: World, policy: Policy, object: LiveObject): Iterable<RefusalReason> {
  const { externalKinds = {} } = policy;
  const kind = world.kindOf(object);
  if (!kind || Object.hasOwn(externalKinds, kindKey(kind))) return;
  for (const [key, consent] of Object.entries(externalKinds)) {
    const meant = consent === "delete" || servedKeys(world).has(key) ? undefined : meantBy(key.toLowerCase(), kind);
    if (meant === undefined || Object.hasOwn(externalKinds, meant)) continue;
    yield {
      code: "kept",
      object,
      text: "would be deleted",
      cause: `The external policy "${consent}" is given for ${key}, which the cluster does not serve`,
      advice: [{ text: `If ${meant} is meant, write that. If it is not, give ${meant} a policy of its own.` }],
    };
  }
}

/** The key for this kind that the text is close to, as a typing slip, as kubectl's spelling, or as a part of it. */
function meantBy(text: string, kind: ApiKind): string | undefined {
  const isNear = (name: string): boolean => distance(text, name.toLowerCase()) <= MOST_EDITS;
  if ([kindKey(kind), resourceName(kind)].some(isNear) || text === kind.kind.toLowerCase()) return kindKey(kind);
  return kind.group !== "" && (isNear(kind.group) || `.${kind.group}.`.includes(`.${text}.`)) ? kind.group : undefined;
}
