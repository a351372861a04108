import { DEFAULT_POLICY, type Policy, type Target } from "../../provider/contract/request";
import { groupOf, nameOf } from "../../provider/objects/object";
import { World } from "../../provider/objects/world";
import { noticeText } from "../../provider/report/notices";
import { writesOf } from "../../provider/teardown/execute/writes";
import { plan } from "../../provider/teardown/plan/plan";
import { remedyFor } from "../../provider/teardown/plan/refusals";
import { Tracker } from "../../provider/teardown/plan/tracker";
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

/** The decisions of one teardown whose scans give these Worlds in turn. */
export function decisions(target: Target, options: Partial<Policy>, ...worlds: World[]) {
  const request = { target, policy: { ...DEFAULT_POLICY, ...options } };
  const tracker = new Tracker(request);
  return worlds.map((world, index) => {
    const now = (index + 1) * 5000;
    tracker.observe({ world, isScan: true, startedAt: now }, now + 1);
    const current = plan(world, request, tracker);
    tracker.record(current.groups, now + 1);
    const circumstances = { policy: request.policy, tracker, isHeldBack: () => false, clusterNow: Date.now() };
    const { writes, withheld } = writesOf(current, circumstances);
    for (const { step, member } of writes) if (step === "delete") tracker.recordDelete(member, now + 2);
    return {
      writes: writes.map(({ step, member }) => `${step} ${nameOf(member.object)}`),
      refusals: current.refusals.map(({ code, object }) => `${code}: ${nameOf(object)}`),
      remedy: remedyFor(current, request, tracker),
      isDone: current.groups.length === 0 && current.blockingListFailures.length === 0,
      left: current.left.map(({ object }) => nameOf(object)),
      withheld: withheld.map(noticeText),
    };
  });
}
