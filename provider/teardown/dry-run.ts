// Deletions that are planned and not made. Nothing here writes to the cluster.
import type { Reader } from "../cluster/cluster";
import type { PlanSummary } from "../contract/events";
import type { TeardownRequest } from "../contract/request";
import { distinct } from "../objects/collections";
import { resourceName } from "../objects/object";
import type { World } from "../objects/world";
import { crdOf } from "../relations/containment";
import { plan } from "./plan/plan";
import { summarize } from "./plan/summary";
import { Tracker } from "./plan/tracker";
import { Scanner } from "./scan/scanner";
import { scanScopeOf, startFor } from "./scan/scope";

/** What a teardown would do now. It shares the teardown's own first step. */
export function planTeardown(reader: Reader, request: TeardownRequest): Promise<PlanSummary> {
  return scanFor(reader, request, (world) => planOn(world, request));
}

/** What a teardown would do in this World. */
export function planOn(world: World, request: TeardownRequest): PlanSummary {
  const tracker = Tracker.first(world, request);
  return summarize(plan(world, request, tracker), request, tracker);
}

/** Reads no more of the cluster than `ask` needs, and may call it several times. */
export function scanFor<Answer>(
  reader: Reader,
  request: TeardownRequest,
  ask: (world: World) => Answer,
): Promise<Answer> {
  return new Scanner(reader, startFor(request.target)).scanFor(scanScopeOf(request), ask);
}

/** Reads the whole cluster, so that several teardowns can be planned on one World. */
export function scanAll(reader: Reader, requests: readonly TeardownRequest[]): Promise<World> {
  const scopes = requests.map((request) => scanScopeOf(request));
  const named = scopes.flatMap((scope) => scope.named);
  const namespaces = distinct(scopes.flatMap((scope) => scope.namespaces));
  return new Scanner(reader).scan({ named, namespaces, triesDeletions: scopes.some((one) => one.triesDeletions) });
}

/** The World once these objects are gone, and with them the kinds of the CRDs among them. */
export function worldWithout(world: World, gone: readonly string[]): World {
  const uids = new Set(gone);
  if (uids.size === 0) return world;
  return world.without(uids, world.kinds.filter((kind) => uids.has(crdOf(world, kind)?.uid ?? "")).map(resourceName));
}
