import type { Advice, Decision, Finding } from "../../contract/events";
import { findingOf } from "../../contract/verdict";
import { groupBy } from "../../objects/collections";
import { kindKey, toRef } from "../../objects/object";
import { MAX_COMMANDS } from "../diagnose/blocker";
import { unreadableFindings } from "../diagnose/unreadable";
import type { Refusal } from "../select/selected-object";
import type { Plan } from "./plan";

/** Why the plan may not run, with like objects folded. What will not pass by itself comes first. */
export function refusalsOf({ world, refusals, blockingListFailures }: Plan): Finding[] {
  const groups = groupBy(
    refusals.toSorted((a, b) => Number(a.patient) - Number(b.patient)),
    ({ code, cause, root, object, decision }) =>
      decision
        ? [decision.policy, decision.key, decision.choices].join(" ")
        : [code, cause, kindKey(root), kindKey(object), root === object].join(" "),
  );
  return [...unreadableFindings(world, blockingListFailures), ...[...groups.values()].map(toFinding)];
}

function toFinding(group: readonly Refusal[]): Finding {
  const { root, object, text, ...verdict } = group[0] as Refusal;
  const objects = [...new Set(group.map((one) => one.object))];
  const roots = new Set(group.map((one) => one.root));
  const above = root === object ? [] : [{ subject: toRef(root), others: roots.size - 1, text: "would have to go" }];
  const chain = [...above, { subject: toRef(object), others: objects.length - 1, text }];
  const decision = decisionOf(group);
  return { ...findingOf({ ...verdict, advice: adviceOf(group) }, chain, objects), ...(decision && { decision }) };
}

/** The first refusal's advice. A kubectl command is about one object, so it is followed by those for the others. */
function adviceOf(group: readonly Refusal[]): Advice[] {
  return (group[0] as Refusal).advice.flatMap((first, index) => {
    if (first.kubectl === undefined) return first;
    const commands = group.flatMap(({ advice }) => (advice[index]?.kubectl ? advice[index] : []));
    return [...new Map(commands.map((one) => [one.kubectl?.join(" "), one])).values()].slice(0, MAX_COMMANDS);
  });
}

/** It has the first object's id, and the size of them all. */
function decisionOf(group: readonly Refusal[]): Decision | undefined {
  const decisions = [...new Map(group.map(({ object, decision }) => [object, decision])).values()];
  const bytes = decisions.reduce((sum, one) => sum + (one?.bytes ?? 0), 0);
  return decisions[0] && { ...decisions[0], bytes: bytes > 0 ? bytes : undefined };
}
