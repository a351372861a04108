import type { Notice } from "../../contract/notices";
import type { Policy } from "../../contract/request";
import { distinct } from "../../objects/collections";
import { isCustom } from "../../objects/kinds";
import { refKey, type LiveObject } from "../../objects/object";
import { generatedFor, isLoadBalancer } from "../../relations/network/load-balancers";
import { isDueToBeMarked, type Plan } from "../plan/plan";
import type { Round } from "../plan/planner";
import { isOwn, type DeletionGroup } from "../select/selected-object";
import type { Write } from "./write";
import { collectorWrites, rootPolicy } from "./propagation";
import { dueReleasesOf } from "./releases";

/** The writes that the plan calls for now, and why some releases are not among them. Only `startable` groups may begin. */
export function writesOf(
  { plan, tracker }: Round,
  startable: readonly DeletionGroup[],
  policy: Policy,
  clusterNow: number,
): { writes: Write[]; withheld: Notice[] } {
  const { world, groups, refusals, blockingListFailures } = plan;
  if (blockingListFailures.length > 0) return { writes: [], withheld: [] };
  const mayStart = startFilter(plan);
  const deletes = startable.filter(mayStart).flatMap((group): Write[] => {
    const { root, action } = group;
    if (isDueToBeMarked(plan, group, policy)) return [{ step: "mark-content", member: root }];
    return action === "delete" ? [{ step: "delete", member: root, policy: rootPolicy(world, root, policy) }] : [];
  });
  const releasable = refusals.length === 0 && policy.releaseFinalizers.length > 0 ? startable : [];
  const releases = releasable.map((group) => dueReleasesOf(plan, group, policy.releaseFinalizers, clusterNow));
  const collection = groups.flatMap((group) => [...collectorWrites(world, group, policy, tracker)]);
  return {
    writes: [...collection, ...deletes, ...releases.flatMap(({ writes }) => writes)],
    withheld: releases.flatMap(({ withheld }) => withheld),
  };
}

/**
 * A refusal stops every deletion, with one exception. If all that stays was generated, with no owner reference, for
 * the target's own objects, those go first: their controller then removes the rest.
 */
export function startFilter({ refusals, groups }: Plan): (deletionGroup: DeletionGroup) => boolean {
  if (refusals.length === 0) return () => true;
  if (refusals.some(({ code, patient }) => code !== "in-use" || !patient)) return () => false;
  const own = groups
    .map(({ root }) => root)
    .filter((root) => isOwn(root) && (isCustom(root.object) || isLoadBalancer(root.object)));
  const parents = distinct(refusals.map(({ root }) => root)).map((staying) =>
    own.filter(({ object }) => mayHaveGenerated(object, staying)),
  );
  const mayStart = new Set(parents.every((some) => some.length > 0) ? parents.flat() : []);
  return ({ root }) => mayStart.has(root);
}

/** A label names the parent, or the parent's controller wrote the object, and others only added finalizers. */
function mayHaveGenerated(parent: LiveObject, object: LiveObject): boolean {
  const named = generatedFor(object);
  if (named !== undefined) return refKey(named) === refKey(parent);
  const controllers = Object.values(parent.finalizerManagers);
  // A manager that wrote the whole parent is its user's tool.
  const isControllers = (manager: string): boolean => controllers.includes(manager) && parent.managers.length > 1;
  const finalizing = Object.values(object.finalizerManagers);
  return (
    object.managers.some(isControllers) &&
    object.managers.every((one) => isControllers(one) || finalizing.includes(one))
  );
}
