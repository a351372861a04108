import { groupBy } from "../../../objects/collections";
import type { DeletionGroup } from "../../select/selected-object";
import { PHASES, type ClusterSelection, type Phase } from "../../select/whole-cluster/whole-cluster";
import { Strength, type Relation } from "../relation";

const WHY_LATER: Record<Exclude<Phase, "users">, string> = {
  marked: "its finalizer may only protect it for the objects that use it",
  clearing: "it is only in the way of the nodes or of Pulumi, and may still be needed until then",
  nodes: "nodes go last, because controllers may run on them",
  "node classes": "its finalizer waits for the nodes that were launched from it",
};

/** In a whole cluster, each phase waits for those before it, unless firmer evidence asks for another order. */
export function* phaseOrder(cluster: ClusterSelection, groups: readonly DeletionGroup[]): Iterable<Relation> {
  const byPhase = groupBy(groups, ({ members }) => cluster.phaseOf(members.map(({ object }) => object)));
  const rootsOf = (phase: Phase): Relation["users"] => (byPhase.get(phase) ?? []).map(({ root }) => root.object);
  for (const [index, phase] of PHASES.entries()) {
    if (phase === "users") continue;
    const users = PHASES.slice(0, index).flatMap(rootsOf);
    yield { users, needed: rootsOf(phase), evidence: WHY_LATER[phase], strength: Strength.reference };
  }
}
