// Usage: npm run test:mutation -- [PART OF A FILE'S PATH]...
// Breaks the code that selects objects for deletion, one condition at a time, and counts the breaks that unit tests catch.
import fc from "fast-check";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { globSync } from "tinyglobby";
import ts from "typescript";
import { tests } from "./collect";
import { instrument, type Mutant } from "./instrument";

const MUTATED = [
  "provider/teardown/select/**/*.ts",
  "provider/teardown/plan/{audit,refusals,target-uids}.ts",
  "provider/relations/**/{cascade,data,finalizer-deletes,gitops,keep-markers,needs,reclaim,stores}.ts",
  "provider/contract/policy-checks.ts",
];
const TESTS = [
  "test/unit/{teardown,relations,contract}/**/*.test.ts",
  // These run long loops or large clusters. They would take most of the time, and can only add to the figure.
  "!**/{gates,growth,loop,printed-*,slow-cloud,waiting}.test.ts",
];
const COPY = "temp/mutation";
const REQUIRED_SHARE = 0.9;
/** A mutant that is reached this often in one test has made an endless loop. */
const MOST_HITS = 5_000_000;
const COMPILER_OPTIONS = { target: ts.ScriptTarget.ES2023, module: ts.ModuleKind.CommonJS, esModuleInterop: true };

type Test = (typeof tests)[number];

const NONE = -1;
let active = NONE;
let hits = 0;
/** While a test runs for the first time, this marks each mutant that would have changed a step of it. */
let differing: Uint8Array | undefined;

function isMutant(index: number): boolean {
  if (index !== active) return false;
  if (++hits > MOST_HITS) throw new Error("The mutant loops for ever.");
  return true;
}

function differs(index: number, actual?: unknown, forced?: boolean, isOnlyTested?: boolean): unknown {
  if (differing && (forced === undefined || forced !== (isOnlyTested ? Boolean(actual) : actual))) differing[index] = 1;
  return actual;
}

/** The copy is plain JavaScript, which runs faster than what tsx makes of the source. */
function loadMutatedCopy(only: readonly string[]): Mutant[] {
  const isAsked = (file: string) => only.length === 0 || only.some((part) => file.includes(part));
  const mutated = new Set(globSync(MUTATED).filter(isAsked));
  const copyOf = (file: string) => path.resolve(COPY, file.replace(/\.ts$/, ".js"));
  const mutants: Mutant[] = [];
  fs.rmSync(COPY, { recursive: true, force: true });
  for (const folder of ["provider", "test"]) {
    fs.cpSync(folder, path.join(COPY, folder), { recursive: true, filter: (file) => !file.endsWith(".ts") });
  }
  for (const file of globSync([
    "provider/**/*.ts",
    "test/{rig,support}/**/*.ts",
    "test/unit/**/*-support.ts",
    ...TESTS,
  ]).sort()) {
    const text = fs.readFileSync(file, "utf8").replace('"node:test"', JSON.stringify(path.join(__dirname, "collect")));
    const source = mutated.has(file) ? instrument(file, text, mutants) : text;
    fs.writeFileSync(copyOf(file), ts.transpile(source, COMPILER_OPTIONS));
  }
  for (const file of globSync(TESTS).sort()) createRequire(__filename)(copyOf(file));
  return mutants;
}

async function failsWith(mutant: number, { run }: Test): Promise<boolean> {
  [active, hits] = [mutant, 0];
  try {
    await run();
    return false;
  } catch {
    return true;
  }
}

/**
 * Runs each test unmutated, where it must pass, to learn which mutants would change a step of it. No other mutant can
 * make it fail. The quickest test comes first. Property tests are left out, since each would take seconds for every
 * mutant that survives.
 */
async function coverage(mutants: readonly Mutant[]) {
  const runs = [];
  let isProperty: boolean;
  fc.configureGlobal({ beforeEach: () => void (isProperty = true), interruptAfterTimeLimit: 1 });
  for (const test of tests) {
    [differing, isProperty] = [new Uint8Array(mutants.length), false];
    const start = performance.now();
    try {
      await test.run();
    } catch (error) {
      if (!isProperty) throw new Error(`A test fails with no mutant: ${test.name}`, { cause: error });
    }
    if (!isProperty) runs.push({ test, differing, ms: performance.now() - start });
  }
  differing = undefined;
  return runs.sort((a, b) => a.ms - b.ms);
}

/** The first of these tests that fails with the mutant. It must pass again without it, or its failure proves nothing. */
async function killerOf(mutant: number, candidates: readonly Test[]): Promise<Test | undefined> {
  for (const test of candidates) {
    if (!(await failsWith(mutant, test))) continue;
    if (await failsWith(NONE, test)) throw new Error(`A mutant has left state behind that fails a test: ${test.name}`);
    return test;
  }
  return undefined;
}

async function main(): Promise<void> {
  Object.assign(globalThis, { isMutant, differs });
  const mutants = loadMutatedCopy(process.argv.slice(2));
  const runs = await coverage(mutants);
  // Neighbouring mutants tend to fail the same tests, so the latest killers are tried first.
  let killers: Test[] = [];
  let killed = 0;
  for (const [index, { file, line, change }] of mutants.entries()) {
    const candidates = new Set(runs.filter((run) => run.differing[index]).map(({ test }) => test));
    const killer = await killerOf(index, [
      ...new Set([...killers.filter((one) => candidates.has(one)), ...candidates]),
    ]);
    if (killer) [killed, killers] = [killed + 1, [killer, ...killers.slice(0, 9)]];
    else console.log(`${file}:${line} ${candidates.size > 0 ? "survived" : "changes no test's steps"}, ${change}`);
  }
  const share = killed / mutants.length;
  console.log(
    `${runs.length} unit tests killed ${killed} of ${mutants.length} mutants (${(100 * share).toFixed(1)}%).`,
  );
  process.exitCode = share >= REQUIRED_SHARE ? 0 : 1;
}

void main();
