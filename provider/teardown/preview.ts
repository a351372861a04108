import type { Reader } from "../cluster/cluster";
import type { PlanSummary } from "../contract/events";
import type { TeardownRequest } from "../contract/request";
import { plan } from "./plan/plan";
import { summarize } from "./plan/summary";
import { Tracker } from "./plan/tracker";
import { Scanner } from "./scan/scanner";
import { scanScopeOf, startFor } from "./scan/scope";

/** What a teardown would do now. It shares the teardown's own first step. */
export function planTeardown(reader: Reader, request: TeardownRequest): Promise<PlanSummary> {
  return new Scanner(reader, startFor(request.target)).scanFor(scanScopeOf(request), (world) => {
    const tracker = Tracker.first(world, request);
    return summarize(plan(world, request, tracker), request, tracker);
  });
}
