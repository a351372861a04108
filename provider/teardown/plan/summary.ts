import type { PlannedStep, PlanSummary } from "../../contract/events";
import type { TeardownRequest } from "../../contract/request";
import { distinct, groupBy, sortedBy, sortedByName } from "../../objects/collections";
import { refKey, toRef, type ObjectRef } from "../../objects/object";
import { Strength } from "../order/relation";
import { parentsToDelete } from "../select/exceptions";
import { liveMembers, type DeletionGroup } from "../select/selected-object";
import { effectsOf, platformOf } from "./outside";
import { hooksOf, postDeleteOf } from "./hooks";
import type { Plan } from "./plan";
import { refusalsOf } from "./refusals";
import { skippedHooksWarning } from "./skipped-hooks";
import type { Tracker } from "./tracker";
import { goneKindWarnings, unreadVolumesWarning } from "./required-lists";
import { warningsOf } from "./warnings";
import { waysOn } from "./ways-on";
import { withheldReleases } from "./withheld-releases";

const refsOf = (groups: readonly DeletionGroup[]): ObjectRef[] =>
  sortedByName(groups.map(({ root }) => toRef(root.object)));

/** The plan as users see it. */
export function summarize(plan: Plan, request: TeardownRequest, earlier: Tracker): PlanSummary {
  const { groups, depths, edges } = plan;
  const objects = groups.flatMap(liveMembers).map(({ object }) => object);
  const parents = parentsToDelete(plan.exceptions);
  const stages = groupBy(
    sortedBy(groups, ({ root }) => refKey(root.object)),
    (deletionGroup) => depths.get(deletionGroup),
  );
  const hooks = [
    ...hooksOf(plan, request, earlier).hooks.map(({ object, weight, state }) => ({ object, weight, state })),
    ...postDeleteOf(plan.world, request).hooks,
  ];
  const { findings, ...ways } = waysOn(refusalsOf(plan), plan, request, earlier);
  return {
    ...(plan.exceptions.preventsReturn && { blocksCreation: true }),
    ...(hooks.length > 0 && { hooks }),
    stages: Array.from({ length: stages.size }, (_, depth) => (stages.get(depth) ?? []).map(toStep)),
    edges: edges.map(({ before, after, evidence, strength }) => ({
      before: refsOf(before),
      after: refsOf(after),
      evidence,
      certainty: strength <= Strength.guess ? "guess" : "evidence",
    })),
    ...effectsOf(plan, request.policy),
    ...platformOf(plan),
    uids: [...objects, ...parents].map(({ uid }) => uid),
    refusals: findings,
    ...ways,
    warnings: [
      ...distinct([unreadVolumesWarning(plan.world, objects), skippedHooksWarning(plan.world, request, earlier)]),
      ...warningsOf(plan, request),
      ...withheldReleases(plan, request.policy.releaseFinalizers),
      ...goneKindWarnings(plan.world, request.target),
    ],
  };
}

function toStep({ root, members, action }: DeletionGroup): PlannedStep {
  const cascade = members.slice(1).map(({ object }) => toRef(object));
  return { object: toRef(root.object), action, reason: root.reason, cascade };
}
