// Usage: npm run test:matrix -- [--only LEG]... [--pattern REGEX] [FILE]...
// Runs the "[main]" scenarios on the oldest and the newest of everything that is supported.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { parseArgs } from "node:util";
import { checkout, nodeJs } from "../test/rig/tools";
import { copyCheckout } from "../test/rig/working-copy";

interface Leg {
  kubernetes: string;
  cli: string;
  node: number;
  /** A version of @pulumi/pulumi other than the lock file's. */
  sdk?: string;
}

const LEGS: Record<string, Leg> = {
  oldest: { kubernetes: "1.29", cli: "3.125", node: 20 },
  default: { kubernetes: "1.34", cli: "3.277", node: 20 },
  newest: { kubernetes: "1.34", cli: "3.277", node: 24, sdk: "latest" },
};

/** Runs in a copy, so that another SDK never reaches the checkout's node_modules. Returns the leg's summary. */
async function runLeg(leg: Leg, pattern: string, files: string[]): Promise<{ passed: boolean; text: string }> {
  const PATH = path.dirname(await nodeJs(leg.node)) + path.delimiter + process.env.PATH;
  const env = { ...process.env, PATH, RIG_KUBERNETES: leg.kubernetes, RIG_PULUMI: leg.cli };
  const cwd = fs.mkdtempSync(path.join(os.tmpdir(), "teardown-matrix-"));
  const run = (program: string, ...args: string[]) => spawnSync(program, args, { cwd, env, stdio: "inherit" });
  const read = (file: string) => fs.readFileSync(path.join(cwd, file), "utf8");
  try {
    copyCheckout(cwd);
    const install = leg.sdk ? ["install", "--save-dev", `@pulumi/pulumi@${leg.sdk}`] : ["ci", "--prefer-offline"];
    if (run("npm", ...install, "--ignore-scripts").status !== 0) return { passed: false, text: "npm failed" };

    const reporters = Object.entries({ spec: "stdout", tap: "results.tap" }).flatMap(([name, destination]) => [
      `--test-reporter=${name}`,
      `--test-reporter-destination=${destination}`,
    ]);
    fs.writeFileSync(path.join(cwd, "results.tap"), "");
    const { status } = run("node", "scripts/test.mjs", `--test-name-pattern=${pattern}`, ...reporters, ...files);
    // Node.js counts a file in which nothing matched as a test that passed.
    const titles = Array.from(read("results.tap").matchAll(/^\s*ok \d+ - (?!.*# SKIP)(.*)$/gm), ([, title]) => title);
    const count = titles.filter((title) => new RegExp(pattern).test(title)).length;
    const { version: sdk } = JSON.parse(read("node_modules/@pulumi/pulumi/package.json"));
    const node = spawnSync("node", ["--version"], { env, encoding: "utf8" }).stdout.trim();
    const text = `${count} passed on Kubernetes ${leg.kubernetes}, Pulumi ${leg.cli}, SDK ${sdk}, Node.js ${node}`;
    return { passed: status === 0 && count > 0, text };
  } finally {
    fs.rmSync(cwd, { recursive: true, force: true });
  }
}

function filesWithMainScenarios(): string[] {
  return (fs.readdirSync(path.join(checkout, "test"), { recursive: true }) as string[])
    .map((file) => path.join("test", file))
    .filter(
      (file) => file.endsWith(".test.ts") && fs.readFileSync(path.join(checkout, file), "utf8").includes("[main]"),
    );
}

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      only: { type: "string", multiple: true, default: Object.keys(LEGS) },
      pattern: { type: "string", default: "\\[main\\]" },
    },
  });
  const unknown = values.only.find((name) => !Object.hasOwn(LEGS, name));
  if (unknown !== undefined)
    throw new Error(`--only is "${unknown}", but must be one of ${Object.keys(LEGS).join(", ")}.`);

  const files = positionals.length > 0 ? positionals : filesWithMainScenarios();
  const summary = [];
  for (const name of values.only) {
    console.log(`\n=== ${name}\n`);
    const { passed, text } = await runLeg(LEGS[name], values.pattern, files);
    summary.push(`${passed ? "ok    " : "FAILED"} ${name}: ${text}`);
    if (!passed) process.exitCode = 1;
  }
  console.log(`\n${summary.join("\n")}`);
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
