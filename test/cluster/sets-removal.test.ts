import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { claim, configMap, crd, manifest, namespace, ownedBy, ref, statefulSet, until, useRig } from "../rig";
import { hasWaited } from "./engine";
import { KEEP, maps, PART_OF, useSets } from "./set-driver";

const rig = useRig();
const { newSet, existing, assertGone, ownerId } = useSets(rig);

describe("pruning and deleting a set", { concurrency: true }, () => {
  it("spares an object that was replaced or unlabelled, and says so", async () => {
    const set = await newSet("spared");
    const objects = maps("spared", "own", "replaced", "unlabelled");
    await set.apply(objects);
    await rig.api.delete(objects[1]);
    await rig.api.create(configMap({ name: "replaced", namespace: "spared", labels: { [PART_OF]: set.id() } }));
    await rig.api.patch(objects[2], { metadata: { labels: { [PART_OF]: null } } });
    assert.deepEqual((await set.drift()).restore, ["ConfigMap spared/replaced", "ConfigMap spared/unlabelled"]);
    await set.delete();
    assert.deepEqual(await existing(objects), ["replaced", "unlabelled"]);
    assert.match(set.said(), /replaced was replaced since.*unlabelled has lost the set's label/s);
  });

  it("waits again for a grandchild that an earlier delete left", async () => {
    const set = await newSet("resumed");
    const [top, child, grandchild] = maps("resumed", "top", "child", "grandchild");
    await set.apply([top]);
    for (const [object, owner] of [
      [child, top],
      [grandchild, child],
    ]) {
      const ownerReferences = [ownedBy(await rig.api.get(owner), false)];
      await rig.api.apply({ ...object, metadata: { ...object.metadata, ownerReferences } });
    }
    await rig.api.patch(grandchild, { metadata: { finalizers: ["test.example.com/hold"] } });
    const policy = { propagation: "background", timeoutWhen: hasWaited };
    const isStuck = () =>
      set.delete({ policy }).then(
        () => assert.fail("It succeeded"),
        ({ message }) => /grandchild/.test(message),
      );
    await until(async () => (await isStuck()) && !(await rig.api.exists(child)));
    assert.ok(await isStuck());
    await rig.api.patch(grandchild, { metadata: { finalizers: null } });
    await set.delete();
  });

  it("deletes from the state alone once its ConfigMap is lost", async () => {
    const set = await newSet("lost");
    const objects = [...maps("lost", "a"), manifest("rbac.authorization.k8s.io/v1", "ClusterRole", { name: "lost:a" })];
    await set.apply(objects);
    await rig.api.delete(set.parent());
    assert.deepEqual((await set.drift()).restore, ["ConfigMap lost/set-lost (the inventory)"]);
    await set.delete();
    await assertGone(objects);
  });

  it("loses nothing when the inventory moves to another namespace", async () => {
    const set = await newSet("moving");
    const objects = maps("moving", "stays", "dropped");
    await set.apply(objects);
    const [before, { metadata }] = [set.parent(), await rig.api.get(objects[0])];
    await rig.api.apply(namespace("moved"));
    Object.assign(set.record, { inventoryNamespace: "moved", formerNamespaces: ["moving"] });
    await set.apply([objects[0]]);
    assert.deepEqual(await existing([...objects, before]), ["stays"]);
    assert.equal((await rig.api.get(objects[0])).metadata.uid, metadata.uid);
    await set.delete();
    await assertGone(objects);
  });

  it("leaves objects unlabelled under orphan, in a prune and in a delete", async () => {
    const set = await newSet("orphans");
    const objects = maps("orphans", "a", "b");
    await set.apply(objects);
    await set.apply([objects[0]], { action: "orphan" });
    assert.deepEqual(await Promise.all(objects.map(ownerId)), [set.id(), undefined]);
    await set.delete({ action: "orphan" });
    assert.deepEqual(await Promise.all(objects.map(ownerId)), [undefined, undefined]);
  });

  it("abandons a kept object together with its namespace and definition", async () => {
    const set = await newSet("keeps");
    const gadget = (name, annotations?) =>
      manifest("keeps.example.com/v1", "Gadget", { name, namespace: "keeps-own", annotations });
    const kept = [namespace("keeps-own"), crd({ group: "keeps.example.com", kind: "Gadget" }), gadget("kept", KEEP)];
    const others = [gadget("other"), ...maps("keeps-own", "other")];
    await set.apply([...others, ...kept]);
    await set.delete();
    assert.deepEqual(await existing([...kept, ...others]), ["keeps-own", "gadgets.keeps.example.com", "kept"]);
    assert.deepEqual(await Promise.all(kept.map(ownerId)), [undefined, undefined, undefined]);
  });

  it("hands an object to the set that also declares it, even if the label has flipped back", async () => {
    const [a, b, c] = await Promise.all(["a", "b", "c"].map((name) => newSet("shared", { name })));
    const [shared, own] = maps("shared", "shared", "own");
    await b.apply([shared]);
    await a.apply([shared, own]);
    const { uid } = (await rig.api.get(shared)).metadata;
    assert.equal(await ownerId(shared), a.id());
    await a.apply([own]);
    assert.equal(await ownerId(shared), b.id());

    await c.apply([shared]);
    assert.equal((await rig.api.get(shared)).metadata.uid, uid);
    await Promise.all([b, c].map((set) => set.delete({ peers: () => [] })));
    assert.deepEqual(await existing([shared, own]), ["own"]);
  });

  it("deletes a StatefulSet's claims only with consent, pruned or not, and never once another set has it", async () => {
    const driver = await rig.install(rig.csiDriver({ name: "claims.example.com", namespace: "claims-driver" }));
    const db = (name) => statefulSet({ name, namespace: "claims", storageClass: driver.storageClass });
    const claims = (...names) => names.map((name) => ref("v1", "PersistentVolumeClaim", `data-${name}-0`, "claims"));
    const [timid, bold] = await Promise.all(["timid", "bold"].map((name) => newSet("claims", { name })));
    const rival = await newSet("claims", { name: "rival", stack: "elsewhere" });
    await Promise.all([timid.apply([db("stays")]), bold.apply([db("own"), db("pruned"), db("taken")])]);

    await Promise.all([timid.delete(), bold.apply([db("own"), db("taken")])]);
    assert.deepEqual(await existing(claims("stays", "pruned")), ["data-stays-0", "data-pruned-0"]);
    assert.match(timid.said(), /data-stays-0/);
    await rival.apply([db("taken")], { adopt: true });
    await bold.delete({ policy: { volumes: "delete" } });
    assert.deepEqual(await existing(claims("stays", "own", "pruned", "taken")), ["data-stays-0", "data-taken-0"]);
    assert.equal(driver.entries("disk").length, 2);
  });

  it("refuses over a StatefulSet's claims if their driver is in the set", async () => {
    const driver = rig.csiDriver({ name: "own.example.com", namespace: "own-driver" });
    const set = await newSet("own-driver");
    await set.apply([statefulSet({ name: "db", storageClass: driver.storageClass }), ...driver.manifests]);
    await assert.rejects(set.delete(), /refused.*data-db-0/);
    assert.ok(driver.running());
    const [reconciling, stalled] = await set.conditions();
    assert.deepEqual([reconciling.reason, stalled.type, stalled.reason], ["Termination", "Stalled", "Refused"]);
    await set.delete({ policy: { volumes: "delete" } });
    assert.deepEqual(driver.entries(), []);
  });

  it("starts no deletion while a successor may be unseen, but waits for what is terminating already", async () => {
    const set = await newSet("unseen");
    const [object] = maps("unseen", "a");
    await set.apply([object]);
    const halfBlind = { action: "refuse", peers: () => [] };
    await assert.rejects(set.delete(halfBlind), /Refused to delete:\s+ConfigMap unseen\/a/);
    assert.deepEqual(await existing([object]), ["a"]);

    await rig.api.patch(object, { metadata: { finalizers: ["example.com/hold"] } });
    await rig.api.delete(object);
    await assert.rejects(
      set.delete({ ...halfBlind, policy: { timeoutWhen: hasWaited } }),
      /timeout.*example.com\/hold/,
    );
    await rig.api.patch(object, { metadata: { finalizers: null } });
    await set.delete(halfBlind);
  });

  it("prunes in the order of a delete, and refuses over a driver whose volumes stay", async () => {
    const operator = rig.operator({ name: "pruned-op", namespace: "pruning", needsSecret: true, finalizeMs: 500 });
    const driver = rig.csiDriver({ name: "pruning.example.com", namespace: "pruning" });
    const set = await newSet("pruning");
    const data = claim({ name: "data", namespace: "pruning", storageClass: driver.storageClass });
    const leaving = [...operator.manifests, operator.resource({ name: "w", namespace: "pruning" })];
    await set.apply([...leaving, ...driver.manifests, data]);
    await until(() => operator.entries().length === 1 && driver.entries("disk").length === 1);

    await set.apply([...driver.manifests, data]);
    assert.deepEqual(operator.entries(), []);
    await assertGone(leaving);
    await assert.rejects(set.apply([data]), /refused.*"data"/);
    assert.equal((await existing([...driver.manifests, data])).length, driver.manifests.length + 1);

    // The claim is the set's own, so it needs no consent.
    await set.delete();
    assert.deepEqual(driver.entries(), []);
    await assertGone(driver.manifests);
  });

  it("leaves one of Kubernetes' own namespaces that it only labelled", async () => {
    const set = await newSet("system");
    const objects = [namespace("kube-public", { labels: { audited: "yes" } }), ...maps("kube-public", "own")];
    await set.apply(objects, { adopt: true });
    await set.delete();
    assert.deepEqual(await existing(objects), ["kube-public"]);
    assert.equal(await ownerId(objects[0]), undefined);
  });

  it("finishes a delete although its conditions cannot be written", async () => {
    const proxy = await rig.proxy();
    const set = await newSet("mute", { access: proxy });
    const objects = maps("mute", "a");
    await set.apply(objects);
    proxy.hook = ({ method }) => (method === "PATCH" ? { status: 403 } : undefined);
    await set.delete();
    await assertGone(objects);
    assert.ok(proxy.writes().some(({ status }) => status === 403));
  });
});

it("a set of 1,000 objects takes about one request for each to apply, and leaves none", async () => {
  const proxy = await rig.proxy();
  const set = await newSet("many", { access: proxy });
  await set.apply(maps("many", ...Array.from({ length: 1000 }, (_, index) => `a-fairly-long-name-${index}`)));
  assert.ok(proxy.requests.length < 1030, `${proxy.requests.length} requests`);
  assert.ok((await rig.api.get(set.parent())).binaryData["inventory.json.gz"]);
  await set.delete();
  assert.deepEqual(await rig.api.list("v1", "ConfigMap", { namespace: "many", labelSelector: PART_OF }), []);
});
