import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { toYaml, type Project } from "../test/rig";
import { teardownCommand, type Bench, type Measurement, type Run } from "./bench";
import { target, type Row } from "./row";
import { Workload } from "./workload";

interface Contender {
  name: string;
  ours?: boolean;
  waitsForChildren: boolean;
  /** Slow ones run once. */
  slow?: boolean;
  /** Creates the objects, and returns the process that removes them; none for raw requests. */
  install(bench: Bench, workload: Workload): Promise<Run | void>;
}

const fromFile = (command: (file: string) => Run) => async (bench: Bench, workload: Workload) => {
  await workload.create();
  return command(bench.write("objects.yaml", toYaml(workload.objects)));
};

const kubectl = (cascade: string): Contender => ({
  name: `kubectl delete --cascade=${cascade}`,
  waitsForChildren: cascade === "foreground",
  slow: true,
  install: fromFile((file) => ({ program: "kubectl", args: ["delete", "-f", file, `--cascade=${cascade}`] })),
});

const helm = (cascade: string): Contender => ({
  name: `helm uninstall --wait --cascade=${cascade}`,
  waitsForChildren: cascade === "foreground",
  slow: cascade === "foreground",
  async install(bench, { namespace, objects }) {
    const chart = path.dirname(bench.write("Chart.yaml", "{ apiVersion: v2, name: apps, version: 1.0.0 }"));
    mkdirSync(path.join(chart, "templates"));
    writeFileSync(path.join(chart, "templates/objects.yaml"), toYaml(objects));
    await bench.run({ program: "helm", args: ["install", "apps", chart, "-n", namespace] });
    const flags = ["--wait", "--timeout=20m", `--cascade=${cascade}`];
    return { program: "helm", args: ["uninstall", "apps", "-n", namespace, ...flags] };
  },
});

const pulumi =
  (program: string) =>
  async (bench: Bench, { namespace, objects }: Workload) => {
    const project = await bench.rig.project({
      data: { namespace, objects },
      program: `const { namespace, objects } = require("./data.json");\n${program}`,
    });
    await project.up();
    return destroyCommand(project);
  };

export function destroyCommand({ dir, env }: Project): Run {
  return { program: "pulumi", args: ["destroy", "--yes", "--skip-preview"], cwd: dir, env };
}

const FLOOR: Contender = {
  name: "Floor: raw requests",
  waitsForChildren: true,
  install: (_, workload) => workload.create(),
};
const COMMAND: Contender = {
  name: "k8s-teardown delete -f",
  ours: true,
  waitsForChildren: true,
  install: fromFile((file) => teardownCommand("delete", "-f", file, "--yes")),
};
const MANAGED_SET: Contender = {
  name: "pulumi destroy: ManagedSet",
  ours: true,
  waitsForChildren: true,
  install: pulumi(`const { ManagedSet } = require("pulumi-kubernetes-teardown");
    new ManagedSet("apps", { objects, inventoryNamespace: namespace, skipAwait: true });`),
};
const CONFIG_GROUP: Contender = {
  name: "pulumi destroy: ConfigGroup",
  waitsForChildren: true,
  slow: true,
  // `skipAwait` would skip the wait at delete too. A Service with no pods never becomes ready, so only it gets that.
  install: pulumi(`const k8s = require("@pulumi/kubernetes");
    for (const { kind, metadata } of objects) if (kind === "Service") metadata.annotations = { "pulumi.com/skipAwait": "true" };
    new k8s.yaml.v2.ConfigGroup("apps", { objs: objects });`),
};

async function race(bench: Bench, contender: Contender, size = 1000): Promise<Measurement> {
  const { name, ours, waitsForChildren, slow } = contender;
  const label = size === 1000 ? { name, ours, waitsForChildren } : { name: `${name}, ${size} objects`, ours };
  const once = async () => {
    const workload = await Workload.of(bench, size);
    const run = await contender.install(bench, workload);
    await workload.settled();
    const measurement = await (run
      ? bench.measureProcess(label, run)
      : bench.measure(label, () => workload.removeByRawRequests()));
    await workload.verifyRemoved(ours === true || contender === FLOOR);
    return measurement;
  };
  return bench.median(once, slow || size > 1000 ? 1 : bench.runs);
}

export const commandRow: Row = async (bench) => {
  const slowPeers = bench.withSlowPeers ? [helm("foreground"), kubectl("background"), kubectl("foreground")] : [];
  const measurements = [];
  for (const contender of [COMMAND, FLOOR, helm("background"), ...slowPeers])
    measurements.push(await race(bench, contender));
  const [ours, floor, helmDefault] = measurements;
  const targets = [
    ...target("time over Helm's default uninstall", ours.seconds / helmDefault.seconds, "<", 1),
    ...target("time over the floor", ours.seconds / floor.seconds, "<=", 2.5),
  ];
  return { measurements, targets };
};

export const setRow: Row = async (bench) => {
  const ours = await race(bench, MANAGED_SET);
  if (!bench.withSlowPeers) return { measurements: [ours], targets: [] };
  const peer = await race(bench, CONFIG_GROUP);
  return {
    measurements: [ours, peer],
    targets: target("times as fast as the ConfigGroup", peer.seconds / ours.seconds, ">=", 30),
  };
};

export const scaleRow: Row = async (bench) => {
  const small = await race(bench, COMMAND);
  const large = await race(bench, COMMAND, 10_000);
  const targets = [
    ...target("time over that of 1,000", large.seconds / small.seconds, "<=", 12),
    ...target("peak MB", large.peakMegabytes, "<=", 300),
  ];
  return { measurements: [small, large], targets };
};
