// Usage: npm test -- [--flag=value of node --test]... [FILE]...
import fs from "node:fs";
import process from "node:process";
import { run } from "./bootstrap.mjs";

const args = process.argv.slice(2);
const flags = args.filter((arg) => arg.startsWith("-"));
const named = args.filter((arg) => !arg.startsWith("-"));
const all = fs.readdirSync("test", { recursive: true }).filter((file) => /^\w+\/[^/]+\.test\.ts$/.test(file));
const files = named.length > 0 ? named : all.map((file) => `test/${file}`);

run(process.execPath, "--import", "tsx", "scripts/install-tools.ts", ...files);
const reporter = flags.some((flag) => flag.startsWith("--test-reporter=")) ? [] : ["--test-reporter=spec"];
run(process.execPath, "--import", "tsx", "--test", "--test-concurrency=2", ...reporter, ...flags, ...files);
