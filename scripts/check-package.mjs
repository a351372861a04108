// Checks what would be published: its manifest, its types, its API report, and the one example that cannot be run.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import oldTypeScript from "@pulumi/pulumi/vendor/typescript@3.8.3/typescript.js";
import { run } from "./bootstrap.mjs";

const scratch = path.resolve("temp/package");
fs.rmSync(scratch, { recursive: true, force: true });
fs.mkdirSync(scratch, { recursive: true });

run("npm", "pack", "--silent", "--pack-destination", scratch);
const tarball = path.join(scratch, fs.readdirSync(scratch)[0]);
run("publint", "run", "--strict", tarball);
run("attw", tarball);
run("api-extractor", "run");

// Pulumi compiles a program that has no TypeScript of its own with the 3.8 that it bundles.
const packed = execFileSync("tar", ["-tzf", tarball], { encoding: "utf8" }).split("\n");
for (const file of packed.filter((name) => name.endsWith(".d.ts")).map((name) => path.relative("package", name))) {
  const { parseDiagnostics } = oldTypeScript.createSourceFile(
    file,
    fs.readFileSync(file, "utf8"),
    oldTypeScript.ScriptTarget.Latest,
  );
  if (parseDiagnostics.length > 0)
    throw new Error(`TypeScript 3.8 cannot parse ${file}: ${parseDiagnostics[0].messageText}`);
}

// The AWS SDK is large, so only this copy of the example installs it.
const eks = path.join(scratch, "eks");
fs.cpSync("examples/eks", eks, { recursive: true, filter: (file) => path.basename(file) !== "node_modules" });
run("npm", "install", "--prefix", eks, "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund", tarball);
run("tsc", "--project", eks, "--noEmit");
