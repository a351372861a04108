import type { Reader } from "../cluster/cluster";
import { bodyOf, type ReadinessBody, type SelectorBody } from "../objects/bodies";
import { coreKind } from "../objects/kind-table";
import { KIND } from "../objects/kinds";
import { isTerminating, kindKey, nameOf, type GroupKind, type LiveObject } from "../objects/object";
import { matchesSelector } from "../objects/selector";
import { startFailureOf } from "../relations/workloads";
import { ignoreClusterError } from "./parent";

/** `starting`: its controller has not made its pods yet. `failed`: waiting will not help. */
export type Readiness = { state: "ready" } | { state: "starting" | "waiting" | "failed"; message: string };

type Status = NonNullable<ReadinessBody["status"]>;
type Rule = (spec: NonNullable<ReadinessBody["spec"]>, status: Status) => Readiness;

const READY: Readiness = { state: "ready" };

function condition(status: Status, type: string, value = "True"): { reason?: string; text: string } | undefined {
  const found = status.conditions?.find((each) => each.type === type && each.status === value);
  return found && { reason: found.reason, text: found.message || found.reason || type };
}

function rollout(
  count: { wanted: number; made: number; ready: number; outdated: number },
  problem?: string,
): Readiness {
  const { wanted, made, ready, outdated } = count;
  if (ready >= wanted && outdated <= 0) return READY;
  const progress = ready < wanted ? `Replicas: ${ready}/${wanted}` : `Replicas: ${outdated} still to be updated`;
  return { state: made === 0 ? "starting" : "waiting", message: problem ? `${progress} (${problem})` : progress };
}

const replicaSet: Rule = ({ replicas: wanted = 1 }, status) => {
  const { replicas: made = 0, availableReplicas: ready = 0 } = status;
  return rollout({ wanted, made, ready, outdated: 0 }, condition(status, "ReplicaFailure")?.text);
};

const deployment: Rule = ({ replicas: wanted = 1, paused }, status) => {
  if (paused) return READY;
  const { replicas: made = 0, availableReplicas: ready = 0, updatedReplicas = 0 } = status;
  const stall = condition(status, "Progressing", "False");
  const outdated = Math.max(wanted, made) - updatedReplicas;
  return rollout({ wanted, made, ready, outdated }, (condition(status, "ReplicaFailure") ?? stall)?.text);
};

const statefulSet: Rule = ({ replicas: wanted = 1, updateStrategy }, status) => {
  const { replicas: made = 0, readyReplicas: ready = 0, updatedReplicas = 0 } = status;
  const notUpdated = updateStrategy?.type === "OnDelete" ? wanted : (updateStrategy?.rollingUpdate?.partition ?? 0);
  return rollout({ wanted, made, ready, outdated: wanted - notUpdated - updatedReplicas });
};

const daemonSet: Rule = ({ updateStrategy }, status) => {
  const { desiredNumberScheduled: wanted = 0, currentNumberScheduled: made = 0, numberAvailable: ready = 0 } = status;
  const outdated = updateStrategy?.type === "OnDelete" ? 0 : wanted - (status.updatedNumberScheduled ?? 0);
  return rollout({ wanted, made, ready, outdated });
};

const job: Rule = ({ suspend, completions = 1 }, status) => {
  const failure = condition(status, "Failed");
  if (failure) return { state: "failed", message: failure.text };
  if (suspend || condition(status, "Complete")) return READY;
  return { state: "waiting", message: `Completions: ${status.succeeded ?? 0}/${completions}` };
};

const pod: Rule = (_, status) => {
  if (status.phase === "Succeeded" || condition(status, "Ready")) return READY;
  const problem = condition(status, "PodScheduled", "False") ?? condition(status, "Ready", "False");
  const message = `${status.phase ?? "Pending"}${problem ? ` (${problem.text})` : ""}`;
  return { state: status.phase === "Failed" ? "failed" : "waiting", message };
};

const definition: Rule = (_, status) => {
  const clash = condition(status, "NamesAccepted", "False");
  if (clash) return { state: "failed", message: clash.text };
  return condition(status, "Established") ? READY : { state: "starting", message: "Not established yet" };
};

/** The status of these describes an earlier spec until their controller says otherwise. */
const OBSERVED = new Map([
  ["Deployment.apps", deployment],
  ["StatefulSet.apps", statefulSet],
  ["DaemonSet.apps", daemonSet],
  ["ReplicaSet.apps", replicaSet],
  ["ReplicationController", replicaSet],
]);
const RULES = new Map([
  ...OBSERVED,
  ["Job.batch", job],
  ["Pod", pod],
  ["CustomResourceDefinition.apiextensions.k8s.io", definition],
]);

export function hasReadiness(kind: GroupKind): boolean {
  return RULES.has(kindKey(kind));
}

/** `object` is a whole object, not only its metadata. */
export function readinessOf(object: LiveObject): Readiness {
  const key = kindKey(object);
  const { spec = {}, status = {} } = (object.body ?? {}) as ReadinessBody;
  if (OBSERVED.has(key) && (status.observedGeneration ?? 0) < (object.generation ?? 0)) {
    return { state: "starting", message: "Not seen by its controller yet" };
  }
  return RULES.get(key)?.(spec, status) ?? READY;
}

const POD = coreKind("Pod", true);

/** Why a workload's newest troubled pod does not run. A workload's own status gives only counts. */
export async function podProblemOf(reader: Reader, workload: LiveObject): Promise<string | undefined> {
  if (kindKey(workload) === KIND.pod) return problemOf(workload);
  const { spec } = (workload.body ?? {}) as ReadinessBody;
  if (!hasReadiness(workload) || !spec?.selector) return undefined;
  const selector: SelectorBody =
    kindKey(workload) === KIND.replicationController
      ? { matchLabels: spec.selector as Record<string, string> }
      : spec.selector;
  const labelSelector = Object.entries(selector.matchLabels ?? {})
    .map((pair) => pair.join("="))
    .join();
  // A role that cannot list pods still gets the counts.
  const listing = await reader
    .list(POD, { namespace: workload.namespace, labelSelector, full: true, impatient: true })
    .catch(ignoreClusterError);
  const pods = (listing?.objects ?? []).filter((pod) => !isTerminating(pod) && matchesSelector(selector, pod.labels));
  for (const pod of pods.sort((a, b) => b.createdAt - a.createdAt)) {
    const problem = problemOf(pod);
    if (problem) return `${nameOf(pod)}: ${problem}`;
  }
  return undefined;
}

function problemOf(pod: LiveObject): string | undefined {
  const failure = startFailureOf(pod);
  if (failure) return [failure.reason, failure.message].filter(Boolean).join(": ");
  const { initContainerStatuses = [], containerStatuses = [], conditions } = bodyOf(pod, KIND.pod).status ?? {};
  for (const { state: { waiting, terminated } = {} } of [...initContainerStatuses, ...containerStatuses]) {
    if (waiting?.reason === "ContainerCreating") return waiting.reason;
    if (terminated?.exitCode) return `${terminated.reason ?? "Error"}, with exit code ${terminated.exitCode}`;
  }
  return conditions?.find(({ type, status }) => type === "ContainersReady" && status === "False")?.message;
}
