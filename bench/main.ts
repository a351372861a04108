import os from "node:os";
import path from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { groupBy } from "../provider/objects/collections";
import { startRig } from "../test/rig";
import { Bench } from "./bench";
import { publish } from "./publish";
import { DEFAULT_FOLDER, figures, readResults, writeResults, type Results } from "./results";
import type { Rows } from "./row";
import { ROWS } from "./rows";

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a whole number, from 1.");
  return Number(text);
}

const options = new Command("npm run bench --")
  .description("Times this package, its peers and the floor on fresh control planes. Exits 1 if a target is missed.")
  .addOption(new Option("--rows <names...>", "run only these, and keep the others' results").choices(Object.keys(ROWS)))
  .option("--runs <count>", "report the median of this many; slow work runs once", count, 3)
  .option("--no-slow-peers", "leave out kubectl, the ConfigGroup and Helm's foreground uninstall")
  .option(
    "--shrink <factor>",
    "for a trial, divide the crowd and the CRDs by this, and leave the manual alone",
    count,
    1,
  )
  .option("--no-publish", "leave docs/performance.md alone")
  .option("--out <folder>", "where results.json and figures.md go", DEFAULT_FOLDER)
  .parse()
  .opts();

async function environmentOf(bench: Bench): Promise<Results["environment"]> {
  const project = await bench.rig.project({ program: "" });
  const printed = {
    "Node.js": process.version,
    Kubernetes: (await bench.rig.api.request("GET", "/version")).gitVersion,
    Pulumi: (await project.pulumi(["version"])).stdout,
    Helm: (await bench.run({ program: "helm", args: ["version", "--short"] })).stdout,
  };
  const versions = Object.fromEntries(Object.entries(printed).map(([name, text]) => [name, /\d[\d.]+/.exec(text)[0]]));
  return { cpu: os.cpus()[0]?.model, cores: os.availableParallelism(), runs: options.runs, versions };
}

async function runRows(bench: Bench, names: string[], rows: Rows, onResult: () => void): Promise<void> {
  const running: Promise<void>[] = [];
  for (const name of names) {
    console.error(`${name}, from ${Math.round(process.uptime())} s`);
    const row = async () => {
      try {
        rows[name] = await ROWS[name].run(bench, rows);
      } catch (error) {
        console.error(`The row ${name} failed:`, error);
      }
      if (!rows[name]?.targets.every(({ met }) => met)) process.exitCode = 1;
      onResult();
    };
    running.push(row());
    if (!ROWS[name].aside) await running.at(-1);
  }
  await Promise.all(running);
}

async function main(): Promise<void> {
  const { runs, slowPeers, shrink } = options;
  const out = shrink === 1 ? options.out : path.join(options.out, "trial");
  const names = Object.keys(ROWS).filter(
    (name) => (options.rows?.includes(name) ?? true) && (slowPeers || !ROWS[name].slowPeer),
  );
  const kept = (options.rows && readResults(out)?.rows) || {};
  for (const name of names) delete kept[name];
  const rows: Rows = {};
  let environment: Results["environment"];
  const results = (): Results => ({ environment, rows: { ...kept, ...rows } });
  for (const some of groupBy(names, (name) => ROWS[name].plane ?? "").values()) {
    const rig = await startRig({ node: false });
    try {
      const bench = await Bench.on(rig, { runs, slowPeers, shrink });
      environment ??= await environmentOf(bench);
      await runRows(bench, some, rows, () => writeResults(out, results()));
    } finally {
      await rig.stop();
    }
  }
  if (environment === undefined) return;
  console.log(`\n${figures({ environment, rows })}`);
  if (options.publish && shrink === 1) publish({ environment, rows });
  console.error(`It took ${Math.round(process.uptime())} s. The results are in ${out}`);
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
