import { DEFAULT_POLICY, type Policy, type Target, type TeardownRequest } from "../../provider/contract/request";
import { groupOf, nameOf } from "../../provider/objects/object";
import { World } from "../../provider/objects/world";
import { decide, type Situation } from "../../provider/teardown/execute/decide";
import type { Gate, Hold } from "../../provider/teardown/execute/gates/gate";
import { Planner } from "../../provider/teardown/plan/planner";
import { remedyFor } from "../../provider/teardown/plan/refusals";
import type { KubeObject } from "../rig/api";

export function refOf({ apiVersion, kind, metadata: { name, namespace } }: KubeObject) {
  return { group: groupOf(apiVersion), kind, name, namespace };
}

export function terminating(object: KubeObject, ...finalizers: string[]): KubeObject {
  const all = [...(object.metadata.finalizers ?? []), ...finalizers];
  return { ...object, metadata: { ...object.metadata, deletionTimestamp: "2020-01-01T00:00:00Z", finalizers: all } };
}

/** The same World, if that kind could not be listed. */
export function blindTo(world: World, kind: string, { denied }: { denied: boolean }): World {
  const listFailure = {
    group: world.kinds.find((one) => one.kind === kind).group,
    kind,
    listedIn: [],
    denied,
    cause: { type: denied ? "forbidden" : "failed" } as const,
    reason: "no",
  };
  return new World(
    world.objects.filter((object) => object.kind !== kind),
    world.kinds,
    [listFailure],
  );
}

type Extras = Partial<TeardownRequest> & { gates?: Gate[] };

interface ReadOptions extends Partial<Pick<Situation, "history" | "isOutOfTime" | "hasHooksToRun">> {
  isScan?: boolean;
}

/** Feeds one teardown's Planner and `decide`, at times that the test gives in seconds. Every delete counts as accepted. */
export function teardownOf(target: Target, options: Partial<Policy> = {}, { gates = [], ...more }: Extras = {}) {
  const request = { target, policy: { ...DEFAULT_POLICY, ...options }, ...more };
  const planner = new Planner(request);
  let obstacles: Situation["obstacles"] = new Map();
  return (
    seconds: number,
    world: World,
    { isScan = true, history = new Map(), isOutOfTime = false, hasHooksToRun }: ReadOptions = {},
  ) => {
    const now = seconds * 1000;
    const round = planner.next({ world, isScan, startedAt: now }, now + 1);
    const { plan, tracker } = round;
    const holds = gates.map((gate) => gate.check(round, now + 1) as Hold);
    const times = { now: now + 1, clusterNow: Date.now(), isOutOfTime };
    const decision = decide({ round, policy: request.policy, holds, history, hasHooksToRun, obstacles, ...times });
    obstacles = decision.obstacles;
    const writes = decision.type === "write" ? decision.writes : [];
    for (const { step, member } of writes) {
      if (step === "delete" && !history.has(member.object.uid)) tracker.recordDelete(member, now + 2);
    }
    return {
      request,
      round,
      decision,
      result: decision.type === "finish" ? decision.result : undefined,
      writes: writes.map(({ step, member }) => `${step} ${nameOf(member.object)}`),
      refusals: plan.refusals.map(({ code, object }) => `${code}: ${nameOf(object)}`),
      remedy: remedyFor(plan, request, tracker),
      left: plan.left.map(({ object }) => nameOf(object)),
      notices: decision.notices.map(({ text }) => text),
    };
  };
}

/** The decisions of one teardown whose scans give these Worlds in turn, five seconds apart. */
export function decisions(target: Target, options: Partial<Policy>, ...worlds: World[]) {
  const read = teardownOf(target, options);
  return worlds.map((world, index) => {
    const { writes, refusals, remedy, result, left, notices } = read((index + 1) * 5, world);
    return { writes, refusals, remedy, isDone: result === "done", left, withheld: notices };
  });
}
