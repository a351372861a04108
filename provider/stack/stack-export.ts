import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { Stack } from "./stack";

const TIMEOUT_MS = 60_000;

/** Runs `pulumi stack export`, which works while an update holds the stack's lock. Secrets stay encrypted by default. */
export async function exportStack(
  program: string,
  stack: string | undefined,
  signal: AbortSignal,
  { showSecrets = false }: { showSecrets?: boolean } = {},
): Promise<Stack> {
  const flags = [...(stack === undefined ? [] : [`--stack=${stack}`]), ...(showSecrets ? ["--show-secrets"] : [])];
  const options = { signal, timeout: TIMEOUT_MS, maxBuffer: Infinity, windowsHide: true };
  const { stdout } = await promisify(execFile)(
    program,
    ["stack", "export", ...flags, "--non-interactive"],
    options,
  ).catch(({ code, stderr, message }: Error & { code?: unknown; stderr?: string }) => {
    // The error is not kept as the cause, because it holds whatever part of the state had been printed.
    throw new Error(code === "ENOENT" ? `${program} is not on the PATH.` : stderr?.trim() || message);
  });
  return Stack.parse(stdout);
}
