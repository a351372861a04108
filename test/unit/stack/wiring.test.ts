import assert from "node:assert/strict";
import { test } from "node:test";
import { keyOf } from "../../../provider/stack/urn";
import { clusterWiringWarnings } from "../../../provider/stack/wiring";
import { resource, stackOf, urn } from "../../support/stacks";

const GUARD = "kubernetes-teardown:index:ClusterGuard$kubernetes-teardown:resource:ClusterGuard";
const BACKSTOP = "kubernetes-teardown:resource:ClusterGuardBackstop";

const root = resource("pulumi:pulumi:Stack", "root", { custom: false });
const below = (parent, type, name, more = {}) => ({
  ...resource(type, name, { parent: parent.urn, ...more }),
  urn: urn(parent === root ? type : `${parent.type}$${type}`, name),
});
const cluster = below(root, "aws:eks/cluster:Cluster", "main");
const onCluster = { dependencies: [cluster.urn] };
const group = below(root, "eks:index:ManagedNodeGroup", "group", { custom: false });
const nodes = below(group, "aws:eks/nodeGroup:NodeGroup", "general", onCluster);
const provider = below(root, "pulumi:providers:kubernetes", "k8s", onCluster);
const early = below(root, "kubernetes-teardown:index:ClusterGuardBackstop", "g", { custom: false });
const backstop = [early, below(early, BACKSTOP, "g", onCluster)];

function warningsOf(resources, dependsOn, guardType = GUARD) {
  const stack = stackOf(root, cluster, ...resources);
  const view = { resources: [root, cluster, ...dependsOn].map((each) => ({ key: keyOf(each.urn), isHeld: true })) };
  const guard = { name: "g", logUrn: urn(guardType, "g") };
  return clusterWiringWarnings(stack, stack.get(cluster.urn), guard, view as never).join("\n");
}

test("an update says whether Pulumi would delete a node group before a guard that does not depend on it", () => {
  assert.match(warningsOf([group, nodes], []), /would delete general before ClusterGuard g/);
  assert.match(warningsOf([group, nodes, provider], [provider]), /^ClusterGuard g does not depend on general/);
});

test("a guard depends on the node group in a component that it depends on, but not in its own parent", () => {
  assert.equal(warningsOf([group, nodes, ...backstop], [group]), "");
  assert.match(warningsOf([group, nodes, ...backstop], [group], `${group.type}$${GUARD}`), /would delete general/);
});

test("a backstop is asked for only if the guard waits for more than the cluster and its provider", () => {
  assert.match(warningsOf([group, nodes], [group]), /Declare a ClusterGuardBackstop/);
  assert.equal(warningsOf([provider], [provider]), "");
});
