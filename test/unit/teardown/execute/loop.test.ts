import assert from "node:assert/strict";
import { test } from "node:test";
import { ClusterError } from "../../../../provider/cluster/errors/cluster-error";
import { configMap, rule } from "../../../rig/manifests/basics";
import { MemoryCluster } from "../../../support/memory-cluster";
import { refOf } from "../../../support/rounds";
import { controller, finalized, runningPodOf, widget } from "../../../support/worlds";

const [operator, ...rights] = controller("acme", [rule("acme.io", ["widgets", "widgets/status"], "*")]);
const database = finalized(widget("database"), "acme.io/cleanup", "acme");
const settings = configMap({ name: "settings", namespace: "shop" });
const target = (...objects) => ({ objects: objects.map(refOf) });
const operated = () => new MemoryCluster(operator, rights, runningPodOf(operator), database);

test("a controller is deleted within a second of its last object going, however long that took", async () => {
  const cluster = operated();
  cluster.finalizeAfter(25, database);
  const run = await cluster.tearDown(target(operator, database));
  assert.equal(run.result, "done");
  const delay = cluster.timeOf("delete Deployment system/acme") - cluster.goneAt.get("Widget shop/database");
  assert.ok(delay > 0 && delay < 1, `${delay}`);
});

test("a finalizer that never goes ends the run at its timeout, with the controller still there", async () => {
  const cluster = operated();
  const run = await cluster.tearDown(target(operator, database), { timeoutSeconds: 600 });
  assert.equal(run.result, "timeout");
  assert.equal(Math.floor(run.seconds), 600);
  assert.deepEqual(
    cluster.writes.map(({ write }) => write),
    ["delete Widget shop/database"],
  );
});

test("a write that meets server errors is tried again for a minute, and then ends the run", async () => {
  const failingFor = async (seconds: number) => {
    const cluster = new MemoryCluster(settings);
    cluster.intercept = (request) => {
      if (request.startsWith("delete") && cluster.clock.now() < seconds * 1000)
        throw new ClusterError("failed", "etcd is away");
    };
    return cluster.tearDown(target(settings));
  };
  assert.equal((await failingFor(50)).result, "done");
  const run = await failingFor(Infinity);
  assert.equal(run.result, "blocked");
  assert.ok(run.seconds >= 60 && run.seconds < 70, `${run.seconds}`);
});

test("an interrupt ends the run at once", async () => {
  const cluster = operated();
  const interrupt = new AbortController();
  cluster.clock.after(7, () => interrupt.abort());
  const run = await cluster.tearDown(target(operator, database), {}, { signal: interrupt.signal });
  assert.deepEqual([run.result, run.seconds], ["interrupted", 7]);
});

test("a request that is never answered ends the run five seconds after its timeout", async () => {
  const cluster = new MemoryCluster(settings);
  cluster.intercept = (request) => request.startsWith("delete") && new Promise(() => undefined);
  const run = await cluster.tearDown(target(settings), { timeoutSeconds: 30 });
  assert.deepEqual([run.result, Math.floor(run.seconds), run.written], ["timeout", 35, 1]);
});

test("a watch that ends at once is opened again only every ten seconds", async (t) => {
  const cluster = new MemoryCluster(database);
  const { mock } = t.mock.method(cluster.reader, "watch", async () => "ended");
  cluster.finalizeAfter(95, database);
  assert.equal((await cluster.tearDown(target(database))).result, "done");
  const opened = mock.calls.filter((call) => call.arguments[0].kind === "Widget").length;
  assert.ok(opened >= 8 && opened <= 10, `${opened}`);
});
