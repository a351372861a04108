import {
  bodyOf,
  conditionOf,
  isKind,
  type Container,
  type PodSpec,
  type PodTemplate,
  type WorkloadBody,
} from "../objects/bodies";
import { groupBy, reach, sortedByName } from "../objects/collections";
import { KIND } from "../objects/kinds";
import { isTerminating, kindKey, type GroupKind, type LiveObject } from "../objects/object";
import { perNamespace, perObject, perWorld, type World } from "../objects/world";
import { livingOwners } from "./owners";

const POD_MAKERS = [
  KIND.deployment,
  KIND.statefulSet,
  KIND.daemonSet,
  KIND.replicaSet,
  KIND.replicationController,
  KIND.job,
  KIND.cronJob,
] as const;

export const WORKLOAD_KINDS: readonly string[] = [...POD_MAKERS, KIND.pod];

export function workloadBody(object: LiveObject): WorkloadBody {
  return bodyOf(object, ...POD_MAKERS);
}

export function podTemplateOf(workload: LiveObject): PodTemplate {
  if (isKind(workload, KIND.pod)) return { metadata: workload, spec: bodyOf(workload, KIND.pod).spec };
  const { spec } = workloadBody(workload);
  return spec?.template ?? spec?.jobTemplate?.spec?.template ?? {};
}

export function podSpecOf(workload: LiveObject): PodSpec {
  return podTemplateOf(workload).spec ?? {};
}

export function containersIn(workload: LiveObject): Container[] {
  const { containers = [], initContainers = [] } = podSpecOf(workload);
  return [...containers, ...initContainers];
}

/** Every command word, argument and literal variable of its containers. */
export function settingsOf(workload: LiveObject): string[] {
  return containersIn(workload).flatMap(({ command = [], args = [], env = [] }) => [
    ...command,
    ...args,
    ...env.flatMap(({ value }) => value ?? []),
  ]);
}

/** `registry/team/app:1.2` without its tag or digest. */
export function repositoryOf({ image = "" }: Container): string {
  return image.replace(/@.*/, "").replace(/:[^/]*$/, "");
}

export function accountOf(workload: LiveObject): string {
  return podSpecOf(workload).serviceAccountName || "default";
}

/** Only these are made from their owner's template. An operator's Deployment may own a DaemonSet that it installed. */
const isStamped = (object: LiveObject): boolean => isKind(object, KIND.pod, KIND.replicaSet, KIND.job);

function isTop(world: World, workload: LiveObject): boolean {
  return !isStamped(workload) || !livingOwners(world, workload).some((owner) => isKind(owner, ...WORKLOAD_KINDS));
}

/** Workloads that no other workload has made, bare pods included. Each may be a controller. It has every pod read. */
export const topWorkloads: (world: World) => readonly LiveObject[] = perWorld((world) =>
  world.all(...WORKLOAD_KINDS).filter((workload) => isTop(world, workload)),
);

/** Those of `topWorkloads` that are in the namespace. */
export const topWorkloadsIn: (world: World, namespace: string | undefined) => readonly LiveObject[] = perNamespace(
  (world, namespace) => world.allIn([namespace], ...WORKLOAD_KINDS).filter((workload) => isTop(world, workload)),
);

/** Those of `topWorkloads` that are among the objects, in the same order. */
export function topWorkloadsAmong(world: World, objects: Iterable<LiveObject>): LiveObject[] {
  const workloads = [...objects].filter((one) => isKind(one, ...WORKLOAD_KINDS) && world.byUid(one.uid) === one);
  const byKind = groupBy(sortedByName(workloads), kindKey);
  return WORKLOAD_KINDS.flatMap((key) => byKind.get(key) ?? []).filter((workload) => isTop(world, workload));
}

export const podsOf: (world: World, workload: LiveObject) => readonly LiveObject[] = perObject((world, workload) =>
  [...reach([workload], ({ uid }) => world.ownedBy(uid).filter(isStamped))].filter((object) =>
    isKind(object, KIND.pod),
  ),
);

export function runningPodsOf(world: World, workload: LiveObject): LiveObject[] {
  return podsOf(world, workload).filter(isRunning);
}

export function isRunning(pod: LiveObject): boolean {
  return bodyOf(pod, KIND.pod).status?.phase === "Running" && !isTerminating(pod) && !startFailureOf(pod);
}

export function isFinished(pod: LiveObject): boolean {
  const phase = bodyOf(pod, KIND.pod).status?.phase;
  return phase === "Succeeded" || phase === "Failed";
}

export function runsToCompletion(ref: GroupKind): boolean {
  return isKind(ref, KIND.job, KIND.pod);
}

/** How a Job or a Pod has ended. As for a hook in Helm, an object of any other kind has succeeded once it exists. */
export function resultOf(object: LiveObject): "running" | "succeeded" | "failed" {
  const phase = bodyOf(object, KIND.pod).status?.phase;
  const has = (type: string): boolean => conditionOf(object, type)?.status === "True";
  if (!runsToCompletion(object) || phase === "Succeeded" || has("Complete")) return "succeeded";
  return phase === "Failed" || has("Failed") ? "failed" : "running";
}

/** Why the pod does not start: no node takes it, or a container fails with a reason such as CrashLoopBackOff. */
export function startFailureOf(
  pod: LiveObject,
): { isScheduled: boolean; reason: string; message?: string } | undefined {
  const { conditions = [], initContainerStatuses = [], containerStatuses = [] } = bodyOf(pod, KIND.pod).status ?? {};
  const unscheduled = conditions.find(({ type, status }) => type === "PodScheduled" && status === "False");
  const waiting = [...initContainerStatuses, ...containerStatuses]
    .map(({ state }) => state?.waiting)
    .find((one) => /BackOff|Err|Invalid/.test(one?.reason ?? ""));
  const failure = unscheduled ?? waiting;
  return failure && { isScheduled: !unscheduled, reason: failure.reason ?? "Unschedulable", message: failure.message };
}

export function nodeOf(pod: LiveObject): string | undefined {
  return bodyOf(pod, KIND.pod).spec?.nodeName;
}

/** Whether its controller has yet to act on it, and so may go on making children for a while after it is gone. */
export function isUnsettled(object: LiveObject): boolean {
  if (!isKind(object, ...POD_MAKERS)) return false;
  return (workloadBody(object).status?.observedGeneration ?? 0) < (object.generation ?? 1);
}
