import assert from "node:assert/strict";
import { describe, test } from "node:test";
import type { KubeObject, Operator, OperatorOptions } from "../rig";
import { configMap, crd, namespace, pod, ref, secret, until, useRig } from "../rig";
import {
  assertAlive,
  assertGone,
  assertResult,
  hasWaited,
  named,
  refsOf,
  runEngine,
  waitsIn,
  writesOf,
} from "./engine";

const rig = useRig();
const DELETE = { dependents: "delete" } as const;

/** An operator in namespace `NAME-system`, and an empty namespace `NAME` for its users. */
async function operatorFor(name: string, options: Partial<OperatorOptions> = {}) {
  await rig.api.apply(namespace(name));
  return rig.install(rig.operator({ name, namespace: `${name}-system`, ...options }));
}

/** Creates the objects, and waits until the operator has taken them on. */
async function served(operator: Operator, ...objects: KubeObject[]) {
  const live = await rig.api.apply(objects);
  await until(() => live.every(({ metadata }) => operator.entries().some(({ id }) => id === metadata.uid)));
  return live;
}

const usersOf = ({ group }: Operator) => ({ served: { groups: [group] } });

describe("draining", { concurrency: 6 }, () => {
  test("by default, a live instance is refused and nothing is written", async () => {
    const operator = await operatorFor("default-policy");
    const widgets = await served(operator, operator.resource({ name: "w", namespace: operator.name }));
    const run = await runEngine(rig, usersOf(operator), { skipsPatience: true });
    assertResult(run, "refused", "in-use");
    assert.match(run.message, /default-policy\/w/);
    assert.deepEqual([run.remedy, run.written], [{ dependents: "delete" }, 0]);
    await assertAlive(rig, widgets);
  });

  test("[main] instances in several namespaces and at cluster scope go before the operator and its CRDs", async () => {
    const kinds = [{ kind: "Widget" }, { kind: "Fleet", scope: "Cluster" as const }];
    const operator = await operatorFor("everywhere", { kinds, finalizeMs: 1000, needsSecret: true });
    const neighbour = await operatorFor("neighbour", { group: `sub.${operator.group}` });
    const bystanders = await served(neighbour, neighbour.resource({ name: "w", namespace: operator.name }));
    const instances = await served(
      operator,
      operator.resource({ name: "w", namespace: operator.name }),
      operator.resource({ name: "w", namespace: neighbour.name }),
      operator.resource({ name: "f", kind: "Fleet" }),
    );
    assertResult(await runEngine(rig, named(operator.manifests), DELETE), "done");
    assert.deepEqual(operator.entries(), []);
    await assertGone(rig, instances, operator.manifests);
    await assertAlive(rig, bystanders);
  });

  test("crds selects one kind, groups the rest, and the operator stays", async () => {
    const operator = await operatorFor("select", { kinds: [{ kind: "Widget" }, { kind: "Gadget" }] });
    const [widget, gadget] = await served(
      operator,
      operator.resource({ name: "w", namespace: "select" }),
      operator.resource({ name: "g", namespace: "select", kind: "Gadget" }),
    );
    assertResult(await runEngine(rig, { served: { crds: [`widgets.${operator.group}`] } }, DELETE), "done");
    await assertGone(rig, widget);
    await assertAlive(rig, gadget);
    assertResult(await runEngine(rig, usersOf(operator), DELETE), "done");
    assert.deepEqual(operator.entries(), []);
    await assertAlive(rig, operator.manifests);
  });

  test("finalizers selects Pods, Secrets and Namespaces, by prefix", async () => {
    const labels = { held: "by-any-kind" };
    const alsoFinalizes = ["Pod", "Secret", "Namespace"].map((kind) => ({ apiVersion: "v1", kind, labels }));
    const operator = await operatorFor("any-kind", { alsoFinalizes });
    const held = { name: "held", namespace: "any-kind", labels };
    const objects = await served(operator, pod(held), secret(held), namespace("any-kind-held", { labels }));
    const bystanders = await rig.api.apply(
      secret({ name: "similar", namespace: "any-kind", finalizers: [`x.${operator.finalizer}`] }),
    );
    assertResult(await runEngine(rig, { served: { finalizers: [`${operator.group}/*`] } }, DELETE), "done");
    assert.deepEqual(operator.entries(), []);
    await assertGone(rig, objects);
    await assertAlive(rig, bystanders);
  });

  test("an install selects its instances, and drains the one that it holds itself only if asked", async () => {
    const operator = await operatorFor("inferred");
    const [own, user] = await served(
      operator,
      ...["own", "user"].map((name) => operator.resource({ name, namespace: "inferred" })),
    );
    const install = refsOf(operator.manifests, own);
    const run = await runEngine(rig, { install }, DELETE);
    assertResult(run, "done");
    assert.match(run.infos, /widgets\.inferred\.example\.com/);
    await assertGone(rig, user);
    await assertAlive(rig, own);
    assertResult(await runEngine(rig, { install, drainInstall: true }), "done");
    assert.deepEqual(operator.entries(), []);
    await assertAlive(rig, operator.manifests);
  });

  test("a built-in object that an install only marks with its finalizer is refused by its guard, and never deleted", async () => {
    const labels = { held: "by-suspect" };
    const operator = await operatorFor("suspect", { alsoFinalizes: [{ apiVersion: "v1", kind: "Secret", labels }] });
    const held = await served(operator, secret({ name: "held", namespace: "suspect", labels }));
    const options = { ...DELETE, skipsPatience: true };
    const guarded = await runEngine(rig, { install: refsOf(operator.manifests) }, options);
    assertResult(guarded, "refused", "in-use");
    assert.match(guarded.message, /Secret suspect\/held has finalizer [^]*only marks/);
    assertResult(await runEngine(rig, named(operator.manifests), options), "refused", "in-use");
    await assertAlive(rig, held);
  });

  test("a parent that recreates its children is deleted from the top", async () => {
    const operator: Operator = await operatorFor("top", {
      kinds: [{ kind: "Pool" }, { kind: "Member" }],
      recreate: "while-alive",
      children: ({ kind }) => (kind === "Pool" ? [operator.resource({ name: "m", kind: "Member" })] : []),
    });
    await served(operator, operator.resource({ name: "p", namespace: "top" }));
    await until(() => operator.entries().length === 2);
    const proxy = await rig.proxy();
    assertResult(await runEngine(proxy, { served: { crds: [`members.${operator.group}`] } }, DELETE), "done");
    assert.match(writesOf(proxy)[0], /^DELETE pools\/p/);
    assert.deepEqual(operator.entries(), []);
    assert.equal(operator.history().filter(({ action }) => action === "add").length, 2);
  });

  test("a parent whose finalizer needs its child keeps the child until it is done", async () => {
    const child = configMap({ name: "state", namespace: "needy" });
    const operator = await operatorFor("needy", { children: () => [child], needsChildren: true, finalizeMs: 2000 });
    await served(operator, operator.resource({ name: "w", namespace: "needy" }));
    await until(() => rig.api.exists(child));
    assertResult(await runEngine(rig, usersOf(operator), DELETE), "done");
    assert.deepEqual(operator.entries(), []);
    await assertGone(rig, child);
  });

  test("an operator that rebuilds the children of a terminating parent causes no livelock", async () => {
    const child = configMap({ name: "rebuilt", namespace: "rebuilds" });
    const operator = await operatorFor("rebuilds", { children: () => [child], recreate: "always", finalizeMs: 1500 });
    const parents = await served(operator, operator.resource({ name: "w", namespace: "rebuilds" }));
    await until(() => rig.api.exists(child));
    assertResult(await runEngine(rig, usersOf(operator), DELETE), "done");
    await assertGone(rig, parents, child);
  });

  test("a slow controller with no pod is waited for, and is not called dead", async () => {
    const operator = await operatorFor("podless", { podless: true, finalizeMs: Infinity });
    const [widget] = await served(operator, operator.resource({ name: "w", namespace: "podless" }));
    await rig.api.delete(widget);
    const events = [];
    const onEvent = (event) => events.push(event) && hasWaited(events) && (operator.options.finalizeMs = 0);
    const run = await runEngine(rig, usersOf(operator), { onEvent });
    assertResult(run, "done");
    assert.deepEqual(operator.entries(), []);
    assert.doesNotMatch(JSON.stringify(run.events), /\b(dead|missing|not running)\b/);
  });

  test("a CRD or a kind that is already gone is success", async () => {
    const group = "never.example.com";
    const absent = named(crd({ group, kind: "Widget" }), ref(`${group}/v1`, "Widget", "w", "default"));
    for (const target of [absent, { served: { groups: [group], crds: [`widgets.${group}`] } }]) {
      const run = await runEngine(rig, target, DELETE);
      assertResult(run, "done");
      assert.equal(run.written, 0);
    }
  });
});

describe("a finalizer that nobody serves", { concurrency: true }, () => {
  async function deadlock(name: string) {
    const group = `${name}.example.com`;
    const [, definition, instance] = await rig.api.apply(namespace(name), crd({ group, kind: "Widget" }), {
      apiVersion: `${group}/v1`,
      kind: "Widget",
      metadata: { name: "stuck", namespace: name, finalizers: [`${group}/unserved`] },
    });
    return { definition, instance, proxy: await rig.proxy() };
  }

  test("[main] is named at once, and fails at the timeout before the CRD is deleted", async () => {
    const { definition, proxy } = await deadlock("deadlock");
    const run = await runEngine(proxy, named(definition), { ...DELETE, timeoutWhen: hasWaited });
    assertResult(run, "timeout");
    assert.match(run.message, /deadlock\/stuck/);
    assert.match(run.message, /deadlock\.example\.com\/unserved/);
    const afterDelete = waitsIn(run.events.slice(run.events.findIndex(({ type }) => type === "deleted")));
    const naming = afterDelete.findIndex((waiting) =>
      waiting.some(({ example, reason }) => example.name === "stuck" && reason.includes("/unserved")),
    );
    assert.ok(naming === 0 || naming === 1, JSON.stringify(afterDelete));
    assert.deepEqual(writesOf(proxy), ["DELETE widgets/stuck Background"]);
    await assertAlive(rig, definition);
  });

  test("holds a terminating CRD: the instances are named, and the CRD's own finalizer stays", async () => {
    const { definition, instance, proxy } = await deadlock("too-late");
    await rig.api.delete(definition);
    await until(async () => (await rig.api.get(instance))?.metadata.deletionTimestamp);
    const run = await runEngine(proxy, named(definition), { timeoutWhen: hasWaited });
    assertResult(run, "timeout");
    assert.match(run.message, /too-late\/stuck/);
    assert.match(run.message, /too-late\.example\.com\/unserved/);
    assert.deepEqual(writesOf(proxy), []);

    const releaseFinalizers = [{ name: "too-late.example.com/unserved", afterSeconds: 0 }];
    assertResult(await runEngine(proxy, named(definition), { releaseFinalizers }), "done");
    assert.deepEqual(writesOf(proxy), ["PATCH widgets/stuck"]);
    await assertGone(rig, definition);
  });
});
