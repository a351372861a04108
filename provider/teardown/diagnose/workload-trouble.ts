import type { Advice, CauseCode } from "../../contract/events";
import { kubectlOn } from "../../contract/verdict";
import { conditionOf, isKind } from "../../objects/bodies";
import { KIND, parseKindKey } from "../../objects/kinds";
import { isTerminating, nameOf, type LiveObject } from "../../objects/object";
import { perObject, type World } from "../../objects/world";
import {
  accountOf,
  isFinished,
  isUnsettled,
  nodeOf,
  podsOf,
  runningPodsOf,
  startFailureOf,
  workloadBody,
} from "../../relations/workloads";

/** Why a workload does no work. `state` follows its name. */
export interface Trouble {
  code: CauseCode;
  state: string;
  advice: Advice;
  /** Set if it may need no repair, as when its pod is only starting. A plan does not refuse over that. */
  mayPass?: boolean;
}

/** Why nothing can be expected of the node's kubelet, if that is so. */
export function nodeOutage(world: World, name: string | undefined): "is not ready" | "no longer exists" | undefined {
  if (name === undefined) return undefined;
  const node = world.find(KIND.node, name);
  if (node === undefined) return world.canList([KIND.node]) ? "no longer exists" : undefined;
  const ready = conditionOf(node, "Ready");
  return ready === undefined || ready.status === "True" ? undefined : "is not ready";
}

/** Why the workload does no work. It is undefined if the workload runs, or if we may not see whether it does. */
export const troubleOf: (world: World, workload: LiveObject) => Trouble | undefined = perObject((world, workload) => {
  const { namespace } = workload;
  const account = { ...parseKindKey(KIND.account), namespace, name: accountOf(workload) };
  if (workloadBody(workload).spec?.replicas === 0) {
    const advice = kubectlOn(`Scale ${nameOf(workload)} up again:`, "scale", workload, "--replicas=1");
    return { code: "controller-scaled-down", state: "is scaled to zero", advice };
  }
  if (world.at(account) === undefined && world.listFailureAt(account) === undefined && !isLeaving(world, workload)) {
    const kubectl = ["create", "serviceaccount", account.name, "-n", namespace ?? "default"] as const;
    const text = "Restore the account, with any annotations that it had, then restart the controller's pods:";
    return { code: "controller-unauthorized", state: `has lost its ${nameOf(account)}`, advice: { text, kubectl } };
  }
  if (!world.canList([KIND.pod, KIND.replicaSet], namespace)) return undefined;
  if (runningPodsOf(world, workload).some((pod) => nodeOutage(world, nodeOf(pod)) === undefined)) return undefined;
  return absenceOf(world, workload);
});

/** Whether there are such workloads, and none of them will work until somebody repairs it. */
export function areAllStopped(world: World, workloads: readonly LiveObject[]): boolean {
  const troubles = workloads.map((workload) => troubleOf(world, workload));
  return troubles.length > 0 && troubles.every((trouble) => trouble !== undefined && !trouble.mayPass);
}

/** Whether the namespace is terminating, so that nothing new can be created in it. */
export function isClosed(world: World, namespace: string | undefined): boolean {
  return world.find(KIND.namespace, namespace)?.deletedAt !== undefined;
}

function isLeaving(world: World, workload: LiveObject): boolean {
  return isTerminating(workload) || isClosed(world, workload.namespace);
}

function absenceOf(world: World, workload: LiveObject): Trouble {
  const code = "controller-not-running";
  if (isLeaving(world, workload)) {
    const where = isClosed(world, workload.namespace) ? " in another namespace" : "";
    return { code, state: "is being deleted itself", advice: { text: `Install the controller again${where}.` } };
  }
  const pods = podsOf(world, workload).filter((pod) => !isTerminating(pod));
  const crashing = pods.find((pod) => startFailureOf(pod)?.isScheduled);
  if (crashing !== undefined) {
    const reason = startFailureOf(crashing)?.reason;
    const advice =
      reason === "CrashLoopBackOff"
        ? kubectlOn("See why the pod crashes, and repair that:", "logs", crashing, "--all-containers", "--previous")
        : kubectlOn("See why the pod cannot start, and repair that:", "describe", crashing);
    return { code: "controller-crashing", state: `keeps failing to start (${reason})`, advice };
  }
  const advice = kubectlOn(
    `See why ${nameOf(workload)} does not run, and repair that:`,
    "describe",
    pods[0] ?? workload,
  );
  const isStarting = (pod: LiveObject): boolean =>
    !isFinished(pod) && !startFailureOf(pod) && !nodeOutage(world, nodeOf(pod));
  // A Job or a CronJob has no pod between its runs.
  const mayPass = pods.some(isStarting) || isUnsettled(workload) || isKind(workload, KIND.job, KIND.cronJob);
  return { code, state: isKind(workload, KIND.pod) ? "is not running" : "has no running pod", advice, mayPass };
}
