// Gets a fresh clone ready. It has no dependencies, since it is what installs them.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import process from "node:process";

process.chdir(path.dirname(import.meta.dirname));

/** Runs a program, and exits as it did if it fails. */
export function run(program, ...args) {
  const { status, error } = spawnSync(program, args, { stdio: "inherit" });
  if (error) throw error;
  if (status !== 0) process.exit(status ?? 1);
}

function dependenciesAreCurrent() {
  const record = "node_modules/.package-lock.json";
  if (!fs.existsSync(record)) return false;
  const [wanted, installed] = ["package-lock.json", record].map((file) => JSON.parse(fs.readFileSync(file)).packages);
  return Object.entries(wanted).every(
    ([name, { version, optional }]) => !name || (installed[name] ? installed[name].version === version : optional),
  );
}

// No dependency needs its install script, and this package's own would build twice.
if (!dependenciesAreCurrent()) run("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund");
run("npm", "run", "--silent", "build");
