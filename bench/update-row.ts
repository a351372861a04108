import assert from "node:assert/strict";
import type { Bench, Measurement } from "./bench";
import { target, type Row } from "./row";
import { Workload } from "./workload";

const MANAGED_SET = `const { ManagedSet } = require("pulumi-kubernetes-teardown");
  new ManagedSet("apps", { objects, inventoryNamespace: namespace });`;
// A Service with no pods never becomes ready for a ConfigGroup.
const CONFIG_GROUP = `const k8s = require("@pulumi/kubernetes");
  for (const { kind, metadata } of objects) if (kind === "Service") metadata.annotations = { "pulumi.com/skipAwait": "true" };
  new k8s.yaml.v2.ConfigGroup("apps", { objs: objects });`;

/** Installs the workload, and returns it with the function that changes one ConfigMap and times the preview and update. */
async function prepare(bench: Bench, size: number, type: string, program: string) {
  const workload = await Workload.of(bench, size);
  const { namespace, objects } = workload;
  const project = await bench.rig.project({
    data: { namespace, objects },
    program: `const { namespace, objects } = require("./data.json");\n${program}`,
  });
  await project.up();
  await workload.settled();

  const label = {
    name: `pulumi up, 1 of ${size.toLocaleString("en")} objects changed: ${type}`,
    ours: type === "ManagedSet",
  };
  const changed = objects.at(-1);
  const update = async (): Promise<Measurement> => {
    changed.data.key += "!";
    project.write({ "data.json": JSON.stringify({ namespace, objects }) });
    const up = { program: "pulumi", args: ["up", "--yes"], cwd: project.dir, env: project.env };
    const measurement = await bench.measureProcess(label, up);
    assert.deepEqual((await bench.rig.api.get(changed)).data, changed.data);
    return measurement;
  };
  return { workload, update };
}

/** Times the updates, and then removes the workload so that it does not weigh on later rows. */
async function race(
  bench: Bench,
  size: number,
  type: string,
  program: string,
  runs: "once" | "median",
): Promise<Measurement> {
  const { workload, update } = await prepare(bench, size, type, program);
  const [measurement] = runs === "once" ? [await update()] : await bench.medians(update);
  await workload.removeByRawRequests();
  return measurement;
}

export function updateRow(size: number): Row {
  return async (bench) => {
    const ours = await race(bench, size, "ManagedSet", MANAGED_SET, "median");
    if (!bench.settings.slowPeers) return { measurements: [ours], targets: [] };
    const peer = await race(bench, size, "ConfigGroup", CONFIG_GROUP, "once");
    const what = "`ManagedSet`, one object changed: times as fast as a ConfigGroup";
    return { measurements: [ours, peer], targets: target(what, peer.seconds / ours.seconds, ">=", 1) };
  };
}
