import type { Advice } from "../../contract/events";
import { kubectlOn, type Verdict } from "../../contract/verdict";
import { bodyOf } from "../../objects/bodies";
import { KIND } from "../../objects/kinds";
import { isTerminating, nameOf, type LiveObject } from "../../objects/object";
import { listed } from "../../objects/text";
import type { World } from "../../objects/world";
import { blockedEvictionsOn, podsToDrainFrom, type BlockedEviction } from "../../relations/admission/eviction";
import { blockedBy, MAX_COMMANDS, rooted, type Blocker, type Group } from "./blocker";

/** What keeps the Node from being drained. */
export function drainBlockers(world: World, text: string, node: LiveObject): Blocker[] {
  const refused = blockedEvictionsOn(world, [node])
    .filter(({ grade }) => grade === "proof")
    .map((blocked) => {
      const key = `eviction ${blocked.annotation} ${blocked.budgets.map(({ uid }) => uid).join()}`;
      const via = [{ object: blocked.pod, text: `cannot be evicted from node ${node.name}` }];
      return rooted(text, key, (pods) => judgeEviction(blocked, pods), via);
    });
  return [...refused, ...blockedBy(text, podsToDrainFrom(world, node).filter(isTerminating))];
}

/** `pods` are all those that the same budgets or the same annotation keep on their nodes. */
export function judgeEviction({ budgets, annotation }: BlockedEviction, pods: Group): Verdict {
  const code = "eviction-blocked";
  const deletions: Advice[] = pods
    .slice(0, MAX_COMMANDS)
    .map((one) => kubectlOn("If the pod may be interrupted, delete it. That needs no eviction:", "delete", one));
  const [budget, another] = budgets;
  if (budget === undefined)
    return { code, cause: `The pod's annotation ${annotation} forbids its eviction`, advice: deletions };
  if (another !== undefined) {
    const cause = `${listed(budgets.map(nameOf))} cover the same pod, and Kubernetes evicts no pod that has several budgets`;
    const narrow = kubectlOn("Narrow the selectors, so that one budget covers the pod:", "edit", budget);
    return { code, cause, advice: [narrow, ...deletions] };
  }
  const {
    disruptionsAllowed,
    currentHealthy = 0,
    desiredHealthy = 0,
  } = bodyOf(budget, KIND.disruptionBudget).status ?? {};
  const cause =
    disruptionsAllowed === 0
      ? `${nameOf(budget)} allows no disruption: it wants ${desiredHealthy} healthy pods, and has ${currentHealthy}`
      : `${nameOf(budget)} wants ${desiredHealthy} healthy pods, and no node that stays can run them`;
  const relax = kubectlOn("Run more healthy replicas on other nodes, or relax the budget:", "edit", budget);
  return { code, cause, advice: [relax, ...deletions] };
}
