// Post-delete hooks run once all else is gone, and need their namespaces until then. So they get a teardown of their own.
import { SYSTEM_CLOCK, type Clock } from "../cluster/clock";
import type { Cluster } from "../cluster/cluster";
import { allLosses, joinedOutcome, type Outcome, type TeardownEvent } from "../contract/events";
import type { TeardownRequest } from "../contract/request";
import { refKey, type ObjectRef } from "../objects/object";
import { planOn, scanFor } from "./dry-run";
import { hooksToRun, postDeleteOf } from "./plan/hooks";
import { runLoop, type TeardownOptions } from "./execute/loop";

/** Reads, plans and deletes until nothing is left. Only an error of the whole connection is thrown. */
export async function tearDown(
  cluster: Cluster,
  request: TeardownRequest,
  options: TeardownOptions = {},
  clock: Clock = SYSTEM_CLOCK,
): Promise<Outcome> {
  const { target, policy } = request;
  if (!target.objects || hooksToRun(request, "post-delete").length === 0)
    return runLoop(cluster, request, options, clock);

  const startedAt = clock.now();
  const { plan, later, hooks } = await scanFor(cluster.reader, request, (world) => ({
    plan: planOn(world, request),
    ...postDeleteOf(world, request),
  }));
  const { onEvent = () => undefined } = options;
  onEvent({ type: "planned", plan });
  const run = (changes: Partial<typeof target>, earlier?: Outcome, endsOnceAllowed = false): Promise<Outcome> => {
    const timeoutSeconds = Math.max(1, policy.timeoutSeconds - (clock.now() - startedAt) / 1000);
    const part = { ...request, target: { ...target, ...changes }, policy: { ...policy, timeoutSeconds } };
    const forward = (event: TeardownEvent): void => {
      if (event.type === "planned" || event.type === "finished") return;
      onEvent(event.type === "progress" && earlier ? progressAfter(earlier, event) : event);
    };
    return runLoop(cluster, part, { ...options, onEvent: forward, endsOnceAllowed }, clock);
  };
  const isAmong = (refs: readonly ObjectRef[]): ((ref: ObjectRef) => boolean) => {
    const keys = new Set(refs.map(refKey));
    return (ref) => keys.has(refKey(ref));
  };
  const isLater = isAmong(later);
  const install = { objects: target.objects.filter((ref) => !isLater(ref)) };
  // A refusal over the hooks' namespaces must come before the first deletion, though they are deleted last.
  const runOnceAllowed = async (): Promise<Outcome> => {
    const waited = await run({}, undefined, true);
    return waited.result === "done" ? joined({ ...waited, kept: [] }, await run(install, waited)) : waited;
  };
  const first = await (plan.refusals.length > 0 ? runOnceAllowed() : run(install));

  const kept = plan.kept.filter(({ object }) => isLater(object));
  const isKept = isAmong(kept.map(({ object }) => object));
  const isHook = isAmong(hooks.map(({ object }) => object));
  const objects = target.objects.filter((ref) => (isLater(ref) && !isKept(ref)) || isHook(ref));
  const last = {
    objects,
    hookEvent: "post-delete",
    claimTemplates: [],
    ...(hooks.length === 0 && { hooks: [] }),
  } as const;
  const outcome =
    first.result === "done" ? joined({ ...first, kept: [...first.kept, ...kept] }, await run(last, first)) : first;
  onEvent({ type: "finished", outcome });
  return outcome;
}

function progressAfter(
  { gone, seconds, losses = allLosses([]) }: Outcome,
  next: TeardownEvent & { type: "progress" },
): TeardownEvent {
  return {
    ...next,
    gone: gone.length + next.gone,
    total: gone.length + next.total,
    seconds: seconds + next.seconds,
    losses: allLosses([losses, next.losses ?? {}]),
  };
}

function joined(first: Outcome, last: Outcome): Outcome {
  // It is too late for a refusal, which says that nothing was deleted.
  const result = last.result === "refused" && first.written > 0 ? "blocked" : last.result;
  return joinedOutcome([first], { ...last, result });
}
