import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { openCluster } from "../provider/cluster/index";
import { DEFAULT_POLICY } from "../provider/contract/request";
import { tearDown } from "../provider/teardown/index";
import { configMap, crd, ref, toYaml, until, type KubeObject } from "../test/rig";
import { Bench, teardownCommand } from "./bench";
import { inParallel } from "./raw-client";
import { destroyCommand } from "./contenders";
import { target, type Row, type RowResult } from "./row";
import { freshNamespace } from "./workload";

/** Long enough to take in one of the full scans that a wait makes now and then. */
const IDLE_SECONDS = 135;

const range = (count: number) => [...Array(count).keys()];

async function heldConfigMaps(bench: Bench, count: number): Promise<KubeObject[]> {
  const namespace = await freshNamespace(bench);
  const objects = range(count).map((n) =>
    configMap({ name: `held-${n}`, namespace, finalizers: ["example.com/hold"] }),
  );
  await inParallel(objects, (object) => bench.rig.api.create(object));
  return objects;
}

const release = ({ rig }: Bench, object: KubeObject) => rig.api.patch(object, { metadata: { finalizers: [] } });
const isTerminating = async ({ rig }: Bench, object: KubeObject) =>
  (await rig.api.get(object)).metadata.deletionTimestamp;

export const guardRow: Row = async (bench) => {
  const destroy = (name: string, guard: string) => async () => {
    const metadata = JSON.stringify({ namespace: await freshNamespace(bench) });
    const program = `const k8s = require("@pulumi/kubernetes");
      const controller = new k8s.core.v1.ConfigMap("controller", { metadata: ${metadata} });
      ${guard}`;
    const project = await bench.rig.project({ program });
    await project.up();
    return bench.measureProcess({ name, ours: guard.includes("Guard") }, destroyCommand(project));
  };
  const guard = `const { CsiDriverGuard } = require("pulumi-kubernetes-teardown");
    new CsiDriverGuard("idle", { driver: "idle.example.com" }, { dependsOn: [controller] });`;
  // What Pulumi takes to start the process in which any dynamic provider runs.
  const noOp = `const { dynamic } = require("@pulumi/pulumi");
    const provider = { create: async () => ({ id: "none" }), delete: async () => {} };
    new (class extends dynamic.Resource {})(provider, "none", {}, { dependsOn: [controller] });`;
  const [bare, hosted, guarded] = await bench.medians(
    destroy("pulumi destroy: one ConfigMap", ""),
    destroy("pulumi destroy: one ConfigMap and a dynamic resource that does nothing", noOp),
    destroy("pulumi destroy: one ConfigMap and an idle guard", guard),
  );
  const targets = target("An idle guard: seconds added to a destroy", guarded.seconds - bare.seconds, "<=", 1);
  return { measurements: [bare, hosted, guarded], targets };
};

export const wakeRow: Row = async (bench) => {
  const cluster = await openCluster({ kubeconfig: bench.user.kubeconfig });
  const remove = async ({ kind, metadata: { name, namespace } }: KubeObject) => {
    const request = { target: { objects: [{ group: "", kind, name, namespace }] }, policy: DEFAULT_POLICY };
    assert.equal((await tearDown(cluster, request)).result, "done");
  };
  try {
    const [wake] = await bench.medians(async () => {
      const [held] = await heldConfigMaps(bench, 1);
      const removal = remove(held);
      await until(() => isTerminating(bench, held));
      await sleep(5000); // long enough for any quick polling to have backed off
      return bench.measure({ name: "From the last blocker to our return", ours: true }, () =>
        Promise.all([release(bench, held), removal]),
      );
    });
    const absent = configMap({ name: "absent", namespace: await freshNamespace(bench) });
    const [scan] = await bench.medians(() => bench.measure({ name: "One scan" }, () => remove(absent)));
    return {
      measurements: [wake, scan],
      targets: target(
        "From the last blocker to our return: ms beyond one scan",
        (wake.seconds - scan.seconds) * 1000,
        "<=",
        250,
      ),
    };
  } finally {
    cluster.close();
  }
};

export const idleRow: Row = (bench) => {
  const row = Bench.on(bench.rig, bench.settings, "idle").then(countIdleRequests);
  bench.holdTimingFor(row);
  return row;
};

async function countIdleRequests(bench: Bench): Promise<RowResult> {
  const held = await heldConfigMaps(bench, 1000);
  const removal = bench.run(teardownCommand("delete", "-f", bench.write("held.yaml", toYaml(held)), "--yes"));
  const observe = async () => {
    for (const object of held) await until(() => isTerminating(bench, object));
    await sleep(10_000);
    // Only a count, which other work does not disturb.
    const before = await bench.requests();
    await sleep(IDLE_SECONDS * 1000);
    const requests = (await bench.requests()) - before;
    const idle = { name: "Waiting on 1,000 stuck objects", ours: true, seconds: IDLE_SECONDS, requests };
    await inParallel(held, (object) => release(bench, object));
    return idle;
  };
  const [idle] = await Promise.all([observe(), removal]);
  return {
    measurements: [idle],
    targets: target("1,000 stuck objects: requests a second", idle.requests / idle.seconds, "<=", 2),
  };
}

/** It leaves the cluster crowded, so it runs last. */
export const crowdRow: Row = async (bench) => {
  const { api } = bench.rig;
  const namespace = await freshNamespace(bench);
  const kindOf = (n: number) => ({ group: `group${n % 30}.example.com`, kind: `Thing${n % 300}` });
  const instance = (n: number) => ref(`${kindOf(n).group}/v1`, kindOf(n).kind, `thing-${n}`, namespace);
  for (const n of range(300)) await api.create(crd(kindOf(n)));
  await inParallel(range(6000), (n) => api.create(instance(n)));
  await inParallel(range(14_000), (n) =>
    api.create(configMap({ name: `other-${n}`, namespace, data: { key: "value" } })),
  );
  const [held] = await heldConfigMaps(bench, 1);
  await api.delete(held);

  const listEverything = async () => assert.ok((await bench.raw.listEverything()).length > 20_000);
  await listEverything(); // the first read of each kind sets up its storage
  const command = {
    ...teardownCommand("why", `configmap/${held.metadata.name}`, "-n", held.metadata.namespace),
    exitCode: 1,
  };
  assert.match((await bench.run(command)).stdout, /example\.com\/hold/);
  const [why, listing] = await bench.medians(
    () => bench.measureProcess({ name: "k8s-teardown why, crowded cluster", ours: true }, command),
    () => bench.measure({ name: "One metadata listing, crowded cluster" }, listEverything),
  );
  const targets = [
    ...target("`why`, crowded cluster: time over one listing", why.seconds / listing.seconds, "<=", 3),
    ...target("`why`, crowded cluster: peak MB", why.peakMegabytes, "<=", 300),
  ];
  return { measurements: [why, listing], targets };
};
