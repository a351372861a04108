import { existsSync, readdirSync, statSync } from "node:fs";
import { join, resolve, sep } from "node:path";
import { getSystemErrorMap } from "node:util";
import { globSync, isDynamicPattern } from "tinyglobby";
import { readUpTo } from "../objects/read-up-to";
import { Problem, type Problems } from "./problems";

export interface ManifestFile {
  /** As the user would write it, and safe to print. */
  name: string;
  path: string;
}

/** The files that the patterns name, each once: in the patterns' order, and sorted within one. */
export function findFiles(
  patterns: [name: string, pattern: string][],
  cwd: string,
  problems: Problems,
): ManifestFile[] {
  const files = new Map<string, ManifestFile>();
  for (const [name, pattern] of patterns) {
    problems.collect(() => {
      // Neither is echoed: a URL can hold a token, and misplaced YAML a Secret.
      if (/^[a-z][a-z\d+.-]+:\/\//i.test(pattern)) throw new Problem(name, "is a URL. Download it and name the file.");
      if (!/^[^\n\0]+$/.test(pattern)) throw new Problem(name, "is not a path: it is empty or has several lines.");
      for (const match of expand(pattern, cwd)) {
        const file = { name: printable(match), path: resolve(cwd, match) };
        problems.collect(() => {
          const { dev, ino } = onDisk(match, () => statSync(file.path, { bigint: true }));
          // Some network file systems have no inode numbers.
          const identity = ino === 0n ? file.path : `${dev}:${ino}`;
          if (!files.has(identity)) files.set(identity, file);
        });
      }
    });
  }
  return [...files.values()];
}

/** Stops just past `maxBytes`. */
export function readFile(file: ManifestFile, maxBytes: number): Uint8Array {
  return onDisk(file.name, () => readUpTo(file.path, maxBytes));
}

function expand(pattern: string, cwd: string): string[] {
  const glob = pattern.replaceAll(sep, "/");
  const isLiteral = existsSync(resolve(cwd, pattern)) || !isDynamicPattern(glob);
  const matches = isLiteral
    ? [pattern]
    : globSync(glob, { cwd: resolve(cwd), onlyFiles: false, expandDirectories: false }).sort();
  const files = matches.flatMap((match) => (isFolder(match, cwd) ? manifestsIn(match, cwd) : [match]));
  if (files.length > 0) return files;
  throw new Problem(
    printable(pattern),
    isLiteral
      ? "this folder holds no .yaml, .yml or .json file. Subfolders are read only with a glob, such as **/*.yaml."
      : `matches no file, looking from ${printable(resolve(cwd))}.`,
  );
}

function manifestsIn(folder: string, cwd: string): string[] {
  return onDisk(folder, () => readdirSync(resolve(cwd, folder)))
    .filter((entry) => /\.(ya?ml|json)$/i.test(entry))
    .sort()
    .map((entry) => join(folder, entry))
    .filter((path) => !isFolder(path, cwd));
}

function isFolder(path: string, cwd: string): boolean {
  return onDisk(path, () => statSync(resolve(cwd, path))).isDirectory();
}

function onDisk<T>(path: string, access: () => T): T {
  try {
    return access();
  } catch (error) {
    const [, reason] = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0) ?? [];
    if (reason === undefined) throw error;
    throw new Problem(printable(path), `cannot be read: ${reason}.`);
  }
}

export function printable(path: string): string {
  return path.replace(/\p{Cc}/gu, (character) => encodeURIComponent(character));
}
