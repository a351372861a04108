import type { Reader } from "../cluster/cluster";
import type { PlanSummary } from "../contract/events";
import { DEFAULT_POLICY,type Target,type TeardownRequest } from "../contract/request";
import { plan } from "./plan/plan";
import { summarize } from "./plan/summary";
import { describeTarget,type TargetNotes } from "./plan/target-notes";
import { History } from "./plan/tracker";
import { Survey } from "./scan/scanner";
import { focusOf } from "./scan/scope";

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
