import assert from "node:assert/strict";
import { test } from "node:test";
import { overridesFor } from "../../../provider/policy/overrides";
import { runTeardown } from "../../../provider/resources/teardown-run";
import { operationOf } from "../../../provider/stack/operation";
import { crd, namespace } from "../../rig/manifests/basics";
import { MemoryCluster } from "../../support/memory-cluster";
import { refOf } from "../../support/rounds";
import { component, resource, stackOf, identityOf } from "../../support/stacks";
import { controller, finalized, widget } from "../../support/worlds";

const RULES = [
  { apiGroups: ["acme.io"], resources: ["widgets", "widgets/status", "widgets/finalizers"], verbs: ["*"] },
];
const settings = finalized(widget("settings"), "acme.io/cleanup", "acme-operator");
const install = [crd({ group: "acme.io", kind: "Widget" }), ...controller("acme-operator", RULES), settings];
const guard = component("ControllerGuard", "g", { identity: identityOf("Namespace kube-system") });
const retained = resource("kubernetes:acme.io/v1:Widget", "shop/settings", { retainOnDelete: true });

/** Destroys with K8S_TEARDOWN_DESTROY. Stack `prod` is the guard's, and retains the Widget. Another stack is selected. */
async function destroy(line: string) {
  const cluster = new MemoryCluster(namespace("kube-system"), install);
  const env = { K8S_TEARDOWN_DESTROY: "g" };
  const call = {
    ...{ name: "g", env, overrides: overridesFor("g", env), wholeDestroy: true },
    operation: operationOf({ args: line.split(" "), joined: false }, env),
    exportStack: async (name) => (name === "prod" ? stackOf(retained, guard) : stackOf()),
    receipt: { start() {}, observe() {} },
    log: { status() {}, info() {}, warn() {} },
  };
  const run = { state: guard.outputs, title: "acme", target: { install: install.map(refOf), drainInstall: true } };
  const result = await runTeardown(cluster, call as never, run as never).then(
    ({ result }) => result,
    ({ message }) => message,
  );
  return { result, writes: cluster.writes };
}

test("with an unknown flag, a guard reads its own stack and spares what that retains", async () => {
  assert.deepEqual(await destroy("destroy --brand-new --stack prod"), { result: "done", writes: [] });
});

test("if the export is of another stack, a guard refuses to delete the objects of its install", async () => {
  const { result, writes } = await destroy("destroy --brand-new");
  assert.match(result, /shows a stack without g[^]*whether the stack retains Widget shop\/settings/);
  assert.deepEqual(writes, []);
});
