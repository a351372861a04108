import type { Disk, Kept, PlannedStep, PlanSummary } from "../../contract/events";
import type { TeardownRequest } from "../../contract/request";
import { distinct, groupBy, sortedBy, sortedByName } from "../../objects/collections";
import { refKey, toRef, type ObjectRef } from "../../objects/object";
import { handleOf } from "../../relations/drivers";
import { isDestroyedWithClaim, leaksItsDisk } from "../../relations/reclaim";
import { dataRefOf, isVolumeOrContent } from "../../relations/volumes";
import { Strength } from "../order/relation";
import { liveMembers, type DeletionGroup, type Left, type TrackerView } from "../select/selected-object";
import type { Plan } from "./plan";
import { refusalsOf, remedyFor } from "./refusals";
import { goneKindWarnings, unreadVolumesWarning } from "./unread";
import { warningsOf } from "./warnings";

const refsOf = (groups: readonly DeletionGroup[]): ObjectRef[] =>
  sortedByName(groups.map(({ root }) => toRef(root.object)));

/** The plan as users see it. */
export function summarize(plan: Plan, request: TeardownRequest, earlier: TrackerView): PlanSummary {
  const { groups, depths, edges, left } = plan;
  const objects = groups.flatMap(liveMembers).map(({ object }) => object);
  const stages = groupBy(
    sortedBy(groups, ({ root }) => refKey(root.object)),
    (deletionGroup) => depths.get(deletionGroup),
  );
  return {
    stages: Array.from({ length: stages.size }, (_, depth) => (stages.get(depth) ?? []).map(toStep)),
    edges: edges.map(({ before, after, evidence, strength }) => ({
      before: refsOf(before),
      after: refsOf(after),
      evidence,
      certainty: strength <= Strength.guess ? "guess" : "evidence",
    })),
    disks: groups.flatMap((deletionGroup) => disksOf(plan, deletionGroup)),
    uids: objects.map(({ uid }) => uid),
    kept: left.map(toKept),
    refusals: refusalsOf(plan),
    remedy: remedyFor(plan, request, earlier),
    warnings: [
      ...warningsOf(plan, request),
      ...goneKindWarnings(plan.world, request.target),
      ...distinct([unreadVolumesWarning(plan.world, objects)]),
    ],
  };
}

export function toKept({ object, reason, abandoned }: Left): Kept {
  return { object: toRef(object), reason, abandoned };
}

function toStep({ root, members, action }: DeletionGroup): PlannedStep {
  const cascade = members.slice(1).map(({ object }) => toRef(object));
  return { object: toRef(root.object), action, reason: root.reason, cascade };
}

function disksOf({ world }: Plan, deletionGroup: DeletionGroup): Disk[] {
  return liveMembers(deletionGroup).flatMap(({ object }) => {
    if (!isVolumeOrContent(object) || !isDestroyedWithClaim(world, object) || leaksItsDisk(world, object)) return [];
    const claim = dataRefOf(object);
    return [{ object: toRef(object), handle: handleOf(object), claim: claim && toRef(claim) }];
  });
}
