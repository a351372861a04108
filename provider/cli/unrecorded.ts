// What a recording or a dump lacks reaches the engine as a missing right. No right would help, and nothing can be
// deleted from here, so it is listed and is no refusal.
import type { Explanation, PlanSummary } from "../contract/events";
import type { Notice } from "../contract/notices";
import { isUnread } from "../contract/verdict";
import { distinct } from "../objects/collections";
import { listed } from "../objects/text";

const MOST_LISTED = 12;

const reworded = (text: string): string =>
  text.replace(/^(Your role|These credentials) may not list/, "The file lacks some or all objects of");

export function withChecksNotRun(plan: PlanSummary): PlanSummary {
  const causes = distinct(plan.refusals.filter(isUnread).map(({ cause }) => reworded(cause).replace(/^The /, "the ")));
  if (causes.length === 0) return plan;
  const text = `Some checks could not run, so a plan of the live cluster may refuse more: ${listed(causes, MOST_LISTED)}.`;
  const notice: Notice = { code: "not-checked", text };
  return { ...plan, refusals: plan.refusals.filter((one) => !isUnread(one)), warnings: [notice, ...plan.warnings] };
}

export function withoutAdviceOnRights(explanation: Explanation): Explanation {
  const advice = [{ text: "Ask the live cluster, or record it with a role that may list every kind." }];
  return {
    ...explanation,
    findings: explanation.findings.map((one) => (isUnread(one) ? { ...one, code: "unreadable", advice } : one)),
    warnings: explanation.warnings.map((notice) => ({ ...notice, text: reworded(notice.text) })),
  };
}
