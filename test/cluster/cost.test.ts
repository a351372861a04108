import assert from "node:assert/strict";
import { before, describe, test } from "node:test";
import { openCluster } from "../../provider/cluster/index";
import { SharedLists } from "../../provider/cluster/shared-lists";
import { DEFAULT_POLICY } from "../../provider/contract/request";
import { coreKind } from "../../provider/objects/kind-table";
import { tearDown } from "../../provider/teardown/index";
import { configMap, crd, deployment, namespace, ownedBy, pod, ref, secret, service, until, useRig } from "../rig";
import { addCrowd, listsOfPods, UNSCHEDULED } from "../support/crowd";
import { assertAlive, assertGone, assertResult, hasWaited, named, runEngine } from "./engine";

const rig = useRig({ node: false });
const bucket = ref("cloud.example.com/v1", "Bucket", "logs");

describe("beside a crowd of pods and Secrets", () => {
  before(async () => {
    await addCrowd(rig, "crowd", { pods: 520, secrets: 110 });
    await rig.api.apply(
      namespace("shop"),
      crd({ group: "cloud.example.com", kind: "Bucket", scope: "Cluster" }),
      crd({ group: "cloud.example.com", kind: "Queue" }),
    );
  });

  test("an app's teardown reads neither the crowd beside it nor a cluster-scoped custom kind", async () => {
    const place = { name: "web", namespace: "shop" };
    const app = await rig.api.apply(deployment({ ...place, podSpec: UNSCHEDULED }), service(place));
    await until(async () => (await rig.api.list("v1", "Pod", { namespace: "shop" })).length === 1);
    const child = await rig.api.create(secret({ ...place, ownerReferences: [ownedBy(app[0])] }));
    const proxy = await rig.proxy();

    assertResult(await runEngine(proxy, named(app)), "done");
    await assertGone(rig, app, child);
    assert.deepEqual(await rig.api.list("v1", "Pod", { namespace: "shop" }), []);
    const count = (end: string) => proxy.requests.filter(({ path, watch }) => path.endsWith(end) && !watch).length;
    // The first page of each shows that there are many.
    assert.deepEqual([count("/api/v1/pods"), count("/api/v1/secrets"), listsOfPods(proxy, "crowd")], [1, 1, 0]);
    assert.equal(count("/buckets"), 0);
    assert.ok(count("/queues") >= 2, "a namespaced kind may hold a child, so the closing scan reads it too");
  });

  test("a cluster-scoped owner has the crowd read, and a kept child there stops it", async () => {
    const [owner] = await rig.api.apply(bucket);
    const annotations = { "helm.sh/resource-policy": "keep" };
    const child = await rig.api.create(
      secret({ name: "key", namespace: "crowd", annotations, ownerReferences: [ownedBy(owner)] }),
    );
    assertResult(await runEngine(rig, named(owner)), "refused", "kept");
    await assertAlive(rig, owner, child);
  });

  test("a pod that is stuck in the crowd is polled by name", async () => {
    const stuck = pod({ name: "stuck", namespace: "crowd", finalizers: ["example.com/hold"], podSpec: UNSCHEDULED });
    await rig.api.create(stuck);
    const proxy = await rig.proxy();
    const run = runEngine(proxy, named(stuck));
    await until(
      () => proxy.requests.filter(({ method, path }) => method === "GET" && path.endsWith("/stuck")).length > 4,
    );
    assert.equal(listsOfPods(proxy, "crowd"), 1);
    await rig.api.patch(stuck, { metadata: { finalizers: [] } });
    assertResult(await run, "done");
    assert.equal(listsOfPods(proxy, "crowd"), 2, "the closing scan must read the namespace again");
  });

  test("a pod that is stuck beside the crowd has it read once, for the explanation", async () => {
    const stuck = pod({ name: "stuck", namespace: "shop", finalizers: ["example.com/hold"], podSpec: UNSCHEDULED });
    await rig.api.create(stuck);
    const proxy = await rig.proxy();
    assertResult(await runEngine(proxy, named(stuck), { timeoutWhen: hasWaited }), "timeout");
    assert.equal(listsOfPods(proxy, "crowd"), 1);
    await rig.api.patch(stuck, { metadata: { finalizers: [] } });
  });

  test("ten idle guards that start together list the pods once, and no Secret", async () => {
    const proxy = await rig.proxy();
    const guards = Array.from({ length: 10 }, () => new SharedLists("rig"));
    const outcomes = await Promise.all(
      guards.map(async (lists, n) => {
        const cluster = await openCluster({ kubeconfig: proxy.kubeconfig });
        const request = { target: { served: { drivers: [`idle-${n}.example.com`] } }, policy: DEFAULT_POLICY };
        return tearDown({ ...cluster, reader: lists.over(cluster.reader) }, request).finally(() => cluster.close());
      }),
    );
    for (const lists of guards) lists.leave();
    assert.deepEqual(new Set(outcomes.map(({ result }) => result)), new Set(["done"]));
    const paths = proxy.requests.map(({ path }) => path);
    assert.equal(listsOfPods(proxy, "crowd"), 1);
    assert.ok(!paths.includes("/api/v1/secrets") && paths.length <= 45, paths.join("\n"));
  });

  test("a teardown is not given a list that began before it joined, or after it left", async (t) => {
    const cluster = await openCluster({ kubeconfig: rig.kubeconfig });
    t.after(() => cluster.close());
    const names = async (lists: SharedLists) => {
      const { objects } = await lists.over(cluster.reader).list(coreKind("ConfigMap", true), { namespace: "shop" });
      return objects.map(({ name }) => name);
    };
    const [first, early, left] = [1, 2, 3].map(() => new SharedLists("order"));
    await names(first);
    left.leave();
    await rig.api.create(configMap({ name: "late", namespace: "shop" }));
    const late = new SharedLists("order");
    const seen = [await names(early), await names(late), await names(left)];
    assert.deepEqual(
      seen.map((some) => some.includes("late")),
      [false, true, true],
    );
  });
});
