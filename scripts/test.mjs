// Usage: npm test -- [--flag=value of node --test]... [FILE or FOLDER]...
import fs from "node:fs";
import path from "node:path";
import process from "node:process";
import { run } from "./bootstrap.mjs";

/** These need no compiler. `npm run test:built` runs the other folders, whose programs are built from source. */
const WITHOUT_COMPILER = ["test/main-job", "test/cluster", "test/unit"];

const args = process.argv.slice(2);
const flags = args.filter((arg) => arg.startsWith("-"));
const named = args.filter((arg) => !arg.startsWith("-"));
const testsIn = (folder) =>
  fs
    .readdirSync(folder, { recursive: true })
    .filter((file) => file.endsWith(".test.ts"))
    .map((file) => path.join(folder, file));
const files = (named.length > 0 ? named : WITHOUT_COMPILER).flatMap((one) =>
  fs.statSync(one).isFile() ? one : testsIn(one),
);

run(process.execPath, "--import", "tsx", "scripts/install-tools.ts", ...files);
const reporter = flags.some((flag) => flag.startsWith("--test-reporter=")) ? [] : ["--test-reporter=spec"];
run(process.execPath, "--import", "tsx", "--test", "--test-concurrency=3", ...reporter, ...flags, ...files);
