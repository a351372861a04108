import fs from "node:fs";
import path from "node:path";
import type { Measurement } from "./bench";
import { chart } from "./chart";
import type { Rows, Target } from "./row";

export interface Results {
  environment: { cpu: string; cores: number; runs: number; versions: Record<string, string> };
  rows: Rows;
}

export const DEFAULT_FOLDER = "temp/bench";
const RELATIONS = { "<=": "at most", "<": "under", ">=": "at least" };

export function readResults(folder: string): Results | undefined {
  const file = path.join(folder, "results.json");
  return fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, "utf8")) : undefined;
}

export function writeResults(folder: string, results: Results): void {
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(path.join(folder, "results.json"), `${JSON.stringify(results, null, 2)}\n`);
  fs.writeFileSync(path.join(folder, "figures.md"), figures(results));
  if (removalsOf(results).length > 0) fs.writeFileSync(path.join(folder, "chart.svg"), chart(removalsOf(results)));
}

/** The ways of removing the standard workload, the fastest first. */
export function removalsOf({ rows }: Results): Measurement[] {
  return measurementsOf(rows)
    .filter(({ waitsForChildren }) => waitsForChildren !== undefined)
    .sort((a, b) => a.seconds - b.seconds);
}

/** All results, as Markdown. */
export function figures(results: Results): string {
  const { cpu, cores, runs, versions } = results.environment;
  const programs = Object.entries(versions).map((entry) => entry.join(" "));
  const removals = removalsOf(results);
  const others = measurementsOf(results.rows).filter((one) => !removals.includes(one));
  const targets = Object.values(results.rows).flatMap(({ targets }) => targets);
  const costs = ["Seconds", "CPU seconds", "Requests", "Peak MB"];
  return [
    `Measured on ${cores} cores (${cpu}), with ${programs.join(", ")}. Runs for each median: ${runs}.\n`,
    table(
      ["Removing 1,000 objects", ...costs, "Waits for children"],
      removals.map((one) => [...cellsOf(one), one.waitsForChildren ? "yes" : "no"]),
    ),
    table(["Work", ...costs], others.map(cellsOf)),
    table(["Target", "Limit", "Measured", "Met"], targets.map(verdictOf)),
  ]
    .filter(Boolean)
    .join("\n");
}

const measurementsOf = (rows: Rows) => Object.values(rows).flatMap(({ measurements }) => measurements);
const rounded = (value: number) => value.toLocaleString("en", { maximumSignificantDigits: 3 });

function cellsOf({ name, ours, seconds, cpuSeconds, requests, peakMegabytes }: Measurement): string[] {
  return [
    ours ? `**${name}**` : name,
    rounded(seconds),
    cpuSeconds === undefined ? "" : rounded(cpuSeconds),
    requests.toLocaleString("en"),
    `${peakMegabytes ?? ""}`,
  ];
}

function verdictOf({ what, relation, limit, value, met }: Target): string[] {
  return [what, `${RELATIONS[relation]} ${limit}`, rounded(value), met ? "yes" : "**no**"];
}

function table(heading: string[], rows: string[][]): string {
  if (rows.length === 0) return "";
  const widths = heading.map((_, column) => Math.max(...[heading, ...rows].map((cells) => cells[column].length)));
  return [heading, widths.map((width) => "-".repeat(width)), ...rows]
    .map((cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |\n`)
    .join("");
}
