import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { InputError } from "../objects/input-error";
import type { Manifest } from "../objects/manifest";
import { Collection } from "./collection";
import { parseDocuments } from "./documents";
import { findFiles, readFile } from "./files";
import { MAX_BYTES, SizeBudget } from "./limits";
import { countLineBreaks, Problem, Problems } from "./problems";

export interface ManifestSources {
  /** YAML or JSON text. */
  yaml?: string | readonly string[];
  /** Files, folders and globs. */
  files?: string | readonly string[];
  /** Never changed: the result holds copies. */
  objects?: readonly unknown[];
  /** A key in `objects` may be a secret, so no error names one. */
  containsSecret?: boolean;
  /** Bytes from standard input. */
  stdin?: Uint8Array;
  /** Ends the error for sources that hold no object. */
  emptyHint?: string;
  /** For the duplicate check only: namespaces are not filled in. */
  defaultNamespace?: string;
  /**
   * Relative paths start here.
   * @default process.cwd()
   */
  cwd?: string;
}

/** Reads `yaml`, `files`, `stdin` and `objects`, in that order. Throws an InputError that lists the problems. */
export function readManifests(sources: ManifestSources): Manifest[] {
  const problems = new Problems();
  const budget = new SizeBudget();
  const collection = new Collection(problems, sources.defaultNamespace);

  const addText = (name: string, load: () => string | Uint8Array): void =>
    problems.collect(() => {
      const content = load();
      budget.spend(Buffer.byteLength(content), name);
      const text = typeof content === "string" ? content : decodeText(content, name);
      for (const document of parseDocuments(text, name, budget)) collection.add(document);
    });

  for (const [name, text] of namedStrings("yaml", sources.yaml, problems)) addText(name, () => text);
  for (const file of findFiles(namedStrings("files", sources.files, problems), sources.cwd ?? ".", problems)) {
    addText(file.name, () => readFile(file, budget.remainingBytes));
  }
  const { stdin, objects } = sources;
  if (stdin) addText("standard input", () => stdin);
  if (Array.isArray(objects)) {
    for (const [index, value] of (objects as unknown[]).entries()) {
      const place = `objects[${index}]`;
      collection.add({
        value,
        locate: (_, key) =>
          key === undefined || sources.containsSecret ? place : `${place}, key ${JSON.stringify(key)}`,
      });
    }
  } else if (objects != null) {
    problems.add("objects: must be an array.");
  }

  const manifests = collection.finish();
  problems.throwIfAny();
  if (manifests.length === 0) refuseUnlessMeantEmpty(sources);
  return manifests;
}

/** Reads a stream for `stdin`. It stops just past the size limit, which `readManifests` then reports. */
export async function readUpToLimit(stream: AsyncIterable<Uint8Array>): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let total = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    total += chunk.length;
    if (total > MAX_BYTES) break;
  }
  return Buffer.concat(chunks);
}

/** Invalid bytes are refused, because replacing them would silently change a password. */
export function decodeText(bytes: Uint8Array, name: string): string {
  // YAML allows UTF-16 without a byte order mark. The first character is then ASCII, so one of its bytes is zero.
  const encoding = getBOMEncoding(bytes) ?? ["utf-16be", "utf-16le"][bytes.indexOf(0)] ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    const [valid = ""] = new TextDecoder(encoding).decode(bytes).split("\uFFFD", 1);
    const place = `${name} line ${1 + countLineBreaks(valid)}`;
    throw new Problem(place, `is not valid ${encoding.toUpperCase()}. Save it as UTF-8.`);
  }
}

/** An empty result prunes everything, so a generator that printed nothing must not pass for one. */
function refuseUnlessMeantEmpty({ yaml, files, stdin, objects, emptyHint }: ManifestSources): void {
  const given = Object.entries({ yaml, files, "standard input": stdin }).filter(([, source]) => source != null);
  if (given.length === 0 && objects) return;
  const fault =
    given.length > 0
      ? `No Kubernetes object was found in ${given.map(([name]) => name).join(" or ")}.`
      : "None of yaml, files and objects was given.";
  throw new InputError([emptyHint === undefined ? fault : `${fault} ${emptyHint}`]);
}

function namedStrings(property: string, input: unknown, problems: Problems): [name: string, text: string][] {
  if (input == null) return [];
  const entries: [string, unknown][] = Array.isArray(input)
    ? Array.from(input, (value, index) => [`${property}[${index}]`, value])
    : [[property, input]];
  return entries.filter((entry): entry is [string, string] => {
    if (typeof entry[1] !== "string") problems.add(`${entry[0]}: must be a string.`);
    return typeof entry[1] === "string";
  });
}
