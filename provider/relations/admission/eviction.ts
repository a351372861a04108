// A controller that removes a Node first evicts its pods, and waits for as long as an eviction is refused.
import { bodyOf, conditionOf } from "../../objects/bodies";
import { append, groupBy } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { isTerminating, type LiveObject } from "../../objects/object";
import { matchesSelector } from "../../objects/selector";
import { perNamespace, perWorld, type World } from "../../objects/world";
import { namesInProfiles } from "../facts";
import { isFinished, nodeOf, podSpecOf } from "../workloads";

/** One reason why a pod cannot be evicted. */
export interface BlockedEviction {
  pod: LiveObject;
  /** The budgets that cover the pod. If there are several, Kubernetes refuses whatever they allow. */
  budgets: readonly LiveObject[];
  /** Set, with no budgets, if the pod's own annotation tells the autoscaler not to evict it. */
  annotation?: string;
  /** `sign`: the budget allows an eviction now, but blocks later ones unless the evicted pods start on another node. */
  grade: "proof" | "sign";
}

/** Autoscalers each have their own annotation for this, under their own domain. */
const OPT_OUT = /\/do-not-(disrupt|evict)$/;

/** The annotation by which the pod tells an autoscaler not to evict it. Those in a profile take other values too. */
function evictionBlockerOf({ annotations }: LiveObject): string | undefined {
  return (
    namesInProfiles("evictionBlockers").find((key) => (annotations[key] ?? "false") !== "false") ??
    Object.keys(annotations).find((key) => OPT_OUT.test(key) && annotations[key] === "true")
  );
}

const podsByNode = perWorld((world) => groupBy(world.all(KIND.pod), nodeOf));

const schedulableNodes = perWorld((world) =>
  world.all(KIND.node).filter((node) => !bodyOf(node, KIND.node).spec?.unschedulable),
);

/** The pods that a drain must remove. It leaves alone those of a DaemonSet, and the static pods that the Node owns. */
export function podsToDrainFrom(world: World, node: LiveObject): LiveObject[] {
  return (podsByNode(world).get(node.name) ?? []).filter(
    ({ owners }) => !owners.some(({ kind }) => kind === "DaemonSet" || kind === "Node"),
  );
}

/** What would keep these nodes from being drained, if all of them were removed. */
export function blockedEvictionsOn(world: World, nodes: readonly LiveObject[]): BlockedEviction[] {
  const going = new Set(nodes.map(({ name }) => name));
  const pods = nodes.flatMap((node) => podsToDrainFrom(world, node).filter(needsEviction));
  const budgetsOver = (pod: LiveObject): LiveObject[] => coverageIn(world, pod.namespace).budgetsByPod.get(pod) ?? [];
  const evicted = groupBy(pods.flatMap(budgetsOver), (budget) => budget);
  const fallsShort = (budget: LiveObject): boolean => {
    const covered = coverageIn(world, budget.namespace).podsByBudget.get(budget) ?? [];
    const left = covered.length - (evicted.get(budget)?.length ?? 0);
    return left < (bodyOf(budget, KIND.disruptionBudget).status?.desiredHealthy ?? Infinity);
  };
  const hasRoomFor = (pod: LiveObject): boolean =>
    schedulableNodes(world).some(
      ({ name, labels }) => !going.has(name) && matchesSelector({ matchLabels: podSpecOf(pod).nodeSelector }, labels),
    );

  return pods.flatMap((pod) => {
    const found: BlockedEviction[] = [];
    const budgets = budgetsOver(pod);
    const [budget] = budgets;
    if (budget !== undefined) {
      if (budgets.length > 1 || forbidsNow(budget, pod)) found.push({ pod, budgets, grade: "proof" });
      else if (fallsShort(budget)) found.push({ pod, budgets, grade: hasRoomFor(pod) ? "sign" : "proof" });
    }
    const annotation = evictionBlockerOf(pod);
    if (annotation !== undefined) found.push({ pod, budgets: [], annotation, grade: "proof" });
    return found;
  });
}

function needsEviction(pod: LiveObject): boolean {
  return nodeOf(pod) !== undefined && !isFinished(pod) && !isTerminating(pod);
}

/** Which budgets cover which pods. The eviction API ignores budgets for a pod that has not started. */
const coverageIn = perNamespace((world, namespace) => {
  const budgetsByPod = new Map<LiveObject, LiveObject[]>();
  const podsByBudget = new Map<LiveObject, LiveObject[]>();
  const pods = world
    .allIn([namespace], KIND.pod)
    .filter((pod) => needsEviction(pod) && bodyOf(pod, KIND.pod).status?.phase !== "Pending");
  // Trying every budget on every pod would be quadratic, so each is tried only on the pods with its rarest label.
  const podsByLabel = new Map<string, LiveObject[]>();
  for (const pod of pods) for (const label of Object.entries(pod.labels)) append(podsByLabel, label.join("="), pod);
  for (const budget of world.allIn([namespace], KIND.disruptionBudget)) {
    const selector = bodyOf(budget, KIND.disruptionBudget).spec?.selector;
    if (!selector) continue;
    const [candidates = pods] = Object.entries(selector.matchLabels ?? {})
      .map((label) => podsByLabel.get(label.join("=")) ?? [])
      .sort((a, b) => a.length - b.length);
    for (const pod of candidates.filter(({ labels }) => matchesSelector(selector, labels))) {
      append(budgetsByPod, pod, budget);
      append(podsByBudget, budget, pod);
    }
  }
  return { budgetsByPod, podsByBudget };
});

/** A pod that is not ready uses up none of the budget, so it may go if the budget says so or is met without it. */
function forbidsNow(budget: LiveObject, pod: LiveObject): boolean {
  const { spec, status } = bodyOf(budget, KIND.disruptionBudget);
  const { disruptionsAllowed, currentHealthy = 0, desiredHealthy = 0 } = status ?? {};
  const isReady = conditionOf(pod, "Ready")?.status === "True";
  const isSpare =
    spec?.unhealthyPodEvictionPolicy === "AlwaysAllow" || (desiredHealthy > 0 && currentHealthy >= desiredHealthy);
  return disruptionsAllowed === 0 && (isReady || !isSpare);
}
