import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { StackResource } from "../resources/host";

const TIMEOUT_MS = 60_000;

/** Runs `pulumi stack export`, which works while an update holds the stack's lock. Secrets stay encrypted. */
export async function exportStack(
  program: string,
  stack: string | undefined,
  signal: AbortSignal,
): Promise<StackResource[]> {
  const args = ["stack", "export", ...(stack === undefined ? [] : ["--stack", stack]), "--non-interactive"];
  const { stdout } = await promisify(execFile)(program, args, {
    signal,
    timeout: TIMEOUT_MS,
    maxBuffer: Infinity,
    windowsHide: true,
  });
  return (JSON.parse(stdout) as { deployment?: { resources?: StackResource[] } }).deployment?.resources ?? [];
}
