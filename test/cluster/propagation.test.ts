import assert from "node:assert/strict";
import { describe, test } from "node:test";
import {
  configMap,
  crd,
  deployment,
  manifest,
  namespace,
  ownedBy,
  pod,
  statefulSet,
  until,
  useRig,
  type FaultProxy,
} from "../rig";
import { assertAlive, assertGone, assertResult, named, runEngine, writesOf } from "./engine";
import { driverScene } from "./volumes-scene";

const rig = useRig();
const ANNOTATION = "pulumi.com/deletionPropagationPolicy";
const SLOW = "example.com/slow";

/** An owner, its child, a grandchild that does not block, and a bystander. */
async function family(name: string, metadata = {}) {
  const here = { namespace: name };
  const [, bystander, owner] = await rig.api.apply(
    namespace(name),
    configMap({ name: "bystander", ...here }),
    configMap({ name: "owner", ...here, ...metadata }),
  );
  const [child] = await rig.api.apply(configMap({ name: "child", ...here, ownerReferences: [ownedBy(owner)] }));
  const [leaf] = await rig.api.apply(configMap({ name: "leaf", ...here, ownerReferences: [ownedBy(child, false)] }));
  return { here, owner, child, leaf, bystander, proxy: await rig.proxy() };
}

function policiesSent(proxy: FaultProxy, name: string) {
  const deletes = proxy.writes().filter(({ path }) => path.endsWith(`/${name}`));
  return deletes.map(({ body }) => body.propagationPolicy);
}

const release = (object) => rig.api.patch(object, { metadata: { finalizers: null } });
const podsIn = (namespace: string) => rig.api.list("v1", "Pod", { namespace });
const running = (namespace: string, count: number) =>
  until(async () => (await podsIn(namespace)).filter(({ status }) => status.phase === "Running").length === count);

// No test here makes a CRD: until discovery shows it, a scan is incomplete, and auto leaves more to the collector.
describe("propagation", { concurrency: 6 }, () => {
  for (const [propagation, sent] of [
    ["foreground", "Foreground"],
    ["background", "Background"],
  ] as const) {
    test(`${propagation} sends one ${sent} DELETE, and leaves the children to the collector`, async () => {
      const { owner, child, leaf, bystander, proxy } = await family(propagation);
      assertResult(await runEngine(proxy, named(owner), { propagation }), "done");
      await assertGone(rig, owner, propagation === "foreground" ? [child, leaf] : []);
      assert.deepEqual(writesOf(proxy), [`DELETE configmaps/owner ${sent}`]);
      assert.equal(proxy.writes()[0].body.preconditions.uid, owner.metadata.uid);
      await assertAlive(rig, bystander);
    });

    test(`an annotation that says ${propagation} wins over auto`, async () => {
      const { owner, proxy } = await family(`says-${propagation}`, { annotations: { [ANNOTATION]: propagation } });
      assertResult(await runEngine(proxy, named(owner)), "done");
      assert.deepEqual(writesOf(proxy), [`DELETE configmaps/owner ${sent}`]);
    });
  }

  test("an annotation that says orphan spares the children", async () => {
    const { owner, child, leaf, proxy } = await family("says-orphan", { annotations: { [ANNOTATION]: "orphan" } });
    assertResult(await runEngine(proxy, named(owner)), "done");
    assert.deepEqual(writesOf(proxy), ["DELETE configmaps/owner Orphan"]);
    await assertGone(rig, owner);
    await assertAlive(rig, child, leaf);
  });

  test("[main] auto deletes an owner in the foreground, then its children, and returns once all are gone", async () => {
    let tries = 0;
    // On a busy machine the garbage collector may finish first, and leave the teardown nothing to do. Then try again.
    const second = await until(async () => {
      const { here, owner, bystander, proxy } = await family(`auto-${++tries}`);
      const ownerReferences = [ownedBy(owner)];
      await rig.api.apply([...Array(60).keys()].map((n) => configMap({ name: `many-${n}`, ...here, ownerReferences })));
      assertResult(await runEngine(proxy, named(owner)), "done");

      const left = await rig.api.list("v1", "ConfigMap", here);
      assert.deepEqual(left.map(({ metadata }) => metadata.name).sort(), ["bystander", "kube-root-ca.crt"]);
      assert.equal(writesOf(proxy)[0], "DELETE configmaps/owner Foreground");
      for (const { body } of proxy.writes()) assert.ok(body.preconditions.uid);
      await assertAlive(rig, bystander);
      const hasDeletedChildren = writesOf(proxy).some((write) => /many-\d+ Background/.test(write));
      return hasDeletedChildren && proxy.writes().filter(({ path }) => path.endsWith("/owner"))[1];
    });
    assert.equal(second.body.propagationPolicy, "Background");
    assert.equal(second.body.preconditions.resourceVersion, undefined, "the server would answer 409 to that");
  });

  test("auto sends one Background DELETE to what owns nothing", async () => {
    const { leaf, child, proxy } = await family("childless");
    assertResult(await runEngine(proxy, named(leaf)), "done");
    assert.deepEqual(writesOf(proxy), ["DELETE configmaps/leaf Background"]);
    await assertAlive(rig, child);
  });

  for (const propagation of ["auto", "foreground"] as const) {
    test(`${propagation} waits for a child that does not block its owner`, async () => {
      const { here, owner, child } = await family(`loose-${propagation}`);
      const slow = pod({ name: "slow", ...here, stopMs: 5000, ownerReferences: [ownedBy(child, false)] });
      await rig.api.apply(slow);
      await running(here.namespace, 1);
      assertResult(await runEngine(rig, named(owner), { propagation }), "done");
      await assertGone(rig, slow);
    });
  }

  test("auto lets a StatefulSet go before its revisions, and does not take new ones for a livelock", async () => {
    const here = { namespace: "revisions" };
    const [, db] = await rig.api.apply(namespace("revisions"), statefulSet({ name: "db", ...here }));
    // A change of status between the scan and the DELETE would be a conflict, and cost a second DELETE.
    await until(async () => (await rig.api.get(db)).status.availableReplicas === 1);
    const [member] = await podsIn("revisions");
    await rig.api.patch(member, { metadata: { finalizers: [SLOW] } });
    const addRevision = (n: number) => {
      const metadata = { name: `r${n}`, ...here, ownerReferences: [ownedBy(db)], finalizers: [SLOW] };
      return rig.api.create(manifest("apps/v1", "ControllerRevision", metadata, { revision: 9, data: {} }));
    };
    // A poll reads only the kinds that it waits for, so one revision is held from the start.
    const revisions = [await addRevision(0)];
    const proxy = await rig.proxy();
    const reads = () => proxy.requests.filter(({ path, watch }) => path.endsWith("/controllerrevisions") && !watch);
    const controller = async () => {
      await until(async () => (await rig.api.get(member)).metadata.deletionTimestamp);
      // Each of five reads finds a new revision, where three new children of another kind would be a livelock.
      while (revisions.length <= 5) {
        revisions.push(await addRevision(revisions.length));
        const seen = reads().length;
        await until(() => reads().length > seen);
      }
      assert.deepEqual(policiesSent(proxy, "db"), ["Foreground"]);
      await release(member);
      await rig.api.gone(db);
      await Promise.all(revisions.map(release));
    };
    const [run] = await Promise.all([runEngine(proxy, named(db)), controller()]);
    assertResult(run, "done");
    assert.deepEqual(await rig.api.list("apps/v1", "ControllerRevision", here), []);
    assert.equal(run.warnings, "");
  });
});

describe("doing the collector's work", { concurrency: 6 }, () => {
  test("lets an operator finalize while its children still exist", async () => {
    const children = () => [configMap({ name: "state" })];
    const options = { name: "needy", namespace: "needy", children, needsChildren: true, finalizeMs: 1500 };
    const operator = await rig.install(rig.operator(options));
    const state = configMap({ name: "state", namespace: "needy" });
    const [widget] = await rig.api.apply(operator.resource({ name: "widget", namespace: "needy" }));
    // A status that is written after the scan would cost a second DELETE.
    await until(async () => (await rig.api.get(widget)).status && rig.api.exists(state));
    const proxy = await rig.proxy();
    assertResult(await runEngine(proxy, named(widget)), "done");
    await assertGone(rig, widget, state);
    assert.deepEqual(operator.entries(), []);
    assert.deepEqual(policiesSent(proxy, "widget"), ["Background"]);
  });

  test("leaves a Namespace, a Pod in its grace period and a CRD to Kubernetes after one DELETE", async () => {
    const owners = await rig.api.apply(
      namespace("once"),
      namespace("once-empty"),
      pod({ name: "stopping", namespace: "once", stopMs: 4000 }),
      crd({ group: "once.example.com", kind: "Gadget" }),
    );
    owners.shift();
    const children = await rig.api.apply(
      owners.map((owner, n) => configMap({ name: `of-${n}`, namespace: "once", ownerReferences: [ownedBy(owner)] })),
    );
    await running("once", 1);
    const proxy = await rig.proxy();
    assertResult(await runEngine(proxy, { ...named(owners), drainNamespaces: true }), "done");
    await assertGone(rig, owners, children);
    for (const { metadata } of owners) assert.equal(policiesSent(proxy, metadata.name).length, 1, metadata.name);
  });

  for (const propagation of ["auto", "foreground", "background"] as const) {
    test(`under ${propagation}, sends no policy to an object with the orphan finalizer`, async () => {
      const { owner, child, leaf, proxy } = await family(`orphan-${propagation}`, { finalizers: ["orphan"] });
      assertResult(await runEngine(proxy, named(owner), { propagation }), "done");
      assert.deepEqual(writesOf(proxy), ["DELETE configmaps/owner"]);
      await assertGone(rig, owner);
      await assertAlive(rig, child, leaf);
    });
  }

  test("spares what a child with the orphan finalizer owns", async () => {
    const { owner, child, leaf } = await family("orphan-child");
    await rig.api.patch(child, { metadata: { finalizers: ["orphan"] } });
    assertResult(await runEngine(rig, named(owner)), "done");
    await assertGone(rig, owner, child);
    await assertAlive(rig, leaf);
  });

  for (const first of ["Foreground", "Background"]) {
    test(`takes up the wait for an owner that someone has deleted in the ${first.toLowerCase()}`, async () => {
      const { owner, child, proxy } = await family(`after-${first.toLowerCase()}`);
      await rig.api.patch(child, { metadata: { finalizers: [SLOW] } });
      await rig.api.delete(owner, { propagationPolicy: first });
      const timeoutWhen = async () => (await rig.api.get(child)).metadata.deletionTimestamp;
      const run = await runEngine(proxy, named(owner), { timeoutWhen });
      assertResult(run, "timeout");
      assert.match(run.message, /\/child[^]*example\.com\/slow/);
      assert.deepEqual(policiesSent(proxy, "owner"), []);
    });
  }

  test("leaves no pod of an owner that was still scaling up", async () => {
    const here = { namespace: "scaling" };
    await rig.api.apply(namespace("scaling"));
    // Pods that fit no node spare the stand-in, and are made just as fast.
    const { spec } = deployment({ name: "web", ...here, replicas: 100, node: "absent" });
    const proxy = await rig.proxy();
    const owner = await rig.api.create(manifest("apps/v1", "ReplicaSet", { name: "web", ...here }, { spec }));
    assertResult(await runEngine(proxy, named(owner)), "done");
    // The controller works on one name at a time, so it has finished with the old owner once it has seen this one.
    const next = manifest("apps/v1", "ReplicaSet", { name: "web", ...here }, { spec: { ...spec, replicas: 0 } });
    assert.deepEqual(await podsIn("scaling"), []);
    await rig.api.create(next);
    await until(async () => {
      const { status } = await rig.api.get(next);
      assert.deepEqual(await podsIn("scaling"), []);
      return status.observedGeneration;
    });
  });

  test("ends a livelock with a Background DELETE, and says so", async () => {
    const { here, owner, proxy } = await family("livelock");
    let stopped = false;
    // Each child is replaced before it is let go, so that the owner is never without one.
    const controller = async () => {
      const ownerReferences = [ownedBy(owner)];
      const spawn = (n) => rig.api.create(configMap({ name: `c${n}`, ...here, ownerReferences, finalizers: [SLOW] }));
      let current = await spawn(0);
      for (let n = 1; current; n++) {
        await until(async () => stopped || (await rig.api.get(current)).metadata.deletionTimestamp);
        const next = !stopped && (await rig.api.exists(owner)) && (await spawn(n));
        await release(current);
        current = next;
      }
    };
    const recreating = controller();
    await until(() => rig.api.exists(configMap({ name: "c0", ...here })));
    const run = await runEngine(proxy, named(owner)).finally(() => (stopped = true));
    await recreating;
    assertResult(run, "done");
    assert.deepEqual([...new Set(policiesSent(proxy, "owner"))], ["Foreground", "Background"]);
    assert.match(`${run.warnings}\n${run.infos}`, /livelock\/owner/);
    assert.equal((await rig.api.list("v1", "ConfigMap", here)).length, 2);
  });

  test("asks for consent before it deletes a StatefulSet that destroys its claims", async () => {
    const { here, mount, assertDrained } = await driverScene(rig, "destroying", { deleteMs: 1000 });
    const [db] = await mount(1, statefulSet({ name: "db", ...here, whenDeleted: "Delete" }));
    const refused = await runEngine(rig, named(db), { propagation: "background" });
    assertResult(refused, "refused", "data");
    await assertAlive(rig, db);
    assertResult(await runEngine(rig, named(db), { volumes: "delete" }), "done");
    await assertDrained();
  });
});
