import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { SYSTEM_CLOCK } from "../cluster/clock";
import { readExport } from "./read-export";
import { Stack } from "./stack";

/** An export fails now and then if it reads a checkpoint that is being written, so a failed one is tried again. */
const PAUSES_MS = [250, 1000];

/** How to start the Pulumi CLI. */
export interface PulumiProgram {
  executable: string;
  /** It decides the project, the selected stack, and what a relative backend URL means. The default is this process's. */
  folder?: string;
  env: NodeJS.ProcessEnv;
}

interface ExportOptions {
  signal: AbortSignal;
  showSecrets?: boolean;
  timeoutSeconds?: number;
}

/** Runs `pulumi stack export`, which works while an update holds the stack's lock. Secrets stay encrypted by default. */
export async function exportStack(
  pulumi: PulumiProgram,
  stack: string | undefined,
  options: ExportOptions,
): Promise<Stack> {
  const flags = [
    ...(stack === undefined ? [] : [`--stack=${stack}`]),
    ...(options.showSecrets ? ["--show-secrets"] : []),
  ];
  for (let tries = 0; ; tries++) {
    const { printed, failure } = await run(pulumi, ["stack", "export", ...flags, "--non-interactive"], options);
    if (failure === undefined) return Stack.parse(printed);
    const pauseMs = PAUSES_MS[tries];
    if (pauseMs === undefined) throw new Error(failure);
    await SYSTEM_CLOCK.sleep(pauseMs, options.signal);
    options.signal.throwIfAborted();
  }
}

/** It throws where another try would not help. */
async function run(
  { executable, folder, env }: PulumiProgram,
  args: readonly string[],
  { signal, timeoutSeconds = 300 }: ExportOptions,
): Promise<{ printed: string; failure?: string }> {
  const timeout = AbortSignal.timeout(timeoutSeconds * 1000);
  const child = spawn(executable, args, {
    cwd: folder,
    env,
    stdio: ["ignore", "pipe", "pipe"],
    signal: AbortSignal.any([signal, timeout]),
    windowsHide: true,
  });
  try {
    const [printed, errors] = await Promise.all([readExport(child.stdout), text(child.stderr), once(child, "close")]);
    if (child.exitCode === 0) return { printed };
    const ending = `\`pulumi stack export\` ended with ${child.signalCode ?? `exit code ${child.exitCode}`}.`;
    return { printed, failure: errors.trim().replace(/^error: /, "") || ending };
  } catch (cause) {
    child.kill();
    if (timeout.aborted) {
      const advice = "Check that the backend answers, and run the command again.";
      throw new Error(`\`pulumi stack export\` did not finish in ${timeoutSeconds} seconds. ${advice}`, { cause });
    }
    if ((cause as NodeJS.ErrnoException).code !== "ENOENT") throw cause;
    throw new Error(`${executable} is not on the PATH.`, { cause });
  }
}
