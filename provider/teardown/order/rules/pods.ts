import { groupBy } from "../../../objects/collections";
import { nameOf } from "../../../objects/object";
import type { World } from "../../../objects/world";
import { networkPlugins } from "../../../relations/network/plugins";
import { crdOf } from "../../../relations/containment";
import { podDependenciesOf } from "../../../relations/controllers/pod-dependencies";
import { kindsReadBy, kindsWrittenBy } from "../../../relations/controllers/rbac";
import { relatedWorkloadsOf } from "../../../relations/controllers/related-workloads";
import { podSpecOf, WORKLOAD_KINDS } from "../../../relations/workloads";
import { Strength, type Relation, type Scope } from "../relation";

/** The kubelet cannot remove a pod on the pod network without the plugin that gave it its address. */
export function* podsBeforeNetworkPlugin(world: World, scope: Scope): Iterable<Relation> {
  const plugins = networkPlugins(world);
  if (plugins.length === 0) return;
  const onPodNetwork = scope.of(...WORKLOAD_KINDS).filter((one) => podSpecOf(one).hostNetwork !== true);
  for (const plugin of plugins) {
    const evidence = `its pods need the network plugin ${nameOf(plugin)} in order to stop`;
    const needed = [plugin, ...podDependenciesOf(world, plugin)];
    yield { users: onPodNetwork, needed, evidence, strength: Strength.reference };
    // A plugin may keep its addresses in custom resources, and reach the API through another part of its install.
    const kinds = [...kindsReadBy(world, plugin), ...kindsWrittenBy(world, plugin)];
    yield {
      users: onPodNetwork,
      needed: [...relatedWorkloadsOf(world, plugin), ...kinds.map((kind) => crdOf(world, kind))],
      evidence: `${evidence}, which may use it`,
      strength: Strength.guess,
    };
  }
}

/** Without its policies, a stopping pod is either open to all or cut off from what it must call. */
export function* podsBeforeNetworkPolicies(_world: World, scope: Scope): Iterable<Relation> {
  const policies = scope.objects.filter(({ kind, owners }) => kind.endsWith("NetworkPolicy") && owners.length === 0);
  if (policies.length === 0) return;
  const workloads = groupBy(scope.of(...WORKLOAD_KINDS), ({ namespace }) => namespace);
  for (const [namespace, needed] of groupBy(policies, (policy) => policy.namespace)) {
    const users = workloads.get(namespace) ?? [];
    yield { users, needed, evidence: "a network policy applies until the pods are gone", strength: Strength.reference };
  }
}
