import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import yaml, { FAILSAFE_SCHEMA, loadAll, Type, YAMLException } from "js-yaml";
import { existsSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { InputError } from "../../objects/input-error";
import { readUpTo } from "../../objects/read-up-to";
import { yamlFault } from "../../objects/yaml-fault";
import { codeOf, isRecord } from "../../objects/unknown-values";

/** A named cluster, user or context, with the folder that its relative paths start from. */
export interface Entry {
  name: string;
  fields: Record<string, unknown>;
  folder: string;
  /** The file that holds it, unless the kubeconfig was given as text. */
  file?: string;
}

/** One or more kubeconfigs, merged as kubectl merges them: the first to set a name wins. */
export interface Kubeconfig {
  currentContext?: string;
  cluster: Map<string, Entry>;
  user: Map<string, Entry>;
  context: Map<string, Entry>;
}

const MAX_MEBIBYTES = 16;

/** js-yaml exports its built-in types, but its typings leave them out. */
const { types } = yaml as unknown as { types: Record<BuiltInType, Type> };
type BuiltInType = "null" | "bool" | "merge" | "int" | "float" | "timestamp" | "binary" | "omap" | "pairs" | "set";

/** Dates stay text, as in kubectl. So does a number such as 007, which would otherwise name another namespace. */
const SCHEMA = FAILSAFE_SCHEMA.extend({
  implicit: [
    types.null,
    types.bool,
    types.merge,
    new Type("!number", {
      kind: "scalar",
      resolve: (text: string) => String(Number(text)) === text,
      construct: Number,
    }),
  ],
  explicit: [types.int, types.float, types.timestamp, types.binary, types.omap, types.pairs, types.set],
});

/** Reads kubeconfig text, a path, or a list of paths. At least one path must exist, unless `mayBeMissing`. */
export function readKubeconfig(source: string, home: string, mayBeMissing: boolean): Kubeconfig {
  const merged: Kubeconfig = { cluster: new Map(), user: new Map(), context: new Map() };
  if (isText(source)) merge(merged, source);
  else for (const path of filesOf(source, home, mayBeMissing)) merge(merged, readText(path), path);
  return merged;
}

function isText(source: string): boolean {
  return /^\s*\{|:\s|[\r\n]./.test(source) && !existsSync(source);
}

function filesOf(source: string, home: string, mayBeMissing: boolean): string[] {
  const expand = (path: string): string => resolve(/^~($|[/\\])/.test(path) ? join(home, path.slice(1)) : path);
  if (existsSync(expand(source))) return [expand(source)];
  const paths = source.trim().split(delimiter).filter(Boolean);
  const found = paths.map(expand).filter((path) => existsSync(path));
  if (found.length > 0 || mayBeMissing) return found;
  // A token or a base64-encoded kubeconfig in the wrong place also arrives here.
  const isShowable = paths.every((path) => path.length < 250 && (path.length < 20 || /[/\\]|\.ya?ml$/.test(path)));
  throw new InputError([
    isShowable
      ? `There is no kubeconfig at ${paths.join(" or ")}.`
      : "The kubeconfig is neither YAML, JSON nor the path of a file. If it is base64, decode it first.",
  ]);
}

/** Reads a kubeconfig, or a certificate, key or token that one names. `codeOf` says why it failed. */
export function readLoginFile(path: string): Buffer {
  const bytes = readUpTo(path, MAX_MEBIBYTES * 1024 * 1024);
  if (bytes.length <= MAX_MEBIBYTES * 1024 * 1024) return bytes;
  throw Object.assign(new Error("too large"), { code: `it passes the limit of ${MAX_MEBIBYTES} MiB` });
}

function readText(path: string): string {
  try {
    return legacyHookDecode(readLoginFile(path));
  } catch (error) {
    throw new InputError([`Kubeconfig ${path} cannot be read (${codeOf(error)}).`]);
  }
}

function merge(into: Kubeconfig, text: string, file?: string): void {
  const title = file === undefined ? "The kubeconfig" : `Kubeconfig ${file}`;
  const folder = file === undefined ? process.cwd() : dirname(file);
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
      if (!into[section].has(name)) into[section].set(name, { name, fields, folder, file });
    }
  }
}

function parse(text: string, title: string): Record<string, unknown> {
  let document: unknown;
  try {
    // Like kubectl, read only the first document.
    document = loadAll(text, null, { schema: SCHEMA, json: true })[0] ?? {};
  } catch (error) {
    // The parser's message quotes the text around the fault, so it is neither shown nor kept as a cause.
    if (!(error instanceof YAMLException)) throw new InputError([`${title} is not valid YAML or JSON.`]);
    throw new InputError([`${title} line ${error.mark.line + 1}: ${yamlFault(error, text)}`]);
  }
  if (!isRecord(document)) throw new InputError([`${title} is not a mapping with clusters, users and contexts.`]);
  return document;
}

/** YAML reads a name such as 2024 as a number. */
export function nameFrom(value: unknown): string | undefined {
  return typeof value === "number" || (typeof value === "string" && value !== "") ? String(value) : undefined;
}

/** kubectl also reads `yes` and `on` as true. The schema leaves them as text, because they can be names. */
export function isTrue(value: unknown): boolean {
  return value === true || (typeof value === "string" && /^(y|yes|on)$/i.test(value));
}
