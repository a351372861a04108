import { load, YAMLException } from "js-yaml";
import { existsSync, readFileSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { InputError } from "../objects/input-error";
import { codeOf, isRecord } from "./unknown-values";

/** A named cluster, user or context, with the folder that its relative paths start from. */
export interface Entry {
  name: string;
  fields: Record<string, unknown>;
  folder: string;
}

/** One or more kubeconfigs, merged as kubectl merges them: the first to set a name wins. */
export interface Kubeconfig {
  currentContext?: string;
  cluster: Map<string, Entry>;
  user: Map<string, Entry>;
  context: Map<string, Entry>;
}

/** Reads kubeconfig text, a path, or a list of paths of which at least one exists. */
export function readKubeconfig(source: string, home: string): Kubeconfig {
  const merged: Kubeconfig = { cluster: new Map(), user: new Map(), context: new Map() };
  if (isText(source)) merge(merged, source, "The kubeconfig", process.cwd());
  else for (const path of filesOf(source, home)) merge(merged, readText(path), `Kubeconfig ${path}`, dirname(path));
  return merged;
}

function isText(source: string): boolean {
  return /^\s*\{|:\s|[\r\n]./.test(source) && !existsSync(source);
}

function filesOf(source: string, home: string): string[] {
  const expand = (path: string): string => resolve(/^~($|[/\\])/.test(path) ? join(home, path.slice(1)) : path);
  if (existsSync(expand(source))) return [expand(source)];
  const paths = source.trim().split(delimiter).filter(Boolean);
  const found = paths.map(expand).filter((path) => existsSync(path));
  if (found.length > 0) return found;
  // A token or a base64-encoded kubeconfig in the wrong place also arrives here.
  const isShowable = paths.every((path) => path.length < 250 && (path.length < 20 || /[/\\]|\.ya?ml$/.test(path)));
  throw new InputError([
    isShowable
      ? `There is no kubeconfig at ${paths.join(" or ")}.`
      : "The kubeconfig is neither YAML, JSON nor the path of a file. If it is base64, decode it first.",
  ]);
}

function readText(path: string): string {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    throw new InputError([`Kubeconfig ${path} cannot be read (${codeOf(error)}).`]);
  }
  // PowerShell's `>` writes UTF-16.
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)];
  return new TextDecoder(encoding).decode(bytes);
}

function merge(into: Kubeconfig, text: string, title: string, folder: string): void {
  const document = parse(text, title);
  const current = nameFrom(document["current-context"]);
  if (current) into.currentContext ??= current;
  for (const section of ["cluster", "user", "context"] as const) {
    const items = document[`${section}s`] ?? [];
    if (!Array.isArray(items)) throw new InputError([`${title}: "${section}s" must be a list.`]);
    const seen = new Set<string>();
    for (const item of items.filter(isRecord)) {
      const name = nameFrom(item.name) ?? "";
      if (seen.has(name)) throw new InputError([`${title} has two ${section}s named "${name}".`]);
      seen.add(name);
      const fields = isRecord(item[section]) ? item[section] : {};
      if (!into[section].has(name)) into[section].set(name, { name, fields, folder });
    }
  }
}

function parse(text: string, title: string): Record<string, unknown> {
  let document: unknown;
  try {
    document = load(text, { json: true }) ?? {};
  } catch (error) {
    // The parser's message quotes the text around the fault, so it is neither shown nor kept as a cause.
    const line = error instanceof YAMLException && error.mark ? ` at line ${error.mark.line + 1}` : "";
    throw new InputError([`${title} is not valid YAML or JSON${line}.`]);
  }
  if (!isRecord(document)) throw new InputError([`${title} is not a mapping with clusters, users and contexts.`]);
  return document;
}

/** YAML reads a name such as 2024 as a number. */
export function nameFrom(value: unknown): string | undefined {
  return typeof value === "number" || (typeof value === "string" && value !== "") ? String(value) : undefined;
}
