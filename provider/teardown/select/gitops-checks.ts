// Dead ends that involve a GitOps parent. The teardown never deletes in a parent's place, so it has no way around them.
import type { Advice } from "../../contract/events";
import { kubectlOn } from "../../contract/verdict";
import { isKind } from "../../objects/bodies";
import { reach } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { isTerminating, nameOf, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { isDeletionPending } from "../../relations/cascade";
import { claimsOfStatefulSet } from "../../relations/storage/claim-templates";
import { controllerFinalizers } from "../../relations/finalizers";
import {
  gitOpsParentOf,
  healersOf,
  prunableBy,
  pruningObstacleOf,
  type GitOpsParent,
} from "../../relations/gitops/gitops";
import { needsLostWith, type Need } from "../../relations/needs";
import { livingOwners, withDescendants } from "../../relations/owners";
import { claimsOf, isClaimOrSnapshot, podsUsing } from "../../relations/storage/volumes";
import type { Context } from "./context";
import { isReleasedByPolicy } from "./deletion-scope";
import { consentFor } from "./dependents";
import { isLeftToController, lineOf, type SelectedObject } from "./selected-object";
import { deleteByHand, type RefusalReason } from "./wording";

function patch(world: World, parent: LiveObject, change: keyof GitOpsParent["tool"]["patches"], text: string): Advice {
  const { tool } = gitOpsParentOf(world, parent) as GitOpsParent;
  // A parent may be managed by another one, which undoes what kubectl changes under its own field manager.
  const flags = ["--type=merge", "--field-manager=k8s-teardown", `--patch=${JSON.stringify(tool.patches[change])}`];
  return kubectlOn(text, "patch", parent, ...flags);
}

/** A parent that is not part of the teardown would put the root back. */
export function* putBack(
  { world, builder, exceptions }: Context,
  { object, role, reason }: SelectedObject,
): Iterable<RefusalReason> {
  if (exceptions.preventsReturn) return;
  const parent = healersOf(world, object).find((one) => !builder.has(one) && !isDeletionPending(world, one));
  if (parent === undefined) return;
  // A namespace ends the repetition when it goes. That is too late only if each copy makes a disk or the like.
  const namespace = world.find(KIND.namespace, object.namespace);
  if (role !== "target" && namespace && builder.has(namespace) && !makesSomething(world, object)) return;
  const advice = [
    patch(world, parent, "pause", `Remove it from the source of ${nameOf(parent)}. Or pause that, then retry:`),
  ];
  yield {
    code: "came-back",
    object,
    text: reason,
    cause: `${nameOf(parent)} manages it, and would put it back`,
    advice,
  };
}

function makesSomething(world: World, object: LiveObject): boolean {
  return [...withDescendants(world, [object])].some(
    (one) => isClaimOrSnapshot(one) || claimsOf(world, one).length > 0 || controllerFinalizers(one).length > 0,
  );
}

/** The member is a parent that is set to prune, and would not. */
export function* wouldNotPrune({ world, builder, policy }: Context, parent: LiveObject): Iterable<RefusalReason> {
  const gitOps = gitOpsParentOf(world, parent);
  if (gitOps === undefined) return;
  const resume = patch(world, parent, "resume", "Resume it, then retry:");
  if (gitOps.paused && !gitOps.tool.finalizesWhilePaused) {
    if (controllerFinalizers(parent).every((finalizer) => isReleasedByPolicy(policy, finalizer))) return;
    const cause = "Its controller does not remove its finalizer while it is paused";
    yield { code: "dead-end", object: parent, text: "is paused", cause, advice: [resume] };
    return;
  }
  const obstacle = pruningObstacleOf(world, parent);
  if (obstacle === undefined || policy.dependents === "keep") return;
  const why = obstacle.type === "paused" ? "is suspended" : `prunes as ${nameOf(obstacle.account)}, which is gone`;
  const advice = [
    obstacle.type === "paused" ? resume : { text: `Restore ${nameOf(obstacle.account)} and its rights, then retry.` },
    deleteByHand("Or, to leave its objects running, delete it yourself:", parent),
  ];
  const cause = `${nameOf(parent)} ${why}, so it would go without pruning`;
  for (const object of prunableBy(world, parent)) {
    if (!builder.covers(object) && !isDeletionPending(world, object))
      yield { code: "dead-end", object, text: "would be left behind", cause, advice };
  }
}

/** A parent would prune something that another object still needs in order to go. */
export function* prunesWhatIsNeeded(context: Context, members: readonly SelectedObject[]): Iterable<RefusalReason> {
  const { world, builder, policy } = context;
  const byObject = new Map(members.map((member) => [member.object, member]));
  const below = reach(
    members.filter(({ prunedBy }) => prunedBy !== undefined),
    ({ children }) => children,
  );
  const pruned = new Set(members.filter((member) => below.has(member)).map(({ object }) => object));
  const lost = pruned.size === 0 ? [] : needsLostWith(world, pruned);
  for (const need of lost.filter(({ via }) => via !== "backend")) {
    if (need.finalizer !== undefined && isReleasedByPolicy(policy, need.finalizer)) continue;
    const user = byObject.get(need.user);
    // A server may go while its users stay, as it does in a plain delete.
    if (need.via === "server" && user === undefined) continue;
    const providers = need.providers.map((provider) => byObject.get(provider) as SelectedObject);
    // The order rules see to a user that gets a DELETE of its own.
    const isSafe = user
      ? providers.some((provider) => isPrunedBefore(world, user, provider))
      : builder.has(need.user) || consentFor(context, need.user) === "keep";
    if (!isSafe) yield prunedTooEarly(world, need, parentOf(providers[0] as SelectedObject) as LiveObject);
  }
  for (const { user: object, isPartial } of lost.filter(({ via }) => via === "backend")) {
    if (builder.has(object) || policy.dependents === "keep") continue;
    const cause = "Its backend would be pruned, and it would then block requests to the API server";
    const advice = [
      isPartial
        ? kubectlOn("Remove that webhook from it, then retry:", "edit", object)
        : kubectlOn("Delete it yourself, then retry:", "delete", object),
    ];
    yield { code: "dead-end", object, text: "would be left behind", cause, advice };
  }
}

/** The nearest GitOps parent that takes the member along. */
function parentOf(member: SelectedObject): LiveObject | undefined {
  return lineOf(member).find(({ prunedBy }) => prunedBy !== undefined)?.prunedBy;
}

/** Whether their common parent waits for the first to be gone before it deletes the second. */
function isPrunedBefore(world: World, first: SelectedObject, second: SelectedObject): boolean {
  const [firstLine, secondLine] = [lineOf(first), lineOf(second)];
  const common = firstLine.find((member) => secondLine.includes(member)) as SelectedObject;
  const tool = gitOpsParentOf(world, common.object)?.tool;
  const [firstWave, secondWave] = [firstLine, secondLine].map((line) => {
    const branch = line[line.indexOf(common) - 1];
    return branch && tool?.waveOf?.(branch.object);
  });
  return firstWave !== undefined && secondWave !== undefined && firstWave > secondWave;
}

function prunedTooEarly(world: World, { user, providers, role, grade }: Need, parent: LiveObject): RefusalReason {
  const cause = `${nameOf(parent)} would prune ${role}, ${nameOf(providers[0] as LiveObject)}, before that work is done`;
  const advice = [
    {
      text: `Remove ${user === parent ? "its other objects" : "these objects"} first, from their source if they have one, and wait until they are gone.`,
    },
    patch(world, parent, "orphan", "Or turn its pruning off, and then delete its objects by name or by manifest:"),
  ];
  const text = `${grade === "proof" ? "needs" : "seems to need"} ${role} in order to go`;
  return { code: "dead-end", object: user, text, cause, advice };
}

/** A pod that stays mounts a claim that a controller is going to delete. The claim would never go, once that pod has a node. */
export function* pinnedClaims(
  { world, builder }: Context,
  members: readonly SelectedObject[],
): Iterable<RefusalReason> {
  for (const { object: claim, isPresumed } of members.filter(
    (one) => isKind(one.object, KIND.claim) && isLeftToController(one) && !isTerminating(one.object),
  )) {
    for (const pod of podsUsing(world, claim)) {
      if (builder.has(pod) || isDeletionPending(world, pod)) continue;
      // An operator that deletes a StatefulSet's claims deletes the StatefulSet too, even if it does not own it.
      if (isPresumed && livingOwners(world, pod).some((one) => claimsOfStatefulSet(world, one).includes(claim)))
        continue;
      const cause = "A controller would delete that claim, and nothing in this teardown deletes the pod";
      const advice = [{ text: "Delete the pod's workload first, or name it as a target too." }];
      yield { code: "in-use", object: pod, text: `mounts claim ${claim.name}`, cause, advice };
    }
  }
}
