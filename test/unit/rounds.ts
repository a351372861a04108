import { DEFAULT_POLICY,type Policy,type Target } from "../../provider/contract/request";
import { groupOf,nameOf } from "../../provider/objects/object";
import { World } from "../../provider/objects/world";
import { movesOf } from "../../provider/teardown/execute/writes";
import { plan } from "../../provider/teardown/plan/plan";
import { remedyFor } from "../../provider/teardown/plan/refusals";
import { History } from "../../provider/teardown/plan/tracker";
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
  const gap = { group: world.kinds.find((one) => one.kind === kind).group, kind, listedIn: [], denied, reason: "no" };
  return new World(
    world.objects.filter((object) => object.kind !== kind),
    world.kinds,
    [gap],
  );
}

/** The decisions of one teardown whose scans give these Worlds in turn. */
export function decisions(target: Target, options: Partial<Policy>, ...worlds: World[]) {
  const request = { target, policy: { ...DEFAULT_POLICY, ...options } };
  const history = new History(request);
  return worlds.map((world, index) => {
    const now = (index + 1) * 5000;
    history.observe({ world, isScan: true, startedAt: now }, now + 1);
    const current = plan(world, request, history);
    history.record(current.units, now + 1);
    const circumstances = { policy: request.policy, history, isHeldBack: () => false, clusterNow: Date.now() };
    const { moves, withheld } = movesOf(current, circumstances);
    for (const { step, member } of moves) if (step === "delete") history.recordDelete(member, now + 2);
    return {
      writes: moves.map(({ step, member }) => `${step} ${nameOf(member.object)}`),
      objections: current.objections.map(({ code, object }) => `${code}: ${nameOf(object)}`),
      remedy: remedyFor(current, request, history),
      isDone: current.units.length === 0 && current.unknowns.length === 0,
      left: current.left.map(({ object }) => nameOf(object)),
      withheld,
    };
  });
}
