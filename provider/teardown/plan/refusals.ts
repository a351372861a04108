import { isDeepStrictEqual } from "node:util";
import type { Finding, Remedy } from "../../contract/events";
import { merged } from "../../contract/policy-table";
import { overridden, type TeardownRequest } from "../../contract/request";
import { groupBy } from "../../objects/collections";
import { kindKey, toRef } from "../../objects/object";
import { unreadableFindings } from "../diagnose/unreadable";
import { select } from "../select/select";
import type { Refusal, TrackerView } from "../select/selected-object";
import type { Plan } from "./plan";

/** Why the plan may not run, with like objects folded. What will not pass by itself comes first. */
export function refusalsOf({ world, refusals, blockingListFailures }: Plan): Finding[] {
  const groups = groupBy(
    refusals.toSorted((a, b) => Number(a.patient) - Number(b.patient)),
    ({ code, cause, root, object }) => [code, cause, kindKey(root), kindKey(object), root === object].join(" "),
  );
  return [...unreadableFindings(world, blockingListFailures), ...[...groups.values()].map(toFinding)];
}

function toFinding(group: readonly Refusal[]): Finding {
  const { code, root, object, text, cause, certainty = "evidence", notes = [], advice } = group[0] as Refusal;
  const objects = [...new Set(group.map((one) => one.object))].map(toRef);
  const roots = new Set(group.map((one) => one.root));
  const above = root === object ? [] : [{ subject: toRef(root), others: roots.size - 1, text: "would have to go" }];
  const chain = [...above, { subject: toRef(object), others: objects.length - 1, text }];
  return { chain, objects, code, cause, certainty, notes, advice };
}

/** One consent can uncover the need for another. */
const MOST_TRIALS = 4;

/** The least change of policy under which nothing is refused, found by selecting again with it. */
export function remedyFor(plan: Plan, { target, policy }: TeardownRequest, earlier: TrackerView): Remedy | undefined {
  let remedy: Remedy = {};
  let { refusals } = plan;
  for (let trial = 0; trial < MOST_TRIALS && refusals.length > 0; trial++) {
    // Only a refusal's first advice is ever chosen for the reader.
    const wider = refusals.reduce((all, { advice }) => merged(advice[0]?.remedy, all), remedy);
    if (isDeepStrictEqual(wider, remedy)) return undefined;
    remedy = wider;
    refusals = select(plan.world, { target, policy: overridden(policy, remedy) }, earlier).refusals;
  }
  return refusals.length === 0 && plan.refusals.length > 0 ? remedy : undefined;
}
