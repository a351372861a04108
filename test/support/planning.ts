import { DEFAULT_POLICY, type Policy, type Target, type TeardownRequest } from "../../provider/contract/request";
import { nameOf } from "../../provider/objects/object";
import { World } from "../../provider/objects/world";
import { decide, type Situation } from "../../provider/teardown/execute/decide";
import type { Gate, Delay } from "../../provider/teardown/execute/gates/gate";
import type { Plan } from "../../provider/teardown/plan/plan";
import { Planner } from "../../provider/teardown/plan/planner";
import { warningsOf } from "../../provider/teardown/plan/warnings";
import { waysOn } from "../../provider/teardown/plan/ways-on";
import { refOf } from "./rounds";
import { worldOf, type Objects } from "./worlds";

export const CONSENT = { dependents: "delete", volumes: "delete" } as const;

/** These objects, as the manifests of a set or of `delete -f`. */
export const declared = (...objects: Objects): Target => ({
  objects: objects.flat().map(refOf),
  declared: true,
  abandonKept: true,
});

/** What a teardown makes of its first scan, which shows this World or these objects. */
export function planOf(target: Target, policy: Partial<Policy>, ...given: [World] | Objects) {
  return plansOf(target, policy, given[0] instanceof World ? given[0] : worldOf(...(given as Objects)))[0];
}

/** The same for each scan of one teardown, five seconds apart. */
export function plansOf(target: Target, policy: Partial<Policy>, ...worlds: World[]) {
  const read = teardownOf(target, policy);
  return worlds.map((world, index) => read((index + 1) * 5, world));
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
    const delays = gates.map((gate) => gate.check(round, now + 1) as Delay);
    const times = { now: now + 1, clusterNow: Date.now(), isOutOfTime };
    const decision = decide({ round, policy: request.policy, delays, history, hasHooksToRun, obstacles, ...times });
    obstacles = decision.obstacles;
    const writes = decision.type === "write" ? decision.writes : [];
    for (const { step, member } of writes) {
      if (step === "delete" && !history.has(member.object.uid)) tracker.recordDelete(member, now + 2);
    }
    const result = decision.type === "finish" ? decision.result : undefined;
    return {
      ...describePlan(plan),
      plan,
      request,
      round,
      decision,
      result,
      isDone: result === "done",
      writes: writes.map(({ step, member }) => `${step} ${nameOf(member.object)}`),
      get remedy() {
        return waysOn([], plan, request, tracker).remedy;
      },
      notices: decision.notices.map(({ text }) => text),
      get warnings() {
        return warningsOf(plan, request)
          .map(({ text }) => text)
          .join("\n");
      },
    };
  };
}

function describePlan(plan: Plan) {
  const members = plan.groups.flatMap((group) => group.members);
  const stages: string[][] = [];
  for (const group of plan.groups.filter(({ action }) => action === "delete"))
    (stages[plan.depths.get(group)] ??= []).push(nameOf(group.root.object));
  return {
    members: members.map(({ object }) => nameOf(object)).sort(),
    /** The objects that get a DELETE of their own, in order. */
    stages: stages.filter(Boolean).map((stage) => stage.sort()),
    /** Why each member goes. */
    reasons: Object.fromEntries(members.map(({ object, reason }) => [nameOf(object), reason])),
    /** Why each object that is left stays. */
    left: Object.fromEntries(plan.left.map(({ object, reason }) => [nameOf(object), reason])),
    refusals: plan.refusals.map(({ code, object }) => `${code}: ${nameOf(object)}`),
    causes: plan.refusals.map(({ cause }) => cause).join("\n"),
    advice: plan.refusals.flatMap(({ advice }) => advice.map(({ text }) => text)).join("\n"),
    /** Every refusal in words, with its advice. */
    said: plan.refusals
      .flatMap(({ object, text, cause, advice }) => [
        `${nameOf(object)} ${text}: ${cause}`,
        ...advice.map(({ text, kubectl = [] }) => [text, ...kubectl].join(" ")),
      ])
      .join("\n"),
    unread: plan.blockingListFailures.map(({ listFailure }) => listFailure.kind),
  };
}
