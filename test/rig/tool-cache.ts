import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { until } from "./until";

export const cacheDir = path.join(
  process.env.XDG_CACHE_HOME || path.join(os.homedir(), ".cache"),
  "pulumi-kubernetes-teardown",
);

export function cached(name: string, program: string): string | undefined {
  return [path.join(cacheDir, name, "bin", program)].find(fs.existsSync);
}

export function onPath(program: string): string | undefined {
  const folders = (process.env.PATH ?? "").split(path.delimiter).filter(Boolean);
  return folders.map((folder) => path.resolve(folder, program)).find(fs.existsSync);
}

/** Builds beside the final folder and renames it, so that nobody ever sees half an install. */
export async function install(
  name: string,
  program: string,
  build: (prefix: string) => Promise<void>,
): Promise<string> {
  const target = path.join(cacheDir, name);
  const lock = `${target}.lock`;
  if (!cached(name, program)) {
    fs.mkdirSync(cacheDir, { recursive: true });
    if (!tryLock(lock)) {
      console.error(`Waiting for another process to install ${name} (${lock})`);
      await until(() => tryLock(lock), { timeoutMs: 3_600_000, what: lock });
    }
    const staging = `${target}.partial`;
    const started = Date.now();
    const minutes = () => Math.round((Date.now() - started) / 60_000);
    const progress = setInterval(() => console.error(`  still installing ${name} after ${minutes()} min`), 60_000);
    try {
      if (!cached(name, program)) {
        console.error(`Installing ${name} into ${cacheDir} (first run only)`);
        fs.rmSync(staging, { recursive: true, force: true });
        await build(staging);
        fs.rmSync(target, { recursive: true, force: true });
        fs.renameSync(staging, target);
      }
    } finally {
      clearInterval(progress);
      fs.rmSync(lock, { force: true });
    }
  }
  return path.join(target, "bin", program);
}

function tryLock(lock: string): boolean {
  try {
    fs.writeFileSync(lock, String(process.pid), { flag: "wx" });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
  try {
    process.kill(Number(fs.readFileSync(lock, "utf8")) || process.pid, 0);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ESRCH") return false;
    fs.rmSync(lock, { force: true }); // its holder was killed
    return tryLock(lock);
  }
  return false;
}

export async function step(program: string, args: string[], env: NodeJS.ProcessEnv = {}): Promise<void> {
  const child = spawn(program, args, { env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
  const [code] = await once(child, "close");
  if (code !== 0) throw new Error(`${program} ${args.join(" ")} failed:\n${output.slice(-4000)}`);
}
