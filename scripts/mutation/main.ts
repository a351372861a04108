// Usage: npm run test:mutation -- [PART OF A FILE'S PATH]...
// Breaks the code that selects objects for deletion, one condition at a time, and counts the breaks that unit tests catch.
import fc from "fast-check";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { globSync } from "tinyglobby";
import { tests } from "./collect";
import { instrument, type Mutant } from "./instrument";

const MUTATED = [
  "provider/teardown/select/**/*.ts",
  "provider/teardown/plan/{audit,refusals,target-uids}.ts",
  "provider/relations/**/{cascade,data,finalizer-deletes,gitops,keep-markers,needs,reclaim,stores}.ts",
  "provider/contract/policy-checks.ts",
];
const TESTS = ["test/unit/{teardown,relations,contract}/**/*.test.ts"];
const COPY = "temp/mutation";
const REQUIRED_SHARE = 0.9;
/** A mutant that is reached this often in one test has made an endless loop. */
const MOST_HITS = 5_000_000;

let active: number | undefined;
let hits = 0;
let reached = new Set<number>();

function isMutant(index: number): boolean {
  if (active === undefined) reached.add(index);
  if (index !== active) return false;
  if (++hits > MOST_HITS) throw new Error("The mutant loops for ever.");
  return true;
}

function loadMutatedCopy(only: readonly string[]): Mutant[] {
  fs.rmSync(COPY, { recursive: true, force: true });
  for (const folder of ["provider", "test"]) fs.cpSync(folder, path.join(COPY, folder), { recursive: true });
  const rewrite = (file: string, change: (text: string) => string) =>
    fs.writeFileSync(path.join(COPY, file), change(fs.readFileSync(file, "utf8")));
  const mutants: Mutant[] = [];
  for (const file of globSync(MUTATED).sort()) {
    if (only.length === 0 || only.some((part) => file.includes(part)))
      rewrite(file, (text) => instrument(file, text, mutants));
  }
  for (const file of globSync(TESTS).sort()) {
    rewrite(file, (text) => text.replace('"node:test"', JSON.stringify(path.join(__dirname, "collect"))));
    createRequire(__filename)(path.resolve(COPY, file));
  }
  return mutants;
}

async function failsWith(mutant: number, { run }: (typeof tests)[number]): Promise<boolean> {
  [active, hits] = [mutant, 0];
  try {
    await run();
    return false;
  } catch {
    return true;
  }
}

/**
 * Runs each test unmutated, where it must pass, to learn which mutants it reaches. The quickest comes first.
 * Property tests are left out, since each would take seconds for every mutant that survives.
 */
async function coverage() {
  const runs = [];
  let isProperty: boolean;
  fc.configureGlobal({ beforeEach: () => void (isProperty = true) });
  for (const test of tests) {
    [reached, isProperty] = [new Set(), false];
    const start = performance.now();
    await test.run();
    if (!isProperty) runs.push({ test, reached, ms: performance.now() - start });
  }
  return runs.sort((a, b) => a.ms - b.ms);
}

async function main(): Promise<void> {
  Object.assign(globalThis, { isMutant });
  const mutants = loadMutatedCopy(process.argv.slice(2));
  const runs = await coverage();
  let killed = 0;
  for (const [index, { file, line, change }] of mutants.entries()) {
    const reaching = runs.filter((run) => run.reached.has(index));
    let caught = false;
    for (const { test } of reaching) caught ||= await failsWith(index, test);
    if (caught) killed++;
    else console.log(`${file}:${line} ${reaching.length > 0 ? "survived" : "not reached"}, ${change}`);
  }
  const share = killed / mutants.length;
  console.log(
    `${runs.length} unit tests killed ${killed} of ${mutants.length} mutants (${(100 * share).toFixed(1)}%).`,
  );
  process.exitCode = share >= REQUIRED_SHARE ? 0 : 1;
}

void main();
