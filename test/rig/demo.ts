// Usage: npm run demo [-- --compare]
import fs from "node:fs";
import path from "node:path";
import { parseArgs } from "node:util";
import { checkout, startRig, until, type Project, type Rig } from ".";

const PROGRAM = "examples/demo";
const TYPE_PREFIX = /pulumi-nodejs:dynamic\/[\w-]+:/;

const heading = (text: string) => console.log(`\n=== ${text}\n`);
const read = (file: string) => fs.readFileSync(path.join(checkout, file), "utf8");

/** A copy of the root project, with this file of the example as its program. */
async function project(rig: Rig, program: string, needsProvider: boolean): Promise<Project> {
  const manifests = fs.readdirSync(path.join(checkout, PROGRAM, "manifests")).map((name) => `manifests/${name}`);
  const shared = ["Pulumi.yaml", ...["tsconfig.json", "cloud.ts", ...manifests].map((name) => `${PROGRAM}/${name}`)];
  const files = Object.fromEntries(shared.map((file) => [file, read(file)]));
  return rig.project({
    name: "teardown-demo",
    files: { ...files, [`${PROGRAM}/index.ts`]: read(`${PROGRAM}/${program}`) },
    kubernetesProvider: needsProvider,
    env: (await rig.cloud()).env,
    cli: "3.125",
  });
}

/** Without a terminal, Pulumi prints a line for every change of status. Only the guard's waiting is part of the story. */
function isWorthShowing(line: string): boolean {
  const isProgress = /^@ | (creating|deleting) \(|^ {4}pulumi-nodejs:/.test(line);
  return !isProgress || /Guard .*waiting for/.test(line);
}

async function pulumi(project: Project, verb: string): Promise<boolean> {
  heading(`pulumi ${verb} (abridged)`);
  const command = project.pulumi([verb, "--yes", "--skip-preview"]);
  let shown = 0;
  const show = () => {
    const lines = command.output().split("\n").slice(0, -1);
    for (const line of lines.slice(shown).filter(isWorthShowing)) console.log(line.replace(TYPE_PREFIX, ""));
    shown = lines.length;
  };
  const timer = setInterval(show, 100);
  const { code } = await command.finally(() => clearInterval(timer));
  show();
  return code === 0;
}

async function upAndDestroy(rig: Rig, project: Project): Promise<{ isDestroyed: boolean; ledger: string }> {
  if (!(await pulumi(project, "up"))) throw new Error("pulumi up failed");
  await until(() => rig.ledger.entries(undefined, "external").length > 0, { what: "the operator to make its bucket" });
  heading("The ledger: what exists outside the cluster");
  console.log(rig.ledger.format());
  return { isDestroyed: await pulumi(project, "destroy"), ledger: rig.ledger.format() };
}

async function main(): Promise<void> {
  const { compare } = parseArgs({ options: { compare: { type: "boolean" } } }).values;
  console.log("Starting a throwaway Kubernetes control plane on loopback. No cluster of yours is touched.");
  const rig = await startRig();
  try {
    rig.csiDriver({ name: "disk.example.com", namespace: "kube-system", detachMs: 1000, deleteMs: 1000 });
    rig.operator({ name: "buckets", namespace: "kube-system", kinds: [{ kind: "Bucket" }], finalizeMs: 1000 });

    heading(`The program: ${PROGRAM}/index.ts`);
    console.log(read(`${PROGRAM}/index.ts`).trimEnd());
    const ours = await upAndDestroy(rig, await project(rig, "index.ts", false));
    const failed = !ours.isDestroyed || rig.ledger.entries().length > 0;
    if (compare && !failed) {
      heading(`The same with plain @pulumi/kubernetes: ${PROGRAM}/plain.ts`);
      const plain = await upAndDestroy(rig, await project(rig, "plain.ts", true));
      heading("The ledger after a destroy with plain @pulumi/kubernetes");
      console.log(plain.ledger);
    }
    heading("The ledger after a destroy with pulumi-kubernetes-teardown");
    console.log(ours.ledger);
    if (failed) throw new Error("the destroy left something behind");
  } finally {
    await rig.stop();
  }
}

main().catch((error: Error) => {
  console.error(`The demo failed: ${error.message}`);
  process.exitCode = 1;
});
