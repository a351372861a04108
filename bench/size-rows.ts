// What a small teardown costs in a large cluster.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { openCluster } from "../provider/cluster/index";
import { crd, deployment, pod, service, startRig, toYaml, until } from "../test/rig";
import { addCrowd, listsOfPods, UNSCHEDULED } from "../test/support/crowd";
import { Bench, teardownCommand } from "./bench";
import { COMMAND, destroyCommand } from "./contenders";
import { inParallel } from "./raw-client";
import { target, type Row } from "./row";
import { freshNamespace, Workload } from "./workload";

const CROWD = "crowd";
const PATIENCE = { timeoutMs: 900_000 };
const crowds = new WeakMap<Bench, Promise<void>>();

function crowd(bench: Bench): Promise<void> {
  const count = Math.round(10_000 / bench.settings.shrink);
  if (!crowds.has(bench)) crowds.set(bench, addCrowd(bench.rig, CROWD, { pods: count, secrets: count }));
  return crowds.get(bench);
}

const removeApp = (bench: Bench, where: string, latencyMs: number) => async () => {
  const { rig, user } = bench;
  const place = { name: "web", namespace: await freshNamespace(bench) };
  const app = [
    deployment({ ...place, podSpec: UNSCHEDULED }),
    service({ ...place, spec: { selector: { app: "web" } } }),
  ];
  const pods = () => rig.api.list("v1", "Pod", { namespace: place.namespace });
  await rig.api.apply(app);
  await until(async () => (await pods()).length === 1, PATIENCE);
  await until(async () => (await rig.api.get(app[0])).status?.replicas === 1, PATIENCE);

  const through = latencyMs > 0 ? await rig.proxy({ as: user, hook: () => sleep(latencyMs) }) : undefined;
  const command = teardownCommand("delete", "-f", bench.write("app.yaml", toYaml(app)), "--yes");
  const name = `A Deployment and a Service, ${where}${through ? `, ${latencyMs} ms of latency` : ""}`;
  const measurement = await bench.measureProcess({ name, ours: true }, { ...command, through });
  assert.deepEqual([await pods(), await rig.api.exists(app[0]), await rig.api.exists(app[1])], [[], false, false]);
  return measurement;
};

export const neighboursRow: Row = async (bench) => {
  await crowd(bench);
  const rig = await startRig({ node: false });
  try {
    const empty = await Bench.on(rig, bench.settings);
    const compare = (ms: number) =>
      bench.medians(removeApp(empty, "alone", ms), removeApp(bench, "beside the crowd", ms));
    const [near, far] = [await compare(0), await compare(50)];
    const ratio = ([alone, beside]: typeof near) => beside.seconds / alone.seconds;
    const targets = [
      ...target("An app beside the crowd: time over that alone", ratio(near), "<=", 1.3),
      ...target("The same at 50 ms of latency", ratio(far), "<=", 1.3),
    ];
    return { measurements: [...near, ...far], targets };
  } finally {
    await rig.stop();
  }
};

export const guardsRow: Row = async (bench) => {
  await crowd(bench);
  const destroy = (count: number, name: string) => async () => {
    const program = `const { CsiDriverGuard } = require("pulumi-kubernetes-teardown");
      for (let n = 0; n < ${count}; n++) new CsiDriverGuard("idle-" + n, { driver: "idle-" + n + ".example.com" });`;
    const project = await bench.rig.project({ program });
    await project.up();
    return bench.measureProcess({ name: `pulumi destroy: ${name}`, ours: true }, destroyCommand(project));
  };
  const [one, guards] = await bench.medians(destroy(1, "one idle guard"), destroy(10, "ten idle guards"));
  const targets = [
    ...target("Ten idle guards: requests", guards.requests, "<=", 150),
    ...target("Ten idle guards: peak MB", guards.peakMegabytes, "<=", 200),
  ];
  return { measurements: [one, guards], targets };
};

export const stuckRow: Row = async (bench) => {
  await crowd(bench);
  const timeOut = async (where: string, namespace: string) => {
    const stuck = pod({ name: "stuck", namespace, finalizers: ["example.com/hold"], podSpec: UNSCHEDULED });
    await bench.rig.api.create(stuck);
    const through = await bench.rig.proxy({ as: bench.user });
    const command = teardownCommand("delete", "pod/stuck", "-n", namespace, "--yes", "--timeout", "40s");
    const name = `A pod stuck for 40 s ${where}`;
    const measurement = await bench.measureProcess({ name, ours: true }, { ...command, through, exitCode: 1 });
    await bench.rig.api.patch(stuck, { metadata: { finalizers: [] } });
    const targets = [
      ...target(`${name}: reads of the crowd's pods`, listsOfPods(through, CROWD), "<=", 1),
      ...target(`${name}: CPU seconds`, measurement.cpuSeconds, "<=", 3),
    ];
    return { measurement, targets };
  };
  const beside = await timeOut("beside the crowd", await freshNamespace(bench));
  // The crowd's own namespace must be read in every scan, which is a documented limit and has no target.
  const within = await timeOut("in the crowd", CROWD);
  return { measurements: [beside.measurement, within.measurement], targets: beside.targets };
};

export const crdsRow =
  (scope: "Cluster" | "Namespaced"): Row =>
  async (bench) => {
    const count = Math.round(1000 / bench.settings.shrink);
    const { api } = bench.rig;
    const kinds = Array.from({ length: count }, (_, n) => ({
      group: `group${n % 100}.example.com`,
      kind: `Thing${n}`,
    }));
    await inParallel(kinds, (kind) => api.create(crd({ ...kind, scope })));
    // The first read of each kind sets up its storage, and would be repeated until that is ready.
    const list = ({ group, kind }) => api.list(`${group}/v1`, kind).catch(() => undefined);
    await inParallel(kinds, (kind) => until(() => list(kind), PATIENCE));
    // Discovery lags behind new CRDs, and until it has caught up a teardown must fetch each one that it lacks.
    const cluster = await openCluster({ kubeconfig: bench.rig.kubeconfig });
    const discovered = async () => (await cluster.reader.discover()).kinds.filter(({ kind }) => /^Thing/.test(kind));
    await until(async () => (await discovered()).length === count, PATIENCE).finally(() => cluster.close());

    const workload = await Workload.of(bench, 20);
    const command = await COMMAND.install(bench, workload);
    await workload.settled();
    const name = `20 objects, ${count.toLocaleString("en")} ${scope === "Cluster" ? "cluster-scoped" : "namespaced"} CRDs`;
    const measurement = await bench.measureProcess({ name, ours: true }, command || undefined);
    await workload.verifyRemoved(true);
    // Every namespaced kind must be listed, which is a documented limit and has no target.
    const targets = scope === "Cluster" ? target(`${name}: requests`, measurement.requests, "<=", 1085) : [];
    return { measurements: [measurement], targets };
  };
