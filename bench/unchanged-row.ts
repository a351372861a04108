import { standInProject } from "../test/support/stand-in-cluster";
import type { Bench } from "./bench";
import { target, type Row } from "./row";

const SIZE = 5000;

/** The program without a guard does not load the package either. */
const programOf = (size: number, isGuarded: boolean) => `
  const pulumi = require("@pulumi/pulumi");
  ${isGuarded ? 'const teardown = require("pulumi-kubernetes-teardown");' : ""}
  const __provider = "exports.handler = () => ({ create: async (outs) => ({ id: outs.name, outs }), diff: async () => ({ changes: false }) })";
  const declare = (name, inputs) => new pulumi.CustomResource("pulumi-nodejs:dynamic:Resource", name, { __provider, name, ...inputs });
  const cluster = declare("cluster", require("./data.json").main);
  for (let index = 0; index < ${size}; index++) declare("thing-" + index, { cluster: cluster.id });
  ${isGuarded ? 'new teardown.ClusterGuard("main", { cluster });' : ""}`;

async function prepare(bench: Bench, size: number, isGuarded: boolean) {
  const project = await standInProject(bench.rig, { main: bench.user }, "");
  project.setProgram(programOf(size, isGuarded));
  // The file backend writes the whole state after each create.
  await project.up([], { PULUMI_SKIP_CHECKPOINTS: "true" });
  const name = `pulumi up, ${size.toLocaleString("en")} unchanged resources: ${isGuarded ? "with" : "without"} a ClusterGuard`;
  const args = ["up", "--yes", "--skip-preview", "--expect-no-changes"];
  return () =>
    bench.measureProcess({ name, ours: isGuarded }, { program: "pulumi", args, cwd: project.dir, env: project.env });
}

export const unchangedRow: Row = async (bench) => {
  const size = Math.round(SIZE / bench.settings.shrink);
  const [plain, guarded] = await bench.medians(await prepare(bench, size, false), await prepare(bench, size, true));
  const ratio = guarded.cpuSeconds && guarded.cpuSeconds / plain.cpuSeconds;
  return {
    measurements: [guarded, plain],
    targets: target("An unchanged `pulumi up`: CPU with a `ClusterGuard` over that without", ratio, "<=", 1.1),
  };
};
