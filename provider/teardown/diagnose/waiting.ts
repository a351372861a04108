import type { Waiting } from "../../contract/events";
import { isKind } from "../../objects/bodies";
import { KIND } from "../../objects/kinds";
import { isTerminating, kindKey, refKey, toRef, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { controllerFinalizers, FOREGROUND, isCsiFinalizer } from "../../relations/finalizers";
import { isVolumeOrContent } from "../../relations/storage/volumes";
import { isFinished } from "../../relations/workloads";
import { Urgency, type Status } from "./blocker";
import { containerStatus } from "./containers";
import { finalizerStatus } from "./controllers";
import { podStatus } from "./pods";
import { attachmentStatus, backingStatus, claimStatus } from "./storage";

/** What a status line says of these objects: like ones together, the most telling first. */
export function waitingFor(world: World, objects: readonly LiveObject[]): Waiting[] {
  const groups = new Map<string, { rank: number; reason: string; example: LiveObject; count: number }>();
  for (const object of objects) {
    const [rank, reason] = statusOf(world, object);
    const key = `${kindKey(object)} ${reason}`;
    const group = groups.get(key) ?? { rank, reason, example: object, count: 0 };
    // The same example every round, so that a line changes only when something has.
    if (refKey(object) < refKey(group.example)) group.example = object;
    group.count++;
    groups.set(key, group);
  }
  return [...groups.values()]
    .sort((a, b) => a.rank - b.rank || b.count - a.count || refKey(a.example).localeCompare(refKey(b.example)))
    .map(({ example, count, reason }) => ({ example: toRef(example), count, reason }));
}

function statusOf(world: World, object: LiveObject): Status {
  if (isKind(object, KIND.attachment)) return attachmentStatus(object);
  const finalizers = isTerminating(object) ? controllerFinalizers(object).filter((one) => !isCsiFinalizer(one)) : [];
  const [own] = finalizers.map((finalizer) => finalizerStatus(world, object, finalizer)).sort(([a], [b]) => a - b);
  if (isVolumeOrContent(object)) return own ?? backingStatus(world, object);
  if (!isTerminating(object)) return [Urgency.queued, "Kubernetes has yet to delete it"];
  if (isKind(object, KIND.pod) && !(own && isFinished(object))) return podStatus(world, object);
  const children: Status | undefined = object.finalizers.includes(FOREGROUND)
    ? [Urgency.queued, "what it owns goes first"]
    : undefined;
  return own ?? claimStatus(world, object) ?? children ?? containerStatus(object) ?? [Urgency.queued, "terminating"];
}
