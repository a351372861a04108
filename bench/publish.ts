// Puts the last benchmark's figures and chart into the manual. Its argument is that run's --out, if it had one.
import fs from "node:fs";
import path from "node:path";
import { checkout } from "../test/rig";
import { chart } from "./chart";
import { DEFAULT_FOLDER, figures, readResults, removalsOf } from "./results";
import { ROWS } from "./rows";

const FIGURES = /(?<=<!-- figures -->\n)[^]*(?=<!-- end of figures -->)/;

const folder = process.argv[2] ?? DEFAULT_FOLDER;
const results = readResults(folder);
const missing = Object.keys(ROWS).filter((name) => !results?.rows[name]);
// Under --no-slow-peers, a set has nothing to be compared with.
missing.push(...["set", "update"].filter((name) => results?.rows[name]?.targets.length === 0));
if (missing.length > 0) {
  console.error(`${folder} lacks some results. Run: npm run bench -- --rows ${missing.join(" ")}`);
  process.exit(1);
}

const page = path.join(checkout, "docs/performance.md");
const text = fs.readFileSync(page, "utf8");
if (!FIGURES.test(text)) throw new Error(`${page} has lost the two comments between which the figures go.`);
const section = `\n![Seconds to remove 1,000 objects, for each tool](performance.svg)\n\n${figures(results)}\n`;
fs.writeFileSync(
  page,
  text.replace(FIGURES, () => section),
);
fs.writeFileSync(path.join(checkout, "docs/performance.svg"), chart(removalsOf(results)));
console.log("Wrote docs/performance.md and docs/performance.svg");
