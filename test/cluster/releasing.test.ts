import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { protectedFinalizerProblem } from "../../provider/contract/policy-checks";
import {
  configMap,
  crd,
  manifest,
  namespace,
  ownedBy,
  rule,
  until,
  useRig,
  type FaultProxy,
  type KubeObject,
  type Metadata,
} from "../rig";
import { assertAlive, assertGone, assertResult, hasWaited, named, runEngine, writesOf } from "./engine";
import { commandLine } from "./command-line";

const rig = useRig();

const releasing = (name: string, afterSeconds = 0) => ({ releaseFinalizers: [{ name, afterSeconds }] });
const finalizersOf = async (object: KubeObject) => (await rig.api.get(object))?.metadata.finalizers;

/** A terminating ConfigMap. Only its finalizers, which nobody serves, hold it. */
async function stuck(name: string, finalizers: string[], metadata: Partial<Metadata> = {}) {
  const [object] = await rig.api.apply(configMap({ name, namespace: "default", finalizers, ...metadata }));
  await rig.api.delete(object);
  return object;
}

const hasPatched = (proxy: FaultProxy) => (events) =>
  proxy.writes().some(({ status }) => status === 200) && hasWaited(events);

/** A proxy that lets `change` happen between our read and our first patch. */
function racing(change: () => Promise<unknown>) {
  let changed: Promise<unknown> | undefined;
  return rig.proxy({ hook: async ({ method }) => void (method === "PATCH" && (await (changed ??= change()))) });
}

test("[main] 258 forgotten objects of 263 are one line, and go on release, without the right to watch", async () => {
  const operator = await rig.install(rig.operator({ name: "forgetful", namespace: "tasks", forgets: () => true }));
  const manifests = Array.from({ length: 263 }, (_, index) =>
    operator.resource({ name: `task-${index}`, namespace: "tasks", finalizers: [operator.finalizer] }),
  );
  await rig.api.apply(manifests[0]);
  await Promise.all(manifests.slice(1).map((one) => rig.api.create(one)));
  await until(() => operator.entries().length === 263);
  const forgotten = manifests.slice(5);
  await Promise.all(forgotten.map((one) => rig.api.delete(one)));
  const names = new Set(forgotten.map(({ metadata }) => metadata.name));
  operator.options.forgets = ({ metadata }) => names.has(metadata.name);
  const user = await rig.user({ name: "no-watch", rules: [rule("*", "*", ["get", "list", "delete", "patch"])] });
  const target = { served: { groups: [operator.group] } };

  const reported = await runEngine(user, target, { dependents: "keep", timeoutWhen: hasWaited });
  assertResult(reported, "timeout");
  assert.deepEqual(
    reported.findings.map(({ objects }) => objects.length),
    [258],
  );
  const [explanation] = reported.message.split("Still to go:");
  const naming = explanation.split("\n").filter((line) => /Widget tasks\/task-/.test(line));
  assert.equal(naming.length, 1, reported.message);
  assert.match(naming[0], /25[78]/);
  assert.equal(reported.written, 0);

  assertResult(await runEngine(user, target, { dependents: "keep", ...releasing(operator.finalizer) }), "done");
  await assertAlive(rig, manifests.slice(0, 5));
  assertResult(await runEngine(user, target, { dependents: "delete" }), "done");
  assert.deepEqual(await rig.api.list(`${operator.group}/v1`, "Widget"), []);
  assert.equal(operator.entries().length, 258, "the controller finalizes the other five itself");
});

describe("a release", { concurrency: 5 }, () => {
  test("removes only that entry, and waits for another finalizer", async () => {
    const object = await stuck("two", ["a.example.com/first", "a.example.com/released", "a.example.com/released-too"]);
    const running = runEngine(rig, named(object), releasing("a.example.com/released"));
    let ended = false;
    void running.finally(() => (ended = true));
    await until(async () => (await finalizersOf(object)).length < 3);
    assert.deepEqual(await finalizersOf(object), ["a.example.com/first", "a.example.com/released-too"]);
    assert.equal(ended, false);
    await rig.api.patch(object, { metadata: { finalizers: null } });
    assertResult(await running, "done");
  });

  // The API server lets only a DELETE add a finalizer to a terminating object.
  test("keeps a finalizer that is added between our read and our patch", async () => {
    const object = await stuck("grown", ["e.example.com/released"]);
    const ownerReferences = [ownedBy(await rig.api.get(object))];
    await rig.api.apply(
      configMap({ name: "grown-child", namespace: "default", ownerReferences, finalizers: ["e.example.com/slow"] }),
    );
    const proxy = await racing(() => rig.api.delete(object, { propagationPolicy: "Foreground" }));
    const policy = {
      ...releasing("e.example.com/released"),
      propagation: "foreground",
      timeoutWhen: hasPatched(proxy),
    } as const;
    assertResult(await runEngine(proxy, named(object), policy), "timeout");
    assert.deepEqual(await finalizersOf(object), ["foregroundDeletion"]);
    assert.deepEqual(
      proxy.writes().map(({ status }) => status),
      [409, 200],
    );
  });

  test("keeps a removal from the finalizers made between our read and our patch", async () => {
    const object = await stuck("shifted", ["b.example.com/first", "b.example.com/released", "b.example.com/last"]);
    const proxy = await racing(() => rig.api.patch(object, [{ op: "remove", path: "/metadata/finalizers/0" }]));
    const run = await runEngine(proxy, named(object), {
      ...releasing("b.example.com/released"),
      timeoutWhen: hasPatched(proxy),
    });
    assertResult(run, "timeout");
    assert.deepEqual(await finalizersOf(object), ["b.example.com/last"]);
    assert.deepEqual(
      proxy.writes().map(({ status }) => status),
      [409, 200],
    );
  });

  test("does not patch an object that was replaced under the same name", async () => {
    const finalizers = ["c.example.com/released"];
    const object = await stuck("replaced", finalizers);
    const proxy = await racing(async () => {
      await rig.api.patch(object, { metadata: { finalizers: null } });
      await rig.api.apply(configMap({ name: "replaced", namespace: "default", finalizers }));
    });
    const run = await runEngine(proxy, named(object), releasing(finalizers[0]));
    assertResult(run, "done");
    assert.deepEqual(await finalizersOf(object), finalizers);
    await assertAlive(rig, configMap({ name: "replaced", namespace: "default" }));
    assert.doesNotMatch(run.warnings, /Released finalizer/);
  });

  test("is not misled by stale answers to cached reads", async () => {
    const stale = await rig.api.request("GET", "/api/v1/configmaps");
    const object = await stuck("after-the-cache", ["d.example.com/released"]);
    const isCached = ({ query, watch }: { query: object; watch: boolean }) => !watch && "resourceVersion" in query;
    const proxy = await rig.proxy({
      hook: (request) =>
        isCached(request) && request.path.includes("configmaps") ? { status: 200, body: stale } : undefined,
    });
    const target = { served: { finalizers: ["d.example.com/released"] } };
    assertResult(await runEngine(proxy, target, releasing("d.example.com/released")), "done");
    await assertGone(rig, object);
    assert.deepEqual(proxy.requests.filter(isCached), []);
  });

  test("warns of the object and of what may have leaked", async () => {
    const finalizer = "karpenter.sh/termination";
    const object = await stuck("patient", [finalizer]);
    const run = await runEngine(rig, named(object), releasing(finalizer));
    assertResult(run, "done");
    const warning = run.warnings.split("\n").find((line) => line.includes("ConfigMap default/patient"));
    assert.match(warning ?? run.warnings, /karpenter\.sh\/termination.*instances/);
  });

  test("leaves an object that is not terminating", async () => {
    const finalizers = ["living.example.com/released"];
    const living = await rig.api.apply(configMap({ name: "living", namespace: "default", finalizers }));
    const proxy = await rig.proxy();
    const policy = { ...releasing(finalizers[0]), dependents: "keep" } as const;
    assertResult(await runEngine(proxy, { served: { finalizers } }, policy), "done");
    assert.deepEqual(writesOf(proxy), []);
    await assertAlive(rig, living);
  });

  test("stays within the bound and the target", async () => {
    const finalizers = ["f.example.com/released"];
    const labels = { team: "ours" };
    await rig.api.apply(namespace("bounded"));
    await stuck("inside", finalizers, { namespace: "bounded", labels });
    const outside = [
      await stuck("unlabelled", finalizers, { namespace: "bounded" }),
      await stuck("elsewhere", finalizers, { labels }),
    ];
    const proxy = await rig.proxy();
    const bound = { namespaces: ["bounded"], labelSelector: "team=ours", timeoutWhen: hasPatched(proxy) };
    const run = await runEngine(proxy, { served: { finalizers } }, { ...releasing(finalizers[0]), ...bound });
    assert.notEqual(run.result, "done");
    assert.deepEqual(writesOf(proxy), ["PATCH configmaps/inside"]);

    assertResult(await runEngine(rig, named(outside[0]), releasing(finalizers[0])), "done");
    assert.deepEqual(await finalizersOf(outside[1]), finalizers);
  });

  test("of a CRD's own finalizer never happens, even if it gets past the input checks", async () => {
    const [definition, instance] = await rig.api.apply(
      crd({ group: "g.example.com", kind: "Widget" }),
      manifest("g.example.com/v1", "Widget", { name: "w", namespace: "default", finalizers: ["g.example.com/held"] }),
    );
    await rig.api.delete(definition);
    await until(async () => (await rig.api.get(instance))?.metadata.deletionTimestamp);
    const proxy = await rig.proxy();
    const cleanUp = releasing("customresourcecleanup.apiextensions.k8s.io");
    assertResult(await runEngine(proxy, named(definition), { ...cleanUp, timeoutWhen: hasWaited }), "timeout");
    assert.deepEqual(writesOf(proxy), []);
  });
});

test("naming a protected finalizer is an input error", async () => {
  const { cli } = commandLine(rig);
  const protections = [
    ...["pvc", "pv", "vac"].map((kind) => `kubernetes.io/${kind}-protection`),
    ...["resource.kubernetes.io/delete-protection", "customresourcecleanup.apiextensions.k8s.io"],
  ];
  for (const name of [...protections, "kubernetes", "orphan", "foregroundDeletion"]) {
    const { code, output } = await cli(`delete configmap/absent --yes --release-finalizer ${name}=1s`);
    assert.equal(code, 2, output);
    assert.match(output, /is\snever\sreleased:/);
  }
  assert.equal(protectedFinalizerProblem("service.kubernetes.io/load-balancer-cleanup"), undefined);
});
