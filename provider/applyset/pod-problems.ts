import type { Reader } from "../cluster/cluster";
import { bodyOf, type SelectorBody } from "../objects/bodies";
import { coreKind } from "../objects/kind-table";
import { KIND } from "../objects/kinds";
import { isTerminating, kindKey, nameOf, type LiveObject } from "../objects/object";
import { matchesSelector } from "../objects/selector";
import { startFailureOf } from "../relations/workloads";
import { ignoreClusterError } from "./parent";
import { hasReadiness } from "./readiness";

const POD = coreKind("Pod", true);

/** Why a workload's newest troubled pod does not run. A workload's own status gives only counts. */
export async function podProblemOf(reader: Reader, workload: LiveObject): Promise<string | undefined> {
  if (kindKey(workload) === KIND.pod) return problemOf(workload);
  const { spec } = (workload.body ?? {}) as { spec?: { selector?: SelectorBody } };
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
