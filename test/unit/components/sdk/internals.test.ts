import * as pulumi from "@pulumi/pulumi";
import { ResourceMonitorClient } from "@pulumi/pulumi/proto/resource_grpc_pb";
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";
import { assertInternals, peek, urnOf } from "../../../../components/sdk/internals";

const KUBECONFIG = "clusters: [{ cluster: { server: https://main.example.com } }]\ncontexts: []";
const load = () => createRequire(__filename)("../../../../index");

test("importing the package replaces nothing in the SDK", () => {
  const surfaces = [ResourceMonitorClient.prototype, pulumi.Resource.prototype, pulumi.runtime];
  const snapshot = () => surfaces.map((surface) => Object.getOwnPropertyDescriptors(surface));
  const before = snapshot();
  load();
  assert.deepEqual(snapshot(), before);
});

test("a guard can be declared under a program's mocks, which support no transforms", async () => {
  const declared = new Map();
  await pulumi.runtime.setMocks({
    call: () => ({}),
    newResource: ({ type, name, inputs }) => (declared.set(type, inputs), { id: name, state: inputs }),
  });
  await pulumi.runtime.runInPulumiStack(async () => {
    const { ClusterGuard, CsiDriverGuard } = load();
    const cluster = new pulumi.CustomResource("cloud:index:Cluster", "main", { kubeconfig: KUBECONFIG });
    await urnOf(new ClusterGuard("main", { cluster }).resource);
    await urnOf(new CsiDriverGuard("disks", { driver: "a.io" }).coverStack().resource);
  });
  assert.deepEqual(declared.get("pulumi-nodejs:dynamic/kubernetes-teardown:CsiDriverGuard").args, { driver: "a.io" });
  const { connection, __cluster } = declared.get("pulumi-nodejs:dynamic/kubernetes-teardown:ClusterGuard");
  assert.deepEqual([connection.value.kubeconfig, __cluster[0].id], [KUBECONFIG, "main"]);
});

test("an SDK that lacks a private field is an error that names it", () => {
  const parent = { __childResources: new Set() };
  const component = { __pulumiType: "a:b:C", __name: "c", __transformations: [], __parentResource: parent };
  assertInternals(component, parent);
  for (const field of Object.keys(component)) {
    assert.throws(
      () => assertInternals({ ...component, [field]: undefined }, parent),
      new RegExp(`no Resource.${field},`),
    );
  }
  assert.throws(() => assertInternals(component, {}), /no Resource.__childResources,/);
  assert.throws(() => peek({ isKnown: true, promise() {} }), /no Output.allResources,/);
});
