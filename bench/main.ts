import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { startRig } from "../test/rig";
import { Bench } from "./bench";
import { chart } from "./chart";
import { commandRow, scaleRow, setRow } from "./removal-rows";
import type { Row, RowResult } from "./row";
import { crowdRow, guardRow, idleRow, wakeRow } from "./waiting-rows";

const ROWS: Record<string, Row> = {
  guard: guardRow,
  wake: wakeRow,
  command: commandRow,
  set: setRow,
  idle: idleRow,
  scale: scaleRow,
  crowd: crowdRow,
};

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a whole number, from 1.");
  return Number(text);
}

const options = new Command("npm run bench --")
  .description("Times this package, its peers and the floor on one fresh control plane. Exits 1 if a target is missed.")
  .addOption(new Option("--rows <names...>", "run only these").choices(Object.keys(ROWS)))
  .option("--runs <count>", "report the median of this many; slow work runs once", count, 3)
  .option(
    "--no-slow-peers",
    "leave out kubectl, the ConfigGroup and Helm's foreground uninstall, which take minutes each",
  )
  .option("--out <folder>", "where results.json and chart.svg go", "temp/bench")
  .parse()
  .opts();

function print({ measurements, targets }: RowResult): void {
  for (const { name, seconds, requests, peakMegabytes } of measurements) {
    const memory = peakMegabytes ? `${peakMegabytes} MB` : "";
    console.log(
      `  ${name.padEnd(46)}${seconds.toFixed(2).padStart(8)} s${`${requests}`.padStart(8)} requests${memory.padStart(9)}`,
    );
  }
  for (const { what, value, relation, limit, met } of targets) {
    console.log(`  ${met ? "met   " : "MISSED"} ${what}: ${value.toFixed(2)} (target ${relation} ${limit})`);
  }
}

/** After each row, so that a later failure loses nothing. */
function save(environment: object, rows: Record<string, RowResult>): void {
  fs.mkdirSync(options.out, { recursive: true });
  fs.writeFileSync(path.join(options.out, "results.json"), `${JSON.stringify({ environment, rows }, null, 2)}\n`);
  // The scale row repeats the command row's measurement, which the chart takes from beside its peers.
  const removals = [rows.command, rows.set].flatMap((row) => row?.measurements ?? []);
  if (removals.length > 0) fs.writeFileSync(path.join(options.out, "chart.svg"), chart(removals));
}

async function main(): Promise<void> {
  const rig = await startRig({ node: false });
  try {
    const bench = await Bench.on(rig, options.runs, options.slowPeers);
    const environment = {
      cpu: os.cpus()[0]?.model,
      cores: os.availableParallelism(),
      node: process.version,
      kubernetes: (await rig.api.request("GET", "/version")).gitVersion,
      helm: (await bench.run({ program: "helm", args: ["version", "--short"] })).stdout.trim(),
      runs: options.runs,
    };
    const results: Record<string, RowResult> = {};
    for (const [name, row] of Object.entries(ROWS)) {
      if (options.rows && !options.rows.includes(name)) continue;
      console.log(name);
      results[name] = await row(bench);
      print(results[name]);
      save(environment, results);
      if (results[name].targets.some(({ met }) => !met)) process.exitCode = 1;
    }
    console.log(`Results are in ${options.out}`);
  } finally {
    await rig.stop();
  }
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
