import assert from "node:assert/strict";
import { test } from "node:test";
import { whyClusterStays } from "../../../../provider/stack/cluster-fate";
import { clusterGuard } from "../../../../provider/resources/guards/cluster-guard";
import { finalFateOf, findCluster } from "../../../../provider/resources/guards/cluster-guard-state";
import { overridesFor } from "../../../../provider/policy/overrides";
import { Stack } from "../../../../provider/stack/stack";
import { TYPE_PREFIXES } from "../../../../provider/stack/stub";

const urn = (type, name, stack = "dev") => `urn:pulumi:${stack}::shop::${type}::${name}`;
const resource = (type, name, more = {}) => ({ urn: urn(type, name), type, custom: true, id: name, ...more });
const stackOf = (...resources) => Stack.parse(JSON.stringify({ version: 3, deployment: { resources } }));

const cluster = resource("aws:eks/cluster:Cluster", "main");
const identity = { server: "https://main.example.com", authorities: [], landmarks: [{ uid: "main" }] };
const state = { name: "g", logUrn: urn("guard", "g"), identity, args: { cluster: cluster.urn }, connection: {} };
const guard = resource(`${TYPE_PREFIXES.dynamic}ClusterGuard`, "g", { outputs: state });

function destroy(exportStack: () => Promise<Stack>) {
  const env = { K8S_TEARDOWN_DESTROY: "g", K8S_TEARDOWN_VOLUMES: "delete" };
  const call = {
    name: "g",
    operation: { kind: "destroy", whole: true },
    env,
    overrides: overridesFor("g", env),
    exportStack,
  };
  return clusterGuard.delete(state as never, call as never, []);
}

test("no override lets the guard go on without its own stack's state", async () => {
  await assert.rejects(
    destroy(() => Promise.reject(new Error("no backend"))),
    /state cannot be read.*no backend\nNothing was deleted/,
  );
  const ofAnotherStack = { ...guard, outputs: { ...state, logUrn: urn("guard", "g", "prod") } };
  await assert.rejects(
    destroy(async () => stackOf(cluster, ofAnotherStack)),
    /shows a stack without g/,
  );
  await assert.rejects(
    destroy(async () => stackOf({ ...cluster, protect: true }, guard)),
    /stack protects main/,
  );
});

test("cluster must be a resource, and not a name or a provider", () => {
  const isValid = (given) => clusterGuard.args.safeParse({ cluster: given }).success;
  const given = [
    cluster.urn,
    "main",
    "",
    undefined,
    urn("pulumi:providers:kubernetes", "main"),
    urn("pulumi:pulumi:StackReference", "infra"),
  ];
  assert.deepEqual(given.map(isValid), [true, false, false, false, false, false]);
});

test("in a component, the cluster's own fate decides, and without one any part's does", () => {
  const role = { type: "aws:iam/role:Role", fate: "retained" } as const;
  assert.equal(whyClusterStays([role, { type: cluster.type, fate: "deleted" }]), undefined);
  assert.match(whyClusterStays([role, { type: "command:local:Command", fate: "deleted" }]), /retainOnDelete/);
  assert.match(
    whyClusterStays([{ type: "pulumi:providers:kubernetes", fate: "deleted" }]),
    /no resource that creates it/,
  );
});

test("a cluster is found after its stack is renamed, and stays if it is deleted with something that stays", () => {
  const group = resource("azure:Group", "group", { retainOnDelete: true });
  const stack = stackOf(group, { ...cluster, deletedWith: group.urn });
  assert.equal(finalFateOf(stack, findCluster(stack, urn(cluster.type, "main", "old"))), "retained");
});
