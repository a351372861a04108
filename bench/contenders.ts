import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { toYaml, type Project } from "../test/rig";
import { teardownCommand, type Bench, type Run } from "./bench";
import type { Workload } from "./workload";

export interface Contender {
  name: string;
  ours?: boolean;
  waitsForChildren: boolean;
  /** Creates the objects, and returns the process that removes them; none for raw requests. */
  install(bench: Bench, workload: Workload): Promise<Run | void>;
}

const fromFile = (command: (file: string) => Run) => async (bench: Bench, workload: Workload) => {
  await workload.create();
  return command(bench.write("objects.yaml", toYaml(workload.objects)));
};

export const kubectl = (cascade: string): Contender => ({
  name: `kubectl delete --cascade=${cascade}`,
  waitsForChildren: cascade === "foreground",
  install: fromFile((file) => ({ program: "kubectl", args: ["delete", "-f", file, `--cascade=${cascade}`] })),
});

export const helm = (cascade: string): Contender => ({
  name: `helm uninstall --wait --cascade=${cascade}`,
  waitsForChildren: cascade === "foreground",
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

export const FLOOR: Contender = {
  name: "Floor: raw requests",
  waitsForChildren: true,
  install: (_, workload) => workload.create(),
};
export const COMMAND: Contender = {
  name: "k8s-teardown delete -f",
  ours: true,
  waitsForChildren: true,
  install: fromFile((file) => teardownCommand("delete", "-f", file, "--yes")),
};
export const MANAGED_SET: Contender = {
  name: "pulumi destroy: ManagedSet",
  ours: true,
  waitsForChildren: true,
  install: pulumi(`const { ManagedSet } = require("pulumi-kubernetes-teardown");
    new ManagedSet("apps", { objects, inventoryNamespace: namespace, skipAwait: true });`),
};
export const CONFIG_GROUP: Contender = {
  name: "pulumi destroy: ConfigGroup",
  waitsForChildren: true,
  // `skipAwait` would skip the wait at delete too. A Service with no pods never becomes ready, so only it gets that.
  install: pulumi(`const k8s = require("@pulumi/kubernetes");
    for (const { kind, metadata } of objects) if (kind === "Service") metadata.annotations = { "pulumi.com/skipAwait": "true" };
    new k8s.yaml.v2.ConfigGroup("apps", { objs: objects });`),
};
