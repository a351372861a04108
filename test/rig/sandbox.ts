import { execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { cacheDir } from "./tool-cache";
import { until } from "./until";

export type Env = Record<string, string | undefined>;
export type RunOptions = { env?: Env; cwd?: string; input?: string };
export type Result = { code: number | null; signal: string | null; stdout: string; stderr: string; output: string };

/** A running process. Await it for its result. */
export interface Command extends Promise<Result> {
  pid: number;
  output(): string;
  ended(): boolean;
  waitFor(pattern: RegExp): Promise<void>;
  /** Signals its process group, as a terminal does. */
  kill(signal?: NodeJS.Signals): void;
}

export const launchers = path.join(__dirname, "launchers");

/** A scratch folder and the processes that run in it. Neither outlives this process, however it ends. */
export class Sandbox {
  readonly dir = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "teardown-rig-")));
  readonly kubeconfigPath = path.join(this.dir, "kubeconfig");
  private readonly lifeline = path.join(this.dir, "lifeline");
  private readonly lifelineFd: number;
  private readonly janitor;
  private readonly running = new Set<Command>();
  private count = 0;

  constructor(private readonly toolPath: string[]) {
    for (const folder of ["home", "tmp"]) fs.mkdirSync(path.join(this.dir, folder));
    execFileSync("mkfifo", [this.lifeline]);
    this.lifelineFd = fs.openSync(this.lifeline, "r+");
    this.janitor = spawn("sh", ["-c", 'read -r _; sleep 1; rm -rf "$0"', this.dir], {
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
    });
  }

  /** A path in the folder that nothing else uses. */
  path(name: string): string {
    return path.join(this.dir, `${++this.count}-${name}`);
  }

  write(name: string, content: string): string {
    const file = this.path(name);
    fs.writeFileSync(file, content, { mode: 0o600 });
    return file;
  }

  /** Inherits only PATH, so that no kubeconfig, credential or proxy of the user's can be found. */
  env(extra: Env = {}): Record<string, string> {
    const env = {
      PATH: [...this.toolPath, process.env.PATH].join(path.delimiter),
      HOME: path.join(this.dir, "home"),
      TMPDIR: path.join(this.dir, "tmp"),
      LANG: "C.UTF-8",
      KUBECONFIG: this.kubeconfigPath,
      NODE_COMPILE_CACHE: path.join(cacheDir, "node-compile-cache"),
      RIG_LIFELINE: this.lifeline,
      ...extra,
    };
    return Object.fromEntries(Object.entries(env).filter(([, value]) => value !== undefined));
  }

  run(program: string, args: string[], { env, cwd = this.dir, input }: RunOptions = {}): Command {
    const tethered = path.join(launchers, "tethered");
    const child = spawn("/bin/sh", [tethered, program, ...args], { cwd, env: this.env(env), detached: true });
    const text = { stdout: "", stderr: "", output: "" };
    for (const stream of ["stdout", "stderr"] as const) {
      child[stream].setEncoding("utf8").on("data", (chunk) => {
        text[stream] += chunk;
        text.output += chunk;
      });
    }
    child.stdin.on("error", () => {}).end(input); // a program need not read its input
    const ended = () => !this.running.has(command);
    const kill = (signal: NodeJS.Signals = "SIGKILL") => {
      try {
        if (!ended()) process.kill(-child.pid!, signal);
      } catch {
        // The whole group has exited.
      }
    };
    const result = new Promise<Result>((resolve, reject) => {
      child.on("error", reject).on("exit", () => kill());
      child.on("close", (code, signal) => resolve({ code, signal, ...text }));
    }).finally(() => this.running.delete(command));
    const waitFor = async (pattern: RegExp) => {
      await until(() => ended() || pattern.test(text.output), { what: `${pattern} from ${program}` }).catch(() => {});
      if (!pattern.test(text.output)) throw new Error(`${program} did not print ${pattern}:\n${text.output}`);
    };
    const command: Command = Object.assign(result, {
      pid: child.pid!,
      output: () => text.output,
      ended,
      waitFor,
      kill,
    });
    this.running.add(command);
    return command;
  }

  async dispose(): Promise<void> {
    for (const command of this.running) command.kill();
    fs.closeSync(this.lifelineFd);
    await Promise.allSettled(this.running);
    fs.rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
    this.janitor.kill();
  }
}
