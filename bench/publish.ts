import fs from "node:fs";
import path from "node:path";
import { checkout } from "../test/rig";
import { chart } from "./chart";
import { figures, removalsOf, type Results } from "./results";

/** The opening comment names the rows whose figures follow. */
const SECTION = /(<!-- figures: (.+) -->\n)[^]*?(?=<!-- end of figures -->)/g;
const CHART = "![Seconds to remove 1,000 objects, for each tool](performance.svg)\n\n";

/** Rewrites each section of the manual's page that has one of the rows just run, once all of its rows have results. */
export function publish({ environment, rows }: Results, justRun: readonly string[]): void {
  const page = path.join(checkout, "docs/performance.md");
  const text = fs.readFileSync(page, "utf8").replace(SECTION, (old, opening: string, list: string) => {
    const names = list.split(" ");
    if (!names.some((name) => justRun.includes(name))) return old;
    // Under --no-slow-peers, a set has nothing to be compared with.
    const missing = names.filter((name) => !rows[name] || (/^(set|update)$/.test(name) && !rows[name].targets.length));
    if (missing.length > 0) {
      console.error(`To put these figures into the manual, also run: npm run bench -- --rows ${missing.join(" ")}`);
      return old;
    }
    const results = { environment, rows: Object.fromEntries(names.map((name) => [name, rows[name]])) };
    const removals = removalsOf(results);
    if (removals.length > 0) fs.writeFileSync(path.join(checkout, "docs/performance.svg"), chart(removals));
    console.error(`Wrote the figures of ${names.join(", ")} into docs/performance.md`);
    return `${opening}\n${removals.length > 0 ? CHART : ""}${figures(results)}\n`;
  });
  fs.writeFileSync(page, text);
}
