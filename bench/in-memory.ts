import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { build } from "rolldown";
import { checkout, type Json } from "../test/rig";

/** Joins one of this folder's files with its imports, as the package is built, so that no compiler is measured with it. */
export async function compiled(name: string): Promise<string> {
  const folder = path.join(checkout, "temp/bench-scripts");
  const file = path.join(folder, `${name}.cjs`);
  const input = path.join(__dirname, `${name}.ts`);
  await build({ input, platform: "node", external: /^[@a-z]/, output: { file, format: "cjs", strict: true } });
  fs.cpSync(path.join(checkout, "provider/profiles/catalogue"), path.join(folder, "catalogue"), { recursive: true });
  return file;
}

/** Runs one of this folder's `*-in-memory.ts` scripts in a process of its own, and returns what it printed. */
export async function inMemory(script: string, shape: string, size: number): Promise<Json> {
  const args = [await compiled(`${script}-in-memory`), shape, `${size}`];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: checkout });
  return JSON.parse(stdout);
}
