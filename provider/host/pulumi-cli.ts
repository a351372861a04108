import { win32 } from "node:path";
import { operationOf, type Operation } from "../stack/operation";
import { isAlive, isZombie, readProcess, type ProcessEntry, locationOf } from "./process-table";
import { type PulumiProgram, exportStack } from "../stack/stack-export";
import type { Host } from "../stack/host";
import { EngineLog } from "./engine-log";

/** The Pulumi CLI that started this provider. */
interface PulumiCli {
  /** How to start the same CLI again, so that it sees the same project and backend. */
  program: () => PulumiProgram;
  operation: Operation;
  runId: string;
  /** A provider outlives a killed CLI, and must then write nothing more. */
  alive: () => boolean;
  /** Fires once the CLI is gone. */
  signal: AbortSignal;
}

/** The CLI, a launcher script, and perhaps a version manager's shim for Node. */
const MAX_ANCESTORS = 4;
const POLL_MS = 1000;

let found: PulumiCli | undefined;

export function pulumiCli(): PulumiCli {
  return (found ??= watch(findCli(process.ppid, readProcess)));
}

/** `cancelled` fires at Ctrl-C, of which only a plugin is told. */
export function hostUnderCli(cancelled: AbortSignal = new AbortController().signal): Host {
  let signal: AbortSignal | undefined;
  // Finding the CLI starts a program on macOS and Windows, so it is put off until a call needs the answer.
  const host: Host = {
    logFor: (urn) => new EngineLog(urn),
    get operation() {
      return pulumiCli().operation;
    },
    get runId() {
      return pulumiCli().runId;
    },
    get signal() {
      return (signal ??= AbortSignal.any([cancelled, pulumiCli().signal]));
    },
    mayWrite: () => !cancelled.aborted && pulumiCli().alive(),
    exportStack: async (stack, options) =>
      exportStack(pulumiCli().program(), stack, { ...options, signal: host.signal }),
    env: process.env,
  };
  return host;
}

/** The nearest `pulumi` ancestor. The search ends at any other Pulumi program, since a CLI above that runs another operation. */
export function findCli(start: number, read: (pid: number) => ProcessEntry | undefined): ProcessEntry | undefined {
  for (let depth = 0, pid = start; depth < MAX_ANCESTORS; depth++) {
    const entry = read(pid);
    if (!entry) return undefined;
    const program = win32.basename(entry.program).toLowerCase();
    if (program === "pulumi" || program === "pulumi.exe") return entry;
    if (program.startsWith("pulumi") && !program.startsWith("pulumi-resource-pulumi-nodejs")) return undefined;
    pid = entry.parent;
  }
  return undefined;
}

function watch(cli: ProcessEntry | undefined): PulumiCli {
  // If the CLI goes by another name, it is one of the two nearest ancestors, and both last as long as we are needed.
  const pids = cli ? [cli.pid] : [process.ppid, readProcess(process.ppid)?.parent ?? 0].filter((pid) => pid > 0);
  const gone = new AbortController();
  const alive = (): boolean => {
    if (!gone.signal.aborted && !pids.every(isAlive)) gone.abort();
    return !gone.signal.aborted;
  };
  setInterval(() => {
    if (alive() && process.platform === "darwin" && pids.some(isZombie)) gone.abort();
  }, POLL_MS).unref();
  // In a container the CLI may have the same id at every run, so the port on which its engine listens is added.
  const runId = [pids[0], /:(\d+)$/.exec(process.argv.at(-1) ?? "")?.[1]].join("-");
  return {
    // The CLI has changed to the folder that PULUMI_OPTION_CWD names, and a relative path must not be followed twice.
    program: () =>
      cli
        ? { ...locationOf(cli), env: { ...process.env, PULUMI_OPTION_CWD: undefined } }
        : { executable: "pulumi", env: process.env },
    operation: operationOf(cli, process.env),
    runId,
    alive,
    signal: gone.signal,
  };
}
