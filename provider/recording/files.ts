// Finds the objects in what `--from` names: a recording, a file of kubectl's output, or a folder of a dump.
import { statSync } from "node:fs";
import { join } from "node:path";
import { globSync } from "tinyglobby";
import { isObject, type RawObject } from "../cluster/decode";
import { isRecord } from "../objects/unknown-values";
import { parseDocuments, type Document } from "../manifests/documents";
import { printable, readFile } from "../manifests/files";
import { SizeBudget } from "../manifests/limits";
import { Problem } from "../manifests/problems";
import { decodeText } from "../manifests/read";
import { InputError } from "../objects/input-error";
import { Dump } from "./dump";
import { faultIn, OBJECT, parseRecording, RECORDING_KIND } from "./format";
import type { Recording } from "./recorded-reader";

/** One file may be this many times the size of a set's manifests. */
const SCALE = 4;
const ARCHIVE = /\.(tar|tgz|gz|xz|bz2|zip)$/i;
/** `kubectl cluster-info dump` prints each container's log between the lists. */
const LOG_START = /^==== START logs for /m;
const LOG = /^==== START logs for (.*) ====\r?\n[^]*?==== END logs for \1 ====/gm;

/** Throws an InputError that names the file and the cause, if it is cut short or is no dump. */
export function openRecording(path: string): { recording: Recording; isDump: boolean } {
  const name = printable(path);
  if (ARCHIVE.test(path)) throw new InputError([`${name} is an archive. Unpack it, and name the folder.`]);
  const isFolder = statSync(path, { throwIfNoEntry: false })?.isDirectory();
  const files = isFolder ? globSync("**/*.{json,yaml,yml}", { cwd: path, followSymbolicLinks: false }).sort() : [""];
  const dump = new Dump();
  try {
    for (const file of files) {
      for (const document of documentsIn(file === "" ? path : join(path, file), file !== "")) {
        const { value } = document;
        if (!isFolder && isRecord(value) && value.kind === RECORDING_KIND && !isObject(value))
          return { recording: parseRecording(value, name), isDump: false };
        addTo(dump, document, file);
      }
    }
  } catch (error) {
    throw error instanceof Problem ? new InputError([error.message], { cause: error }) : error;
  }
  if (dump.isEmpty) {
    const forms =
      "a recording, the output of kubectl get -o yaml or of cluster-info dump, a support bundle or a must-gather";
    throw new InputError([`${name} holds no object that was read from a cluster. --from takes ${forms}.`]);
  }
  return { recording: dump.toRecording(name), isDump: true };
}

/** A folder holds other files too, such as alerts and settings. Those are passed over. */
function documentsIn(path: string, isInFolder: boolean): Iterable<Document> {
  const name = printable(path);
  const budget = new SizeBudget("its objects", SCALE);
  const bytes = Buffer.from(readFile({ name, path }, budget.remainingBytes));
  const start = bytes.toString("latin1", 0, 4096).replaceAll("\0", "");
  if (isInFolder && !/\b(apiVersion|metadata|groupVersion)"?:/.test(start)) return [];
  budget.spend(bytes.length, name);
  // A log need not be valid text.
  const hasLogs = bytes.includes("==== START logs for ");
  const text = (hasLogs ? bytes.toString() : decodeText(bytes, name)).replace(LOG, (log) => log.replace(/[^\n]+/g, ""));
  if (LOG_START.test(text)) throw new Problem(name, "is cut short: it ends inside a container's log.");
  // troubleshoot.sh masks values without quoting them, and YAML takes the mask for an alias.
  return parseDocuments(text.replaceAll("***HIDDEN***", "HIDDEN"), name, budget);
}

function addTo(dump: Dump, { value, locate }: Document, file: string): void {
  const list = isRecord(value) && !isObject(value) && "items" in value ? value : undefined;
  // kubectl prints the fields of a list in alphabetical order, so its kind comes after the items.
  if (list?.apiVersion !== undefined && list.kind === undefined)
    throw new Problem(locate(), "is cut short: its list of items does not end with a kind.");
  const items = list ? (list.items ?? []) : value;
  const all: unknown[] = Array.isArray(items) ? items : [items];
  if (!list && isRecord(value) && "apiVersion" in value && !("spec" in value) && !isObject(value))
    throw new Problem(locate(), "is cut short, or is no object: it has no metadata.name.");
  const objects = all.filter(isObject).map((item): RawObject => {
    const { data, error } = OBJECT.safeParse(withoutNulls(item));
    if (error) throw new Problem(locate(item), `holds a damaged object: ${faultIn(error)}`);
    return data;
  });
  if (list && objects.length < all.length) throw new Problem(locate(), "one of its items has no metadata.name.");
  dump.add({ file, list: list ?? (Array.isArray(value) ? {} : undefined), objects });
}

/** Some tools write `null` where the API server leaves a field out. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.filter((item) => item !== null).map(withoutNulls);
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).filter(([, inner]) => inner !== null);
  return Object.fromEntries(entries.map(([key, inner]) => [key, withoutNulls(inner)]));
}
