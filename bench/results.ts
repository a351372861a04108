import fs from "node:fs";
import path from "node:path";
import type { Measurement } from "./bench";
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
}

/** A line of a table. Its cells are keyed by their columns' headings. */
type Line = { name: string; cells: Record<string, string> };

export function linesOf({ rows }: Results): Line[] {
  return Object.values(rows).flatMap(({ measurements, targets }) => [
    ...measurements.map(costOf),
    ...targets.map(verdictOf),
  ]);
}

export function machineOf({ environment: { cpu, cores, runs, versions } }: Results): string {
  const programs = Object.entries(versions).map((entry) => entry.join(" "));
  return `Measured on ${cores} cores (${cpu}), with ${programs.join(", ")}. Runs for each figure: ${runs}.`;
}

/** All results, as Markdown. */
export function figures(results: Results): string {
  const tableOf = (first: string, ...columns: string[]) =>
    table(
      [first, ...columns],
      linesOf(results)
        .filter(({ cells }) => columns[0] in cells)
        .map(({ name, cells }) => [name, ...columns.map((column) => cells[column])]),
    );
  return [
    `${machineOf(results)}\n`,
    tableOf("Work", "Seconds", "CPU seconds", "Requests", "Peak MB"),
    tableOf("Target", "Limit", "Measured", "Met"),
  ]
    .filter(Boolean)
    .join("\n");
}

const rounded = (value: number) => value.toLocaleString("en", { maximumSignificantDigits: 3 });

function costOf({ name, ours, seconds, cpuSeconds, requests, peakMegabytes }: Measurement): Line {
  const cells = {
    Seconds: rounded(seconds),
    "CPU seconds": cpuSeconds === undefined ? "" : rounded(cpuSeconds),
    Requests: requests.toLocaleString("en"),
    "Peak MB": `${peakMegabytes ?? ""}`,
  };
  return { name: ours ? `**${name}**` : name, cells };
}

function verdictOf({ what, relation, limit, value, met }: Target): Line {
  const cells = { Limit: `${RELATIONS[relation]} ${limit}`, Measured: rounded(value), Met: met ? "yes" : "**no**" };
  return { name: what, cells };
}

export function table(heading: string[], rows: string[][]): string {
  if (rows.length === 0) return "";
  const widths = heading.map((_, column) => Math.max(...[heading, ...rows].map((cells) => cells[column].length)));
  return [heading, widths.map((width) => "-".repeat(width)), ...rows]
    .map((cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |\n`)
    .join("");
}
