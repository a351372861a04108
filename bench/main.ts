import os from "node:os";
import { Command, InvalidArgumentError, Option } from "commander";
import { startRig } from "../test/rig";
import { Bench } from "./bench";
import { DEFAULT_FOLDER, figures, readResults, writeResults, type Results } from "./results";
import type { Rows } from "./row";
import { ROWS } from "./rows";

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a whole number, from 1.");
  return Number(text);
}

const options = new Command("npm run bench --")
  .description("Times this package, its peers and the floor on one fresh control plane. Exits 1 if a target is missed.")
  .addOption(new Option("--rows <names...>", "run only these, and keep the others' results").choices(Object.keys(ROWS)))
  .option("--runs <count>", "report the median of this many; slow work runs once", count, 3)
  .option("--no-slow-peers", "leave out kubectl, the ConfigGroup and Helm's foreground uninstall")
  .option("--out <folder>", "where results.json, figures.md and chart.svg go", DEFAULT_FOLDER)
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

async function runRows(bench: Bench): Promise<void> {
  const environment = await environmentOf(bench);
  const kept = (options.rows && readResults(options.out)?.rows) || {};
  const rows: Rows = {};
  const running: Promise<void>[] = [];
  for (const [name, { run, aside, slowPeer }] of Object.entries(ROWS)) {
    if ((options.rows && !options.rows.includes(name)) || (slowPeer && !options.slowPeers)) continue;
    console.error(`${name}, from ${Math.round(process.uptime())} s`);
    delete kept[name];
    const row = async () => {
      try {
        rows[name] = await run(bench, rows);
      } catch (error) {
        console.error(`The row ${name} failed:`, error);
      }
      if (!rows[name]?.targets.every(({ met }) => met)) process.exitCode = 1;
      writeResults(options.out, { environment, rows: { ...kept, ...rows } });
    };
    running.push(row());
    if (!aside) await running.at(-1);
  }
  await Promise.all(running);
  console.log(`\n${figures({ environment, rows })}`);
  console.error(`It took ${Math.round(process.uptime())} s. The results are in ${options.out}`);
}

async function main(): Promise<void> {
  const rig = await startRig({ node: false });
  try {
    await runRows(await Bench.on(rig, { runs: options.runs, slowPeers: options.slowPeers }));
  } finally {
    await rig.stop();
  }
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
