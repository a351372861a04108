import assert from "node:assert/strict";
import { test } from "node:test";
import { readOwnStack } from "../../../provider/stack/own-stack";
import { childUrn, isDefaultProvider, parseUrn, providerUrnIn } from "../../../provider/stack/urn";
import { component, identityOf, resource, stackOf, urn } from "../../support/stacks";
import { operationOf } from "../../../provider/stack/operation";
import { Stack } from "../../../provider/stack/stack";

const set = (name, outputs = {}, more = {}) =>
  component("ManagedSet", name, { declared: [`Service/shop/${name}`], ...outputs }, more);

test("the stack owns the objects of the provider, of releases, of sets and of namespaces, each with its fate", () => {
  const map = (name, more = {}) => resource("kubernetes:core/v1:ConfigMap", name, { id: `shop/${name}`, ...more });
  const stack = stackOf(
    map("plain"),
    map("retained", { retainOnDelete: true }),
    map("protected", { protect: true }),
    map("skipped", { deletedWith: map("plain").urn }),
    map("read", { external: true }),
    map("patched", { type: "kubernetes:core/v1:ConfigMapPatch" }),
    resource("kubernetes:helm.sh/v3:Release", "chart", { outputs: { resourceNames: { "Secret/v1": ["shop/helm"] } } }),
    set("set"),
    set("orphaned", { args: { deletionPolicy: "orphan" } }),
    set("far", { identity: identityOf("other") }),
    component("Namespace", "ns", { args: { metadata: { name: "shop" } }, uid: "1" }),
  );
  const byFate = Object.entries(stack.objectsByFate({ identity: identityOf("main") }));
  assert.deepEqual(Object.fromEntries(byFate.map(([fate, refs]) => [fate, refs.map(({ name }) => name)])), {
    deleted: ["plain", "helm", "set", "shop"],
    forgotten: ["skipped"],
    retained: ["retained", "protected", "orphaned"],
  });
});

test("an export counts as our stack only if it contains the resource that asks", async () => {
  const own = component("ControllerGuard", "g");
  const read = (exported) => {
    const host = {
      operation: { stack: "dev" },
      exportStack: async (name) => stackOf(...(name === "dev" ? [exported] : [])),
    };
    return readOwnStack(host as never, own.outputs);
  };
  const having = (outputs) => ({ ...own, outputs: { ...own.outputs, ...outputs } });
  await read(own);
  await read({ ...own, urn: urn(own.type, "g", "renamed") });
  await assert.rejects(read(having({ logUrn: urn(own.type, "g", "prod") })), /shows a stack without g/);
  await assert.rejects(read(having({ identity: { ...identityOf("main"), recordedAt: 2 } })), /without g/);
  await assert.rejects(read(component("ControllerGuard", "other")), /without g/);
});

test("under --run-program, an export from before the destroy is refused", async () => {
  const own = component("ClusterGuard", "g");
  const read = (line, env, time) => {
    const text = JSON.stringify({ version: 3, deployment: { manifest: { time }, resources: [own] } });
    const operation = operationOf({ args: line.split(" "), joined: false }, env);
    return readOwnStack({ operation, exportStack: async () => Stack.parse(text) }, own.outputs);
  };
  const [old, now] = ["2020-01-01T10:00:00.123456789+01:00", new Date().toISOString()];
  await read("destroy", {}, old);
  await read("destroy --run-program", {}, now);
  await assert.rejects(read("destroy --run-program", {}, old), /from before this destroy.*PULUMI_SKIP_CHECKPOINTS/);
  await assert.rejects(read("destroy", { PULUMI_RUN_PROGRAM: "true" }, undefined), /from before this destroy/);
});

test("a URN is taken apart even if the name has the separator in it", () => {
  const parent = childUrn("urn:pulumi:dev::shop::pulumi:pulumi:Stack::shop-dev", "my:index:App", "app");
  assert.deepEqual(parseUrn(childUrn(parent, "kubernetes:core/v1:Secret", "a::b")), {
    stack: "dev",
    project: "shop",
    types: ["my:index:App", "kubernetes:core/v1:Secret"],
    type: "kubernetes:core/v1:Secret",
    name: "a::b",
  });
  const providers = ["default", "default_4_24_1", "default-east"].map(
    (name) => `${urn("pulumi:providers:x", name)}::id`,
  );
  assert.deepEqual(providers.map(providerUrnIn).map(isDefaultProvider), [true, true, false]);
});
