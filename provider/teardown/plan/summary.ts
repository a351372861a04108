import type { PlannedStep, PlanSummary } from "../../contract/events";
import type { TeardownRequest } from "../../contract/request";
import { distinct, groupBy, sortedBy, sortedByName } from "../../objects/collections";
import { refKey, toRef, type ObjectRef } from "../../objects/object";
import { Strength } from "../order/relation";
import { liveMembers, type DeletionGroup, type TrackerView } from "../select/selected-object";
import { balancerOf, diskOf, toKept } from "./outside";
import { hooksOf, skippedHooksWarning } from "./hooks";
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
  const hooks = hooksOf(plan, request, earlier).hooks.map(({ object, weight, state }) => ({
    object,
    weight,
    state,
  }));
  return {
    ...(hooks.length > 0 && { hooks }),
    stages: Array.from({ length: stages.size }, (_, depth) => (stages.get(depth) ?? []).map(toStep)),
    edges: edges.map(({ before, after, evidence, strength }) => ({
      before: refsOf(before),
      after: refsOf(after),
      evidence,
      certainty: strength <= Strength.guess ? "guess" : "evidence",
    })),
    disks: distinct(objects.map((object) => diskOf(plan.world, object))),
    balancers: distinct(objects.map(balancerOf)),
    uids: objects.map(({ uid }) => uid),
    kept: left.map((each) => toKept(plan.world, each)),
    refusals: refusalsOf(plan),
    remedy: remedyFor(plan, request, earlier),
    warnings: [
      ...distinct([unreadVolumesWarning(plan.world, objects), skippedHooksWarning(plan.world, request, earlier)]),
      ...warningsOf(plan, request),
      ...goneKindWarnings(plan.world, request.target),
    ],
  };
}

function toStep({ root, members, action }: DeletionGroup): PlannedStep {
  const cascade = members.slice(1).map(({ object }) => toRef(object));
  return { object: toRef(root.object), action, reason: root.reason, cascade };
}
