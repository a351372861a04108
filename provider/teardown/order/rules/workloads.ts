import { distinct } from "../../../objects/collections";
import { KIND } from "../../../objects/kinds";
import type { LiveObject } from "../../../objects/object";
import { type World } from "../../../objects/world";
import { podDependenciesOf } from "../../../relations/controllers/pod-dependencies";
import { nodeOf, runningPodsOf, WORKLOAD_KINDS } from "../../../relations/workloads";
import { Strength, type Relation, type Scope } from "../relation";

/** One of the controller's nodes, if all of them are in scope: without it the controller would run nowhere. */
export function lastNodeOf(world: World, scope: Scope, controller: LiveObject): LiveObject | undefined {
  const names = distinct(runningPodsOf(world, controller).map(nodeOf)).sort();
  const nodes = names.map((name) => world.find(KIND.node, name));
  return nodes.every((node) => node !== undefined && scope.has(node)) ? nodes[0] : undefined;
}

export function* workloadsBeforePodDependencies(world: World, scope: Scope): Iterable<Relation> {
  for (const workload of scope.of(...WORKLOAD_KINDS)) {
    yield {
      users: [workload],
      needed: podDependenciesOf(world, workload),
      evidence: "its pods run with this account, role or configuration",
      strength: Strength.support,
    };
  }
}
