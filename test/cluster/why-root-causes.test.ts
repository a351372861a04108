import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { crd, job, manifest, ownedBy, pod, until, useRig } from "../rig";
import { assertSaidFirst, whyScenario } from "./why-scenario";

const rig = useRig();
const { cli, json, held, why, take, served } = whyScenario(rig);

describe("why goes to the root", { concurrency: 3 }, () => {
  test("with no target, it finds a released volume whose deletion keeps failing", async () => {
    const volume = (name, persistentVolumeReclaimPolicy) => {
      const claimRef = { namespace: "default", name: `of-${name}`, uid: "of-a-claim-that-is-gone" };
      const csi = { driver: "cloud.example.com", volumeHandle: `vol-${name}` };
      const spec = {
        capacity: { storage: "1Gi" },
        accessModes: ["ReadWriteOnce"],
        persistentVolumeReclaimPolicy,
        claimRef,
        csi,
      };
      const annotations = { "pv.kubernetes.io/provisioned-by": csi.driver };
      return manifest("v1", "PersistentVolume", { name, annotations }, { spec });
    };
    const [failing] = await rig.api.apply(volume("failing", "Delete"), volume("retained", "Retain"));
    await until(async () => (await rig.api.get(failing)).status.phase === "Released");
    const involvedObject = { apiVersion: "v1", kind: "PersistentVolume", name: "failing", uid: failing.metadata.uid };
    const event = { involvedObject, type: "Warning", reason: "VolumeFailedDelete", message: "the disk is locked" };
    await rig.api.create(manifest("v1", "Event", { name: "failing", namespace: "default" }, event));

    const { exitCode, findings } = await json("why --older-than 0");
    const found = findings.filter(({ objects }) => objects[0].kind === "PersistentVolume");
    assert.deepEqual([exitCode, found.flatMap(({ objects }) => objects.map(({ name }) => name))], [1, ["failing"]]);
    assert.match(found[0].cause, /VolumeFailedDelete: the disk is locked/);
    assert.match(found[0].notes.join(), /vol-failing/);
    assert.deepEqual((await json("why --older-than 1h")).findings, []);
  });

  test("from an object to its clean-up Job, whose pod cannot be scheduled", async () => {
    const { widget, target } = await served("tidy", { finalizeMs: 600_000 });
    await rig.api.delete(widget);
    const ownerReferences = [ownedBy(await rig.api.get(widget))];
    await rig.api.apply(
      job({ name: "wipe", namespace: "tidy", ownerReferences, podSpec: { nodeSelector: { pool: "none" } } }),
    );

    await until(async () => /cannot be scheduled/.test((await json(`why ${target}`)).findings[0].cause));
    const found = await why(target, "cleanup-job");
    assert.match(found.path.join(), /^Widget tidy,Job wipe,Pod wipe-/);
    assert.doesNotMatch(found.words, /more time|last resort/);
  });

  test("from a node to the disruption budget that blocks its drain", async () => {
    await rig.addNode("drained");
    const node = manifest("v1", "Node", { name: "drained" });
    const resolver = pod({ name: "resolver", namespace: "default", node: "drained" });
    const spec = { minAvailable: 1, selector: { matchLabels: resolver.metadata.labels } };
    const budget = manifest("policy/v1", "PodDisruptionBudget", { name: "resolver", namespace: "default" }, { spec });
    await rig.api.apply(resolver, budget);
    await until(async () => (await rig.api.get(budget)).status.currentHealthy === 1);
    await rig.api.patch(node, { metadata: { finalizers: ["scaler.example.net/drain"] } });
    await rig.api.delete(node);

    const found = await why("node/drained", "eviction-blocked");
    assert.deepEqual(found.path, ["Node drained", "Pod resolver"]);
    assert.match(found.cause, /^PodDisruptionBudget default\/resolver allows no disruption/);
    await take(found, /^kubectl delete pod\/resolver/);
    await rig.api.gone(resolver);
  });

  test("from a node to two budgets that allow a disruption each, over which a plan refuses its pool", async () => {
    await rig.addNode("launched");
    const node = manifest("v1", "Node", { name: "launched" });
    const finalizers = ["pools.example.net/termination"];
    const definitions = ["Pool", "Machine"].map((kind) => crd({ group: "pools.example.net", kind, scope: "Cluster" }));
    await rig.api.apply(definitions);
    const [pool] = await rig.api.apply(manifest("pools.example.net/v1", "Pool", { name: "general" }));
    const [machine] = await rig.api.apply(
      manifest("pools.example.net/v1", "Machine", { name: "launched", finalizers, ownerReferences: [ownedBy(pool)] }),
    );
    await rig.api.patch(node, { metadata: { finalizers, ownerReferences: [ownedBy(machine)] } });
    const web = pod({ name: "web", namespace: "default", node: "launched" });
    const spec = { minAvailable: 0, selector: { matchLabels: web.metadata.labels } };
    const budgets = ["a", "b"].map((name) =>
      manifest("policy/v1", "PodDisruptionBudget", { name, namespace: "default" }, { spec }),
    );
    // A change to a pod updates only one of its budgets, so the pod must be ready before they are made.
    await rig.api.apply(web);
    await until(async () => (await rig.api.get(web)).status.phase === "Running");
    await rig.api.apply(budgets);
    for (const budget of budgets) await until(async () => (await rig.api.get(budget)).status.disruptionsAllowed === 1);
    const eviction = manifest("policy/v1", "Eviction", { name: "web", namespace: "default" });
    await assert.rejects(
      rig.api.request("POST", "/api/v1/namespaces/default/pods/web/eviction", eviction),
      /more than one PodDisruptionBudget/,
    );

    const { refusals } = await json("plan pools.pools.example.net/general --dependents delete");
    await rig.api.delete(node);
    assertSaidFirst(refusals, await why("node/launched", "eviction-blocked"));
  });

  test("a bare name is a namespace, and a mistyped one gets a suggestion and no all-clear", async () => {
    const { object } = await held("shop");
    await rig.api.delete(object);
    assert.deepEqual((await why("shop", "controller-unseen")).path, ["ConfigMap held"]);
    const { stdout } = await cli("why namespace/shopp");
    assert.equal(stdout, "Namespace shopp does not exist.\nDid you mean Namespace shop?\n");
    const bare = await cli("why shopp");
    assert.equal(bare.code, 2);
    assert.match(bare.output, /Did you mean namespace\/shop\?/);
  });
});
