import type { Reader } from "../cluster/cluster";
import type { PlanSummary } from "./events";
import { focusOf } from "./focus";
import { History } from "./history";
import { plan } from "./plan";
import { DEFAULT_POLICY, type Target, type TeardownRequest } from "./request";
import { summarize } from "./summary";
import { Survey } from "./survey";
import { describeTarget, type TargetNotes } from "./target-notes";

/** What a teardown would do now. It shares the teardown's own first step. */
export async function planTeardown(reader: Reader, request: TeardownRequest): Promise<PlanSummary> {
  const world = await new Survey(reader).scan(focusOf(request));
  const history = History.first(world, request);
  return summarize(plan(world, request, history), request, history);
}

/** What a guard would answer for now. */
export async function inspectTarget(reader: Reader, target: Target): Promise<TargetNotes> {
  const world = await new Survey(reader).scan(focusOf({ target, policy: DEFAULT_POLICY }));
  return describeTarget(world, target);
}
