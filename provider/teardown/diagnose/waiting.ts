import type { Waiting } from "../../contract/events";
import { bodyOf, isKind } from "../../objects/bodies";
import { KIND } from "../../objects/kinds";
import { isTerminating, kindKey, refKey, toRef, type LiveObject } from "../../objects/object";
import { perObject, type World } from "../../objects/world";
import { missingDriversOf } from "../../relations/csi-plugins";
import { CLAIM_PROTECTION, controllerFinalizers, FOREGROUND, isCsiFinalizer } from "../../relations/finalizers";
import { attachmentsOf, dataOf, isReclaimed, isVolumeOrContent } from "../../relations/volumes";
import { isFinished, nodeOf } from "../../relations/workloads";
import { podsPinning } from "./storage";
import { seesControllers, suspectsOf } from "./suspects";
import { nodeOutage, troubleOf } from "./workload-trouble";

/** From what needs a person, through what someone is working on, to what only waits for other objects. */
const Rank = { trouble: 0, unseen: 1, finalizer: 2, work: 3, queued: 4 } as const;

type Reason = readonly [rank: number, text: string];

const stateOf = perObject((world, workload) => troubleOf(world, workload)?.state);

/** What a status line says of these objects: like ones together, the most telling first. */
export function waitingFor(world: World, objects: readonly LiveObject[]): Waiting[] {
  const groups = new Map<string, { rank: number; reason: string; example: LiveObject; count: number }>();
  for (const object of objects) {
    const [rank, reason] = reasonOf(world, object);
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

function reasonOf(world: World, object: LiveObject): Reason {
  if (isKind(object, KIND.attachment)) {
    const error = bodyOf(object, KIND.attachment).status?.detachError;
    return error ? [Rank.trouble, `the detach fails: ${error.message ?? ""}`] : [Rank.work, "detaching"];
  }
  const finalizers = isTerminating(object) ? controllerFinalizers(object).filter((one) => !isCsiFinalizer(one)) : [];
  const [own] = finalizers.map((finalizer) => finalizerReason(world, object, finalizer)).sort(([a], [b]) => a - b);
  if (isKind(object, KIND.volume) || (isVolumeOrContent(object) && !own)) return own ?? backingReason(world, object);
  if (!isTerminating(object)) return [Rank.queued, "Kubernetes has yet to delete it"];
  if (isKind(object, KIND.pod) && !(own && isFinished(object))) return podReason(world, object);
  if (own) return own;
  if (object.finalizers.includes(CLAIM_PROTECTION) && podsPinning(world, object).length > 0) {
    return [Rank.queued, "a pod still uses it"];
  }
  if (object.finalizers.includes(FOREGROUND)) return [Rank.queued, "what it owns goes first"];
  return [Rank.queued, isKind(object, KIND.namespace, KIND.crd) ? "Kubernetes is emptying it" : "terminating"];
}

function finalizerReason(world: World, object: LiveObject, finalizer: string): Reason {
  const states = suspectsOf(world, object, finalizer).map(({ workload }) => stateOf(world, workload));
  if (states.length === 0) {
    return [Rank.unseen, `finalizer ${finalizer}${seesControllers(world) ? ", with no controller visible" : ""}`];
  }
  if (states.includes(undefined)) return [Rank.finalizer, `finalizer ${finalizer}`];
  return [Rank.trouble, `finalizer ${finalizer}, whose controller ${states[0]}`];
}

function podReason(world: World, pod: LiveObject): Reason {
  const node = nodeOf(pod);
  const outage = nodeOutage(world, node);
  if (outage) return [Rank.trouble, `node ${node} ${outage}`];
  const [driver] = missingDriversOf(world, pod);
  if (driver) return [Rank.trouble, `CSI driver ${driver} has no running pod on its node`];
  return [Rank.work, isFinished(pod) ? "its node is cleaning up" : "stopping"];
}

function backingReason(world: World, backing: LiveObject): Reason {
  if (dataOf(world, backing) !== undefined) return [Rank.queued, "its claim goes first"];
  if (attachmentsOf(world, backing).length > 0) return [Rank.queued, "it is still attached"];
  if (!isReclaimed(backing)) return [Rank.work, "its driver has yet to let go of it"];
  return [Rank.work, `its driver has yet to delete the ${isKind(backing, KIND.volume) ? "disk" : "snapshot"}`];
}
