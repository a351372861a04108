import fs from "node:fs";
import path from "node:path";
import { checkout } from "../test/rig";
import { linesOf, machineOf, table, type Results } from "./results";

const TABLE = /(^\|.*\|\n)+/gm;
const MACHINE = /^Measured on .*$/m;

/**
 * Puts results into the manual's page, which chooses what it shows: a table's line gets the result that its first cell
 * names, in the columns that the table has. The other lines stay as they are, so that one row can be published alone.
 */
export function publish(results: Results): void {
  const page = path.join(checkout, "docs/performance.md");
  const before = fs.readFileSync(page, "utf8");
  const measured = linesOf(results);
  const older: string[] = [];
  const after = before.replace(MACHINE, machineOf(results)).replace(TABLE, (text) => {
    const [heading, , ...lines] = text.trim().split("\n").map(cellsOf);
    const updated = lines.map((cells) => {
      const result = measured.find(({ name }) => name === cells[0]);
      if (!result) older.push(cells[0]);
      return cells.map((cell, column) => result?.cells[heading[column]] ?? cell);
    });
    return table(heading, updated);
  });
  fs.writeFileSync(page, after);
  if (older.length > 0)
    console.error(`In docs/performance.md, these are from an earlier run:\n  ${older.join("\n  ")}`);
}

function cellsOf(line: string): string[] {
  return line
    .split("|")
    .slice(1, -1)
    .map((cell) => cell.trim());
}
