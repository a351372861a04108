import { bodyOf } from "../../../objects/bodies";
import { append, distinct, groupBy } from "../../../objects/collections";
import { KIND } from "../../../objects/kinds";
import { nameOf, type LiveObject } from "../../../objects/object";
import type { World } from "../../../objects/world";
import { servicesAddressedIn } from "../../../relations/network/addresses";
import { networkPlugins } from "../../../relations/network/plugins";
import { crdOf } from "../../../relations/containment";
import { podDependenciesOf } from "../../../relations/controllers/pod-dependencies";
import { kindsReadBy, kindsWrittenBy } from "../../../relations/controllers/rbac";
import { relatedWorkloadsOf, withBackends } from "../../../relations/controllers/related-workloads";
import { backingOf, claimsOf } from "../../../relations/storage/volumes";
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

/** The Services that a volume's source gives as its server, by name or by cluster IP. */
function serversOf(world: World, sources: readonly (object | undefined)[], namespace?: string): LiveObject[] {
  return sources
    .flatMap((source): [string, unknown][] => Object.entries(source ?? {}))
    .flatMap(([field, text]) =>
      typeof text === "string" ? servicesAddressedIn(world, text, { field, namespace }) : [],
    );
}

export function serversOfVolume(world: World, volume: LiveObject | undefined): LiveObject[] {
  const { nfs, iscsi, csi } = bodyOf(volume, KIND.volume).spec ?? {};
  return serversOf(world, [nfs, iscsi, csi?.volumeAttributes]);
}

/** An unmount hangs once the file server is gone, and so does the driver's deletion of the volume. */
export function* usersBeforeVolumeServer(world: World, scope: Scope): Iterable<Relation> {
  const usersByServer = new Map<LiveObject, LiveObject[]>();
  const note = (user: LiveObject, servers: LiveObject[]): void => {
    for (const server of distinct(servers)) append(usersByServer, server, user);
  };
  for (const workload of scope.of(...WORKLOAD_KINDS)) {
    const inline = (podSpecOf(workload).volumes ?? []).flatMap((one) => [
      one.nfs,
      one.iscsi,
      one.csi?.volumeAttributes,
    ]);
    const mounted = claimsOf(world, workload).flatMap((claim) => serversOfVolume(world, backingOf(world, claim)));
    note(workload, [...serversOf(world, inline, workload.namespace), ...mounted]);
  }
  for (const volume of scope.of(KIND.volume)) note(volume, serversOfVolume(world, volume));
  for (const [server, users] of usersByServer) {
    const evidence = `${nameOf(server)} is the server of its volume`;
    yield { users, needed: withBackends(world, server), evidence, strength: Strength.reference };
  }
}
