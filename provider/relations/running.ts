// Whether a workload does its work. The plan, the run and `why` all ask here.
import { conditionOf, isKind } from "../objects/bodies";
import { KIND, parseKindKey } from "../objects/kinds";
import { isTerminating, type LiveObject, type ObjectRef } from "../objects/object";
import { perObject, type World } from "../objects/world";
import {
  accountOf,
  isFinished,
  isRunning,
  isUnsettled,
  nodeOf,
  podsOf,
  startFailureOf,
  workloadBody,
} from "./workloads";

/** Why nothing can be expected of the node's kubelet, if that is so. */
export function nodeOutage(world: World, name: string | undefined): "is not ready" | "no longer exists" | undefined {
  if (name === undefined) return undefined;
  const node = world.find(KIND.node, name);
  if (node === undefined) return world.canList([KIND.node]) ? "no longer exists" : undefined;
  const ready = conditionOf(node, "Ready");
  return ready === undefined || ready.status === "True" ? undefined : "is not ready";
}

/** A pod's status still says that it runs after its node has died. */
export function isWorking(world: World, pod: LiveObject): boolean {
  return isRunning(pod) && !nodeOutage(world, nodeOf(pod));
}

/** Whether the namespace is terminating, so that nothing new can be created in it. */
export function isClosed(world: World, namespace: string | undefined): boolean {
  return world.find(KIND.namespace, namespace)?.deletedAt !== undefined;
}

export function isScaledToZero(workload: LiveObject): boolean {
  return workloadBody(workload).spec?.replicas === 0;
}

/** Why a workload does no work. Only one that is `starting` may need no repair. */
type Stop =
  | { type: "scaled-to-zero" | "being-deleted" }
  | { type: "account-gone"; account: ObjectRef }
  | { type: "crashing"; pod: LiveObject }
  | { type: "starting" | "no-pod"; pod?: LiveObject };

/** It is undefined if the workload runs, or if we may not see whether it does. */
export const stopOf: (world: World, workload: LiveObject) => Stop | undefined = perObject((world, workload) => {
  const { namespace } = workload;
  if (isScaledToZero(workload)) return { type: "scaled-to-zero" };
  const isLeaving = (): boolean => isTerminating(workload) || isClosed(world, namespace);
  const account = { ...parseKindKey(KIND.account), namespace, name: accountOf(workload) };
  if (!world.at(account) && !world.listFailureAt(account) && !isLeaving()) return { type: "account-gone", account };
  if (!world.canList([KIND.pod, KIND.replicaSet], namespace)) return undefined;
  const pods = podsOf(world, workload).filter((pod) => !isTerminating(pod));
  if (pods.some((pod) => isWorking(world, pod))) return undefined;
  if (isLeaving()) return { type: "being-deleted" };
  const crashing = pods.find((pod) => startFailureOf(pod)?.isScheduled);
  if (crashing !== undefined) return { type: "crashing", pod: crashing };
  const isStarting = (pod: LiveObject): boolean =>
    !isFinished(pod) && !startFailureOf(pod) && !nodeOutage(world, nodeOf(pod));
  // A Job or a CronJob has no pod between its runs.
  const mayStart = pods.some(isStarting) || isUnsettled(workload) || isKind(workload, KIND.job, KIND.cronJob);
  return { type: mayStart ? "starting" : "no-pod", pod: pods[0] };
});

/** Whether there are such workloads, and none of them will work until somebody repairs it. */
export function areAllStopped(world: World, workloads: readonly LiveObject[]): boolean {
  const stops = workloads.map((workload) => stopOf(world, workload));
  return stops.length > 0 && stops.every((stop) => stop !== undefined && stop.type !== "starting");
}

/** Whether a workload that stays is as fit to do their work as those that go. */
export function canTakeOver(world: World, staying: LiveObject, going: readonly LiveObject[]): boolean {
  if (isScaledToZero(staying)) return false;
  return !areAllStopped(world, [staying]) || going.every((workload) => stopOf(world, workload) !== undefined);
}
