// A controller that removes a Node first evicts its pods, and waits for as long as an eviction is refused.
import type { Advice } from "../../contract/events";
import { kubectlOn } from "../../contract/verdict";
import { bodyOf } from "../../objects/bodies";
import { groupBy } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { isTerminating, nameOf, type LiveObject } from "../../objects/object";
import { matchesSelector } from "../../objects/selector";
import { listed } from "../../objects/text";
import { perWorld, type World } from "../../objects/world";
import { isFinished, nodeOf } from "../../relations/workloads";
import { heldBy, rooted, type Blocker, type Group, type RootCause } from "./blocker";

const MAX_COMMANDS = 5;
/** Autoscalers each have their own annotation for this, under their own domain. */
const OPT_OUT = /\/do-not-(disrupt|evict)$/;

const podsByNode = perWorld((world) => groupBy(world.all(KIND.pod), nodeOf));

/** What keeps the Node from being drained. */
export function drainBlockers(world: World, text: string, node: LiveObject): Blocker[] {
  // A drain leaves alone the pods of a DaemonSet, and the static pods that the Node itself owns.
  const pods = (podsByNode(world).get(node.name) ?? []).filter(
    ({ owners }) => !owners.some(({ kind }) => kind === "DaemonSet" || kind === "Node"),
  );
  const refused = pods.flatMap((pod) => {
    const root = isTerminating(pod) || isFinished(pod) ? undefined : refusalOf(world, pod);
    return root
      ? rooted(text, root.key, root.judge, [{ object: pod, text: `cannot be evicted from node ${node.name}` }])
      : [];
  });
  return [...refused, ...heldBy(text, pods.filter(isTerminating))];
}

function refusalOf(world: World, pod: LiveObject): RootCause | undefined {
  const optOut = Object.keys(pod.annotations).find((key) => OPT_OUT.test(key) && pod.annotations[key] === "true");
  const budgets = world.all(KIND.disruptionBudget).filter((budget) => {
    const selector = bodyOf(budget, KIND.disruptionBudget).spec?.selector;
    return budget.namespace === pod.namespace && selector !== undefined && matchesSelector(selector, pod.labels);
  });
  const [budget] = budgets;
  const deletions = (pods: Group): Advice[] =>
    pods
      .slice(0, MAX_COMMANDS)
      .map((one) => kubectlOn("If the pod may be interrupted, delete it. That needs no eviction:", "delete", one));
  // The eviction API ignores budgets for a pod that has not started, and refuses any pod that two budgets cover.
  if (budget && bodyOf(pod, KIND.pod).status?.phase !== "Pending" && (budgets.length > 1 || forbids(budget, pod))) {
    const { currentHealthy = 0, desiredHealthy = 0 } = bodyOf(budget, KIND.disruptionBudget).status ?? {};
    const cause =
      budgets.length > 1
        ? `${listed(budgets.map(nameOf))} cover the same pod, and Kubernetes evicts no pod that has several budgets`
        : `${nameOf(budget)} allows no disruption: it wants ${desiredHealthy} healthy pods, and has ${currentHealthy}`;
    const relax = kubectlOn("Run more healthy replicas on other nodes, or relax the budget:", "edit", budget);
    const narrow = kubectlOn("Narrow the selectors, so that one budget covers the pod:", "edit", budget);
    return {
      key: `budget ${budgets.map(({ uid }) => uid).join()}`,
      judge: (pods) => ({
        code: "eviction-blocked",
        cause,
        advice: [budgets.length > 1 ? narrow : relax, ...deletions(pods)],
      }),
    };
  }
  if (optOut === undefined) return undefined;
  const cause = `The pod's annotation ${optOut} forbids its eviction`;
  return { key: `opt-out ${optOut}`, judge: (pods) => ({ code: "eviction-blocked", cause, advice: deletions(pods) }) };
}

function forbids(budget: LiveObject, pod: LiveObject): boolean {
  const { spec, status } = bodyOf(budget, KIND.disruptionBudget);
  const { disruptionsAllowed = 0, currentHealthy = 0, desiredHealthy = 0 } = status ?? {};
  const isReady = bodyOf(pod, KIND.pod).status?.conditions?.some(
    (one) => one.type === "Ready" && one.status === "True",
  );
  const isSpare =
    spec?.unhealthyPodEvictionPolicy === "AlwaysAllow" || (desiredHealthy > 0 && currentHealthy >= desiredHealthy);
  return disruptionsAllowed === 0 && (isReady === true || !isSpare);
}
