// Reads a state one resource at a time. Parsed whole, its Kubernetes objects would take several times its size in memory.
import { StringDecoder } from "node:string_decoder";
import { InputError } from "../objects/input-error";
import { parseJson } from "../objects/unknown-values";
import { assertDepth, type StackResource } from "./export-format";

const MAX_MEBIBYTES = 256;
const BUILT_IN_OBJECT = /^kubernetes:(\w+|[\w.]+\.k8s\.io)\/v/;

/** The state's text, without its indentation and the fields that nothing reads. It stops as soon as it passes a limit. */
export async function readExport(source: AsyncIterable<Buffer>): Promise<string> {
  const trimmer = new Trimmer();
  let decoder: StringDecoder | undefined;
  let bytes = 0;
  for await (const chunk of source) {
    bytes += chunk.length;
    if (bytes > MAX_MEBIBYTES * 2 ** 20)
      throw new InputError([`The stack's state passes the limit of ${MAX_MEBIBYTES} MiB.`]);
    // Windows PowerShell writes UTF-16 when output is redirected.
    decoder ??= new StringDecoder(chunk[0] === 0xff && chunk[1] === 0xfe ? "utf16le" : "utf8");
    trimmer.add(decoder.write(chunk));
  }
  return trimmer.done + trimmer.pending;
}

/** Finds the resources in JSON that arrives in pieces. They are the outermost objects that are items of a list. */
class Trimmer {
  done = "";
  pending = "";
  private readonly brackets: string[] = [];
  /** How many brackets enclose the resource that is being read. */
  private resourceDepth?: number;
  private isInString = false;
  private isEscaped = false;

  add(piece: string): void {
    const { brackets } = this;
    let from = 0;
    const takeUpTo = (end: number): string => {
      const text = this.pending + piece.slice(from, end);
      [this.pending, from] = ["", end];
      return text;
    };
    for (let at = 0; at < piece.length; at++) {
      const character = piece[at];
      if (this.isInString) {
        this.isInString = this.isEscaped || character !== '"';
        this.isEscaped = !this.isEscaped && character === "\\";
      } else if (character === '"') {
        this.isInString = true;
      } else if (character === "{" || character === "[") {
        if (character === "{" && this.resourceDepth === undefined && brackets.at(-1) === "[") {
          this.done += takeUpTo(at).trim();
          this.resourceDepth = brackets.length;
        }
        assertDepth(brackets.push(character));
      } else if (character === "}" || character === "]") {
        brackets.pop();
        if (brackets.length !== this.resourceDepth) continue;
        this.done += trimmed(takeUpTo(at + 1));
        this.resourceDepth = undefined;
      }
    }
    this.pending += piece.slice(from);
  }
}

/** Text that is no JSON is left for the parser to refuse. */
function trimmed(text: string): string {
  const resource = parseJson(text) as Partial<StackResource> | undefined;
  if (resource === undefined) return text;
  const type = String(resource.type);
  if (!resource.custom || !type.startsWith("kubernetes:")) return JSON.stringify(resource);
  const { metadata, status } = resource.outputs ?? {};
  const identity = { ...(metadata as object), managedFields: undefined, annotations: undefined };
  // A Release's outputs list its objects, and a custom resource may be a guard's cluster.
  const outputs = BUILT_IN_OBJECT.test(type) ? { metadata: identity, status } : resource.outputs;
  return JSON.stringify({ ...resource, inputs: undefined, outputs });
}
