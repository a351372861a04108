import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { ClusterError } from "../../../../provider/cluster/errors/cluster-error";
import { configMap, manifest } from "../../../rig/manifests/basics";
import { inlineVolume } from "../../../rig/manifests/storage";
import { deployment, pod } from "../../../rig/manifests/workloads";
import { boundClaim } from "../../../support/audit-objects";
import { MemoryCluster } from "../../../support/memory-cluster";
import { refOf } from "../../../support/rounds";
import { finalized, idOf, ownedBy, widget } from "../../../support/worlds";

const here = { namespace: "shop" };
const named = (...objects) => ({ objects: objects.map(refOf) });

test("an owner that was still scaling up is looked at again a second after it has gone", async () => {
  const owner = { ...deployment({ name: "web", ...here }), kind: "ReplicaSet" };
  const late = configMap({ name: "late", ...here, ...ownedBy(owner) });
  const cluster = new MemoryCluster(owner);
  cluster.onDelete(owner, () => cluster.clock.after(0.9, () => cluster.put(late)));
  assert.equal((await cluster.tearDown(named(owner))).result, "done");
  assert.ok(cluster.goneAt.has(idOf(late)));

  const settled = new MemoryCluster({ ...owner, status: { observedGeneration: 1 } });
  assert.ok((await settled.tearDown(named(owner))).seconds < 0.5);
});

describe("a driver that attaches nothing", () => {
  const driver = manifest(
    "storage.k8s.io/v1",
    "CSIDriver",
    { name: "files.example.com" },
    { spec: { attachRequired: false } },
  );
  const user = pod({
    name: "user",
    ...here,
    finalizers: ["foregroundDeletion"],
    volumes: [inlineVolume("files.example.com")],
  });
  const clusterOf = () => {
    const cluster = new MemoryCluster(driver, { ...user, spec: { ...user.spec, nodeName: "node-1" } });
    cluster.delete(user);
    cluster.clock.after(30, () => cluster.remove(user));
    return cluster;
  };

  test("gets ten seconds after its last pod to unstage, or else the settle time", async () => {
    const endOf = async (settleSeconds?: number) =>
      Math.floor(
        (await clusterOf().tearDown({ served: { drivers: ["files.example.com"] } }, { settleSeconds })).seconds,
      );
    assert.deepEqual([await endOf(), await endOf(17), await endOf(0)], [40, 47, 30]);
  });

  test("is itself deleted only after that", async () => {
    const cluster = clusterOf();
    assert.equal((await cluster.tearDown(named(driver, user))).result, "done");
    assert.equal(Math.floor(cluster.timeOf(`delete ${idOf(driver)}`)), 40);
  });
});

describe("a guard that may delete nothing", () => {
  const guard = { served: { drivers: ["disk.example.com"] } };

  test("refuses a user that has stayed for 15 seconds", async () => {
    const cluster = new MemoryCluster(boundClaim("data"));
    const { result, seconds } = await cluster.tearDown(guard);
    assert.deepEqual([result, seconds >= 15 && seconds < 18, cluster.writes], ["refused", true, []]);
  });

  test("waits for as long as the disk of a deleted claim takes", async () => {
    const [claim, volume] = boundClaim("data");
    const cluster = new MemoryCluster(claim, volume);
    cluster.clock.after(10, () => cluster.remove(claim));
    cluster.clock.after(300, () => cluster.remove(volume));
    const { result, seconds } = await cluster.tearDown(guard);
    assert.deepEqual([result, Math.floor(seconds), cluster.writes], ["done", 300, []]);
  });
});

test("a controller that has no pod gets the whole timeout to remove its finalizer", async () => {
  const database = finalized(widget("database"), "acme.io/cleanup");
  const cluster = new MemoryCluster(database);
  cluster.finalizeAfter(590, database);
  const { result, seconds } = await cluster.tearDown(named(database));
  assert.deepEqual([result, Math.floor(seconds)], ["done", 590]);
});

test("a finalizer is released once its own object has been terminating for afterSeconds, and no sooner", async () => {
  const [old, forgotten, served] = ["old", "forgotten", "served"].map((name) => finalized(widget(name), "acme.io/x"));
  const cluster = new MemoryCluster(old, forgotten, served);
  cluster.delete(old);
  cluster.finalizeAfter(50, served);
  await cluster.clock.sleep(100_000);
  const releaseFinalizers = [{ name: "acme.io/x", afterSeconds: 60 }];
  assert.equal((await cluster.tearDown(named(old, forgotten, served), { releaseFinalizers })).result, "done");
  const [first, second, never] = [old, forgotten, served].map((one) => cluster.timeOf(`release ${idOf(one)}`));
  assert.ok(first < 101 && second >= 160 && second < 164 && never === undefined, `${[first, second, never]}`);
});

test("a list that fails is waited for, but for no more than ten seconds", async () => {
  const owner = configMap({ name: "owner", ...here });
  const failingFor = async (seconds: number) => {
    const cluster = new MemoryCluster(owner);
    cluster.intercept = (request) => {
      if (request === "list ConfigMap" && cluster.clock.now() < seconds * 1000) throw new ClusterError("failed", "500");
    };
    const run = await cluster.tearDown(named(owner));
    return [run.result, run.seconds < 13];
  };
  assert.deepEqual(await failingFor(8), ["done", true]);
  assert.deepEqual(await failingFor(Infinity), ["blocked", true]);
});
