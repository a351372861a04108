import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import type { CommandLine } from "../stack/operation";

export interface ProcessEntry extends CommandLine {
  pid: number;
  parent: number;
  program: string;
}

/** Undefined if the process has ended or cannot be seen. */
export function readProcess(pid: number): ProcessEntry | undefined {
  try {
    if (process.platform === "linux") return fromProc(pid);
    return process.platform === "win32" ? fromWindows(pid) : fromPs(pid);
  } catch {
    return undefined;
  }
}

/** Cheap enough to ask before every write. Except on Linux, a process that has ended and not been reaped counts as running. */
export function isAlive(pid: number): boolean {
  try {
    if (process.platform === "linux") return !/^[ZX]/.test(statusOf(pid).state);
    return process.kill(pid, 0);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    return code !== "ENOENT" && code !== "ESRCH";
  }
}

/** Asks `ps`, which is too slow to do before every write. */
export function isZombie(pid: number): boolean {
  try {
    return run("ps", ["-o", "stat=", "-p", String(pid)]).startsWith("Z");
  } catch {
    return false;
  }
}

/**
 * The executable and the working folder of a process, since the name in its command line may be relative to a folder
 * that it has left. Windows does not show the folder.
 */
export function locationOf({ pid, program }: ProcessEntry): { executable: string; folder?: string } {
  if (process.platform === "linux") return { executable: `/proc/${pid}/exe`, folder: `/proc/${pid}/cwd` };
  if (process.platform === "win32") return { executable: powerShell(`(Get-Process -Id ${pid}).Path`) };
  // `lsof` lists the folder, then the executable, then the libraries.
  const paths = run("lsof", ["-a", "-p", String(pid), "-d", "cwd,txt", "-Fn"]).match(/(?<=^n).*/gm);
  return { executable: paths?.[1] ?? program, folder: paths?.[0] };
}

function powerShell(command: string): string {
  return run("powershell.exe", ["-NoProfile", "-NonInteractive", "-Command", command]);
}

function statusOf(pid: number): { state: string; parent: number } {
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  const [state = "", parent] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return { state, parent: Number(parent) };
}

function fromProc(pid: number): ProcessEntry | undefined {
  const [program, ...args] = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0").slice(0, -1);
  return program === undefined ? undefined : { pid, parent: statusOf(pid).parent, program, args, joined: false };
}

function run(program: string, args: string[]): string {
  return execFileSync(program, args, { encoding: "utf8", timeout: 20_000, stdio: "pipe", windowsHide: true }).trim();
}

/** For systems without `/proc`. */
export function fromPs(pid: number): ProcessEntry {
  const ps = (columns: string[]): string => run("ps", ["-ww", ...columns.flatMap((c) => ["-o", c]), "-p", String(pid)]);
  const [, parent, line = ""] = /^(\d+)\s+(.*)$/s.exec(ps(["ppid=", "args="])) ?? [];
  // macOS gives the program's whole path here, which may hold spaces.
  const path = ps(["comm="]);
  const program = line.startsWith(`${path} `) ? path : (line.split(" ")[0] ?? "");
  const args = line.slice(program.length).split(/\s+/).filter(Boolean);
  return { pid, parent: Number(parent), program, args, joined: true };
}

function fromWindows(pid: number): ProcessEntry | undefined {
  const query = `$p = Get-CimInstance Win32_Process -Filter 'ProcessId=${pid}'; $p.ParentProcessId; $p.CommandLine`;
  const [parent, ...lines] = powerShell(query).split(/\r?\n/);
  const [program, ...args] = splitWindowsLine(lines.join(" "));
  return program === undefined ? undefined : { pid, parent: Number(parent), program, args, joined: true };
}

/** A line with escaped or unpaired quotes gives only its program, so that the operation counts as unknown. */
export function splitWindowsLine(line: string): string[] {
  const parts = (line.match(/(?:"[^"]*"|[^\s"])+/g) ?? []).map((part) => part.replaceAll('"', ""));
  return line.includes('\\"') || line.split('"').length % 2 === 0 ? parts.slice(0, 1) : parts;
}
