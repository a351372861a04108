import { elapsed } from "../../../contract/policy-text";
import type { TeardownRequest } from "../../../contract/request";
import { findingAbout } from "../../../contract/verdict";
import type { LiveObject } from "../../../objects/object";
import { isDeletionPending } from "../../../relations/cascade";
import { podDependenciesOf } from "../../../relations/controllers/pod-dependencies";
import { needsNodes } from "../../../relations/node-needs";
import { nodesGoingWith } from "../../../relations/nodes";
import { areAllStopped } from "../../../relations/running";
import { podsOf } from "../../../relations/workloads";
import { troubleOf } from "../../diagnose/workload-trouble";
import type { Plan } from "../../plan/plan";
import type { Round } from "../../plan/planner";
import { publicationsOf } from "../../plan/records";
import { liveMembers, type DeletionGroup } from "../../select/selected-object";
import type { Gate, Delay } from "./gate";

interface Sync {
  /** The UIDs of the objects that the publisher has published. */
  objects: Set<string>;
  waitMs: number;
  /** When it has had its time after the last of them that went. */
  until: number;
  /** Set from when one of them goes until a scan shows that the publisher has run for its time. */
  state?: "syncing" | "stopped";
}

/** Keeps a DNS publisher running, and the teardown from ending, for one of its intervals after each of its objects. */
export class Publishing implements Gate {
  /** By the publisher's UID. */
  private readonly syncs = new Map<string, Sync>();

  constructor(private readonly request: TeardownRequest) {}

  check({ plan, gone, startedAt, isScan }: Round, now: number): Delay {
    const { settleSeconds, timeoutSeconds } = this.request.policy;
    for (const { publisher, objects, needsSeconds } of publicationsOf(plan, this.request)) {
      if (needsSeconds === undefined) continue;
      const seconds = settleSeconds ?? needsSeconds;
      // An object may have gone just before the teardown. That is only a guess, so it gets half the timeout at most.
      const until =
        objects.length === 0 && seconds > 0 ? now + Math.min(seconds, timeoutSeconds / 2) * 1000 : -Infinity;
      const sync = this.syncs.get(publisher.uid) ?? { objects: new Set(), waitMs: seconds * 1000, until };
      for (const { uid } of objects) sync.objects.add(uid);
      this.syncs.set(publisher.uid, sync);
    }
    const waiting = [...this.syncs].flatMap(([uid, sync]) => {
      const publisher = plan.world.byUid(uid);
      if (publisher === undefined || sync.waitMs === 0) return [];
      const hasLostOne = gone.some((one) => sync.objects.has(one.uid));
      const isStopped =
        sync.state && !isDeletionPending(plan.world, publisher) && areAllStopped(plan.world, [publisher]);
      // A publisher that has stopped gets its time again once it runs.
      if (hasLostOne || isStopped || sync.state === "stopped") {
        sync.until = now + sync.waitMs;
        sync.state = isStopped ? "stopped" : "syncing";
      } else if (isScan && startedAt >= sync.until) sync.state = undefined;
      return startedAt < sync.until ? { publisher, until: sync.until } : [];
    });
    if (waiting.length === 0) return {};
    const objects = waiting.map(({ publisher }) => publisher);
    return {
      groups: new Set(objects.flatMap((publisher) => groupsThatStop(plan, publisher))),
      delaysEnd: true,
      until: Math.min(...waiting.map(({ until }) => until)),
      awaited: { objects, reason: "its next sync removes DNS records" },
      finding: findingAbout(objects, "may not have removed its DNS records yet", {
        code: "in-progress",
        cause: "Time ran out before its next sync",
        advice: [
          ...objects.flatMap((publisher) => troubleOf(plan.world, publisher)?.advice ?? []),
          {
            text: `Leave it running for another ${elapsed((Math.max(...waiting.map(({ until }) => until)) - now) / 1000)}, then resume.`,
          },
        ],
      }),
    };
  }
}

function groupsThatStop({ world, groups }: Plan, publisher: LiveObject): DeletionGroup[] {
  const objectsOf = (group: DeletionGroup): LiveObject[] => liveMembers(group).map(({ object }) => object);
  const parts = new Set([publisher, ...podsOf(world, publisher), ...podDependenciesOf(world, publisher)]);
  const nodes = nodesGoingWith(world, groups.flatMap(objectsOf));
  const isOnNodes = nodes.size > 0 && needsNodes(world, publisher, nodes);
  return groups.filter(
    (group) =>
      objectsOf(group).some((one) => parts.has(one)) || (isOnNodes && nodesGoingWith(world, objectsOf(group)).size > 0),
  );
}
