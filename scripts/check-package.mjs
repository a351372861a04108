// Checks what would be published: its manifest, its types, its API report, and the one example that cannot be run.
import fs from "node:fs";
import path from "node:path";
import { run } from "./bootstrap.mjs";

const scratch = path.resolve("temp/package");
fs.rmSync(scratch, { recursive: true, force: true });
fs.mkdirSync(scratch, { recursive: true });

run("npm", "pack", "--silent", "--pack-destination", scratch);
const tarball = path.join(scratch, fs.readdirSync(scratch)[0]);
run("publint", "run", "--strict", tarball);
run("attw", tarball);
run("api-extractor", "run");

// The AWS SDK is large, so only this copy of the example installs it.
const eks = path.join(scratch, "eks");
fs.cpSync("examples/eks", eks, { recursive: true, filter: (file) => path.basename(file) !== "node_modules" });
run("npm", "install", "--prefix", eks, "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund", tarball);
run("tsc", "--project", eks, "--noEmit");
