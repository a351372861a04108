import type { Advice } from "../../contract/events";
import type { TeardownRequest } from "../../contract/request";
import { kubectlOn } from "../../contract/verdict";
import { isKind } from "../../objects/bodies";
import { reach } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { nameOf, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { cascadeOf, isDeletionPending } from "../../relations/cascade";
import { describeGitOpsParentOf } from "../../relations/gitops/gitops";
import { recreatorOf } from "../../relations/gitops/managers";
import { backendsLostWith } from "../select/dependents";
import { WORKLOAD_KINDS } from "../../relations/workloads";
import type { Selection } from "../select/select";
import {
  liveMembers,
  type DeletionGroup,
  type Left,
  type Refusal,
  type SelectedObject,
} from "../select/selected-object";
import { cameBack } from "../select/wording";
import type { Survivor, Tracker } from "./tracker";

/** An object that must be gone before the teardown may succeed, and that we do not delete. */
interface Awaited {
  object: LiveObject;
  reason: string;
  /** Set if nothing is deleting it. */
  refusal?: Omit<Refusal, "root" | "object">;
}

/**
 * A selection is made afresh from each read, so an object drops out of it when its link to the target is deleted. The
 * audit compares it with the earlier reads: whatever was once selected is gone, is awaited, or is reported as left.
 * It never selects anything for deletion.
 */
export function audited(world: World, request: TeardownRequest, selection: Selection, tracker: Tracker): Selection {
  const members = selection.groups.flatMap(liveMembers);
  const settled = new Set([...members, ...selection.left].map(({ object }) => object.uid));
  const dropped = tracker.survivors.filter(({ object }) => !settled.has(object.uid));
  const awaited = dropped.flatMap((survivor) => stillAwaited(world, request, survivor) ?? []);
  const returned = tracker.returned.filter(({ object }) => !settled.has(object.uid));
  // In a cluster that is going, a workload holds nothing outside it. A claim that it made would be selected.
  const isHarmless = (object: LiveObject): boolean =>
    selection.exceptions.stopsAllWorkloads && isKind(object, ...WORKLOAD_KINDS);
  // Whatever puts an object back may itself be about to go, so this delays only the end of the run.
  if (selection.groups.length === 0) {
    awaited.push(
      ...returned
        .filter(({ object, wasOurs }) => wasOurs && !isFreshClaim(object) && !isHarmless(object))
        .map(({ object }) => awaitedAgain(world, object)),
    );
  }
  awaited.push(
    ...halfDeadWebhooks(world, request, selection, tracker).filter(({ object }) => !settled.has(object.uid)),
  );

  const groups = awaited.flatMap((one) => deletionGroupOf(world, one, settled) ?? []);
  const left = [
    ...dropped.map(({ object, reason }) => leave(object, `it was in the plan (it ${reason}), but is no longer`)),
    ...returned
      .filter(({ role }) => role !== "target")
      .map(({ object }) => leave(object, "it is a new object under the name of one that is gone")),
  ];
  return {
    ...selection,
    groups: [...selection.groups, ...groups],
    refusals: [
      ...selection.refusals,
      ...awaited.flatMap(({ object, refusal }) => (refusal ? [{ ...refusal, root: object, object }] : [])),
    ],
    left: [...selection.left, ...left.filter(({ object }) => !settled.has(object.uid))],
  };
}

function leave(object: LiveObject, reason: string): Left {
  return { object, reason, abandoned: false };
}

/** Set for an object that a GitOps parent should prune, or that an earlier run was waiting for. */
function stillAwaited(
  world: World,
  { policy }: TeardownRequest,
  { object, reason, pruning, isLeftover }: Survivor,
): Awaited | undefined {
  const parent = pruning && world.byUid(pruning.parent.uid);
  // A parent that stays may drop the object from its list, and another parent may take the object over.
  const isOwed =
    pruning && !(parent && parent.deletedAt === undefined) && describeGitOpsParentOf(object) === pruning.tracking;
  if (!isOwed && !isLeftover) return undefined;
  if (parent !== undefined || isDeletionPending(world, object)) return { object, reason };
  // The first run has reported this object, so the user may decide to live with it.
  if (isLeftover && policy.dependents === "keep") return undefined;
  const text = pruning ? `should have gone with ${nameOf(pruning.parent)}` : "was left by an earlier run";
  const cause = pruning
    ? `${nameOf(pruning.parent)} is gone, and its controller did not delete what it listed`
    : "No controller is deleting what the earlier run left";
  const advice: Advice[] = [
    kubectlOn("If the object should go, delete it yourself, then resume:", "delete", object, "--wait=false"),
    { text: "To leave the object, and every other dependent too:", remedy: { dependents: "keep" } },
  ];
  return { object, reason, refusal: { code: "not-pruned", text, cause, advice, patient: true } };
}

/** Deleting a claim and making another is how a volume is reset. The disk that was meant is gone all the same. */
function isFreshClaim(object: LiveObject): boolean {
  return isKind(object, KIND.claim) && object.owners.length === 0 && describeGitOpsParentOf(object) === undefined;
}

function awaitedAgain(world: World, object: LiveObject): Awaited {
  const reason = "was deleted";
  if (isDeletionPending(world, object)) return { object, reason };
  return { object, reason, refusal: { ...cameBack(object, reason, recreatorOf(object)), patient: false } };
}

/** A configuration with other, working webhooks may not be deleted, but the one that loses its backend would block requests. */
function halfDeadWebhooks(
  world: World,
  { target, policy }: TeardownRequest,
  selection: Selection,
  tracker: Tracker,
): Awaited[] {
  if (policy.dependents === "keep") return [];
  return backendsLostWith({ world, target, earlier: tracker }, selection.groups.flatMap(liveMembers))
    .filter(({ user, isPartial }) => isPartial && !selection.deletionScope.ignores(user))
    .map(({ user: caller }) => {
      const text = "has a fail-closed webhook that loses its backend, and would block requests";
      const cause = "Its other webhooks have other backends, so it is not deleted";
      const advice = [kubectlOn("Remove that webhook from it, then retry:", "edit", caller)];
      return { object: caller, reason: text, refusal: { code: "webhook-down", text, cause, advice, patient: true } };
    });
}

/** The object with all that it owns, unless an earlier group has it. Each of them is added to `settled`. */
function deletionGroupOf(
  world: World,
  { object, reason, refusal }: Awaited,
  settled: Set<string>,
): DeletionGroup | undefined {
  if (settled.has(object.uid)) return undefined;
  settled.add(object.uid);
  const root: SelectedObject = { object, role: "cascade", reason, children: [] };
  const members = reach([root], (parent) => {
    for (const { object: child } of cascadeOf(world, parent.object, ["owner"])) {
      if (settled.has(child.uid) || child.owners.length > 1) continue;
      settled.add(child.uid);
      parent.children.push({
        object: child,
        role: "cascade",
        reason: `goes with ${nameOf(parent.object)}`,
        parent,
        children: [],
      });
    }
    return parent.children;
  });
  return { root, members: [...members], action: refusal ? "stay" : "wait", ours: false, hazards: [] };
}
