import { execFile } from "node:child_process";
import path from "node:path";
import { promisify } from "node:util";
import { checkout, type Json } from "../test/rig";

/** Runs one of this folder's `*-in-memory.ts` scripts in a process of its own, and returns what it printed. */
export async function inMemory(script: string, shape: string, size: number): Promise<Json> {
  const args = ["--import", "tsx", path.join(__dirname, `${script}-in-memory.ts`), shape, `${size}`];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: checkout });
  return JSON.parse(stdout);
}
