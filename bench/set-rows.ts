// What it costs to create, update and destroy the standard workload through Pulumi.
import assert from "node:assert/strict";
import { dump } from "js-yaml";
import { linkPlugin, yamlProject } from "../test/pulumi/plugin-support";
import type { Project, Rig } from "../test/rig";
import type { Bench, Label, Measurement, Run } from "./bench";
import { destroyCommand, DYNAMIC_PROVIDER_FLOOR, helmInstall, manifestFile } from "./contenders";
import { race } from "./removal-rows";
import { target, type Row } from "./row";
import { STANDARD_SIZE, Workload } from "./workload";

/** A Pulumi program that declares the objects in its `objects.json`. */
interface Program {
  name: string;
  ours?: boolean;
  project(rig: Rig, namespace: string): Promise<Project>;
}

const managedSet = (skipAwait: boolean): Program => ({
  name: "ManagedSet",
  ours: true,
  project: (rig, namespace) =>
    rig.project({
      program: `const { ManagedSet } = require("pulumi-kubernetes-teardown");
        new ManagedSet("apps", { objects: require("./objects.json").items, inventoryNamespace: "${namespace}", skipAwait: ${skipAwait} });`,
    }),
});
const MANAGED_SET = managedSet(false);

const THROUGH_PLUGIN: Program = {
  name: "ManagedSet in YAML",
  ours: true,
  async project(rig, inventoryNamespace) {
    const apps = { type: "kubernetes-teardown:ManagedSet", properties: { files: "objects.json", inventoryNamespace } };
    const plugins = { providers: [{ name: "kubernetes-teardown", path: "node_modules/.bin" }] };
    const files = { "Pulumi.yaml": dump({ name: "test", runtime: "yaml", plugins, resources: { apps } }) };
    const project = await yamlProject(rig, { files });
    linkPlugin(project);
    return project;
  },
};

const CONFIG_GROUP: Program = {
  name: "ConfigGroup",
  // `skipAwait` would skip the wait at delete too. A Service with no pods never becomes ready, so only it gets that.
  project: (rig) =>
    rig.project({
      program: `const k8s = require("@pulumi/kubernetes");
        const objs = require("./objects.json").items;
        for (const { kind, metadata } of objs) if (kind === "Service") metadata.annotations = { "pulumi.com/skipAwait": "true" };
        new k8s.yaml.v2.ConfigGroup("apps", { objs });`,
    }),
};

/** Gives the program the workload as it is now, and returns the update's process. */
function upCommand(project: Project, { objects }: Workload, ...flags: string[]): Run {
  project.write({ "objects.json": JSON.stringify({ apiVersion: "v1", kind: "List", items: objects }) });
  return { program: "pulumi", args: ["up", "--yes", ...flags], cwd: project.dir, env: project.env };
}

/** Times the create of a new stack, an update that changes one ConfigMap, and the destroy. */
async function lifeOf(bench: Bench, program: Program): Promise<Measurement[]> {
  const workload = await Workload.of(bench, STANDARD_SIZE);
  const project = await program.project(bench.rig, workload.namespace);
  const measure = (work: string, run: Run) =>
    bench.measureProcess({ name: `${program.name}: ${work}`, ours: program.ours }, run);

  const create = await measure("create", upCommand(project, workload, "--skip-preview"));
  await workload.verifyCreated();

  const changed = workload.objects.at(-1);
  changed.data.key += "!";
  const update = await measure("update one object", upCommand(project, workload));
  assert.deepEqual((await bench.rig.api.get(changed)).data, changed.data);

  const destroy = await measure("destroy", destroyCommand(project));
  await workload.verifyRemoved(program.ours === true);
  return [create, update, destroy];
}

/** Bare requests, and the wait until Kubernetes has processed each Deployment, which readiness needs. */
async function createFloor(bench: Bench): Promise<Measurement> {
  const workload = await Workload.of(bench, STANDARD_SIZE);
  const measurement = await bench.measure({ name: "Floor: create and wait" }, async () => {
    await workload.create();
    await workload.settled();
  });
  await workload.removeByRawRequests();
  await workload.verifyRemoved(true);
  return measurement;
}

export const setRow: Row = async (bench) => {
  const quick = await bench.medians(
    () => lifeOf(bench, MANAGED_SET),
    () => createFloor(bench),
    race(bench, DYNAMIC_PROVIDER_FLOOR),
  );
  if (!bench.settings.slowPeers) return { measurements: quick, targets: [] };
  const ours = quick.slice(0, 3);
  const peer = await lifeOf(bench, CONFIG_GROUP);
  const [create, update, destroy] = ours.map(({ seconds }, index) => peer[index].seconds / seconds);
  const targets = [
    ...target("`ManagedSet`, create: times as fast as a ConfigGroup", create, ">=", 20),
    ...target("`ManagedSet`, update: times as fast as a ConfigGroup", update, ">=", 1),
    ...target("`ManagedSet`, destroy: times as fast as a ConfigGroup", destroy, ">=", 50),
  ];
  return { measurements: [...quick, ...peer], targets };
};

export const pluginRow: Row = async (bench) => {
  const both = await bench.medians(...[THROUGH_PLUGIN, MANAGED_SET].map((program) => () => lifeOf(bench, program)));
  const [plugin, node] = [both.slice(0, 3), both.slice(3)];
  const [, update, destroy] = plugin.map(({ seconds }, index) => seconds / node[index].seconds);
  const targets = [
    ...target("The plugin, update: time over that of Node.js", update, "<=", 1.3),
    ...target("The plugin, destroy: time over that of Node.js", destroy, "<=", 1.3),
  ];
  return { measurements: plugin, targets };
};

/** Creates the objects without waiting for the Deployments, whose controller takes longer than any of these tools. */
export const installRow: Row = async (bench) => {
  const install = (label: Label, command: (workload: Workload) => Run | Promise<Run>) => async () => {
    const workload = await Workload.of(bench, STANDARD_SIZE);
    const measurement = await bench.measureProcess(label, await command(workload));
    await workload.verifyCreated();
    await workload.removeByRawRequests();
    await workload.verifyRemoved(true);
    return measurement;
  };
  const measurements = await bench.medians(
    install({ name: "ManagedSet: create with skipAwait", ours: true }, async (workload) => {
      const project = await managedSet(true).project(bench.rig, workload.namespace);
      return upCommand(project, workload, "--skip-preview");
    }),
    install({ name: "helm install" }, (workload) => helmInstall(bench, workload)),
    install({ name: "kubectl apply --server-side" }, (workload) => ({
      program: "kubectl",
      args: ["apply", "--server-side", "-f", manifestFile(bench, workload)],
    })),
  );
  return { measurements, targets: [] };
};
