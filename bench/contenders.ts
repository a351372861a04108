import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { toYaml, type Project } from "../test/rig";
import { teardownCommand, type Bench, type Run } from "./bench";
import { compiled } from "./in-memory";
import type { Workload } from "./workload";

export interface Contender {
  name: string;
  ours?: boolean;
  /** Creates the objects, and returns the process that removes them; none for raw requests. */
  install(bench: Bench, workload: Workload): Promise<Run | void>;
}

export const manifestFile = (bench: Bench, { objects }: Workload) => bench.write("objects.yaml", toYaml(objects));

const fromFile = (command: (file: string) => Run) => async (bench: Bench, workload: Workload) => {
  await workload.create();
  return command(manifestFile(bench, workload));
};

export const kubectl = (cascade: string): Contender => ({
  name: `kubectl delete --cascade=${cascade}`,
  install: fromFile((file) => ({ program: "kubectl", args: ["delete", "-f", file, `--cascade=${cascade}`] })),
});

export function helmInstall(bench: Bench, { namespace, objects }: Workload): Run {
  const chart = path.dirname(bench.write("Chart.yaml", "{ apiVersion: v2, name: apps, version: 1.0.0 }"));
  mkdirSync(path.join(chart, "templates"));
  writeFileSync(path.join(chart, "templates/objects.yaml"), toYaml(objects));
  return { program: "helm", args: ["install", "apps", chart, "-n", namespace] };
}

export const helm = (cascade: string): Contender => ({
  name: `helm uninstall --wait --cascade=${cascade}`,
  async install(bench, workload) {
    await bench.run(helmInstall(bench, workload));
    const flags = ["--wait", "--timeout=20m", `--cascade=${cascade}`];
    return { program: "helm", args: ["uninstall", "apps", "-n", workload.namespace, ...flags] };
  },
});

export function destroyCommand({ dir, env }: Project): Run {
  return { program: "pulumi", args: ["destroy", "--yes", "--skip-preview"], cwd: dir, env };
}

export const FLOOR: Contender = {
  name: "Floor: raw requests",
  install: (_, workload) => workload.create(),
};

export const NEW_PROCESS_FLOOR: Contender = {
  name: "Floor in a new Node.js process",
  async install(bench, workload) {
    await workload.create();
    const script = "require(process.argv[1]).removeDeclaredIn(process.argv[2])";
    return { program: process.execPath, args: ["-e", script, await compiled("floor"), manifestFile(bench, workload)] };
  },
};

export const DYNAMIC_PROVIDER_FLOOR: Contender = {
  name: "Floor in a dynamic provider: destroy",
  async install(bench, workload) {
    await workload.create();
    const paths = JSON.stringify({ floor: await compiled("floor"), file: manifestFile(bench, workload) });
    const project = await bench.rig.project({
      program: `const { dynamic } = require("@pulumi/pulumi");
        const create = async (outs) => ({ id: "apps", outs });
        const remove = (id, { floor, file }) => require(floor).removeDeclaredIn(file);
        new dynamic.Resource({ create, delete: remove }, "apps", ${paths});`,
    });
    await bench.run({ ...destroyCommand(project), args: ["up", "--yes", "--skip-preview"] });
    return destroyCommand(project);
  },
};

export const COMMAND: Contender = {
  name: "k8s-teardown delete -f",
  ours: true,
  install: fromFile((file) => teardownCommand("delete", "-f", file, "--yes")),
};
