import { type EventType, loadAll, type State, YAMLException } from "js-yaml";
import { yamlFault } from "../objects/yaml-fault";
import { MAX_DEPTH, TOO_DEEP, type SizeBudget } from "./limits";
import { isMapping, type Locate, type Mapping, setKey } from "./plain-data";
import { countLineBreaks, Problem } from "./problems";
import { floatKey, KUBECTL_SCHEMA, MERGE_TAG } from "./scalars";

export interface Document {
  value: unknown;
  locate: Locate;
}

/** The parser's state when it has just read a node. An alias has no `kind`. */
type NodeState = Omit<State, "kind" | "result"> & {
  kind: string | null;
  result: unknown;
  tag: string | null;
  anchor: string | null;
};

interface Key {
  name: string;
  line: number;
  merges: boolean;
}

interface OpenNode {
  line: number;
  keys: Key[];
  /** The size of its children, with aliases expanded. */
  bytes: number;
}

const BYTES_PER_VALUE = 16;
const COLON_AFTER_KEY = /[ \t]*:\s|(?<=["'])[ \t]*:/y;

/** The documents of a YAML or JSON text, without the empty ones. */
export function* parseDocuments(text: string, name: string, budget: SizeBudget): Generator<Document> {
  // The parser joins a long value from one piece for each line or escape, and tells its listener nothing meanwhile.
  for (const breaks = /\r\n?|\n|\\|''/g; breaks.test(text);) budget.count("line breaks and escapes", () => name);
  // Joining files leaves their byte order marks at the starts of lines, and kubectl needs no space in `---# comment`.
  const cleaned = text.replace(/^\uFEFF+/gm, "").replace(/^---#/gm, "--- #");
  for (const piece of splitJsonStream(cleaned, name, budget)) {
    const place = (line: number): string => `${name} line ${piece.firstLine + line}`;
    const listener = new Listener(place, budget);
    // `json` lets a repeated key win, as it does in kubectl.
    const options = { schema: KUBECTL_SCHEMA, json: true, maxDepth: MAX_DEPTH, listener: listener.notice };
    try {
      loadAll(piece.text, null, options);
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      // The exception is not kept as a cause: it carries the whole text.
      throw new Problem(
        place(error.mark.line),
        error.reason.includes("maxDepth") ? TOO_DEEP : yamlFault(error, piece.text),
      );
    }
    yield* listener.documents;
  }
}

/**
 * Follows the parser to note lines, to enforce the limits, and to treat keys and merges as kubectl does. It changes
 * the parser's private state, which is why package.json pins js-yaml's minor version.
 */
class Listener {
  readonly documents: Document[] = [];
  private readonly open: OpenNode[] = [];
  private readonly keysOf = new Map<unknown, Key[]>();
  private readonly anchoredBytes = new Map<unknown, number>();
  /** The parser can report the same mapping or list twice in a row. */
  private lastValue: unknown;

  constructor(
    private readonly place: (line: number) => string,
    private readonly budget: SizeBudget,
  ) {}

  readonly notice = (event: EventType, state: State): void => {
    if (event === "open") this.open.push({ line: state.line, keys: [], bytes: 0 });
    else this.close(this.open.pop()!, state as NodeState);
  };

  private close(node: OpenNode, state: NodeState): void {
    const value = state.result;
    const place = (): string => this.place(node.line);
    const isCollection = typeof value === "object" && value !== null;
    if (!isCollection || value !== this.lastValue) {
      this.budget.count("keys and values", place);
      if (isCollection) this.budget.count("mappings and lists", place);
      if (this.isObject(value)) this.budget.count("objects", place);
    }
    this.lastValue = value;
    const bytes = this.measure(node, state);
    if (node.keys.length > 0 && isMapping(value)) {
      this.keysOf.set(value, node.keys);
      if (node.keys.some((key) => key.merges)) this.merge(value, node.keys);
    }
    const parent = this.open.at(-1);
    if (!parent) return this.addDocument(value, node);
    parent.bytes += bytes;
    COLON_AFTER_KEY.lastIndex = state.position;
    if (state.kind !== null && COLON_AFTER_KEY.test(state.input)) parent.keys.push(this.nameKey(state));
  }

  /** Whether the value is a whole document or a list's item. */
  private isObject(value: unknown): boolean {
    if (!isMapping(value)) return this.open.length === 0 && value !== null && !Array.isArray(value);
    return !("items" in value) && this.open.every(({ keys }) => (keys.at(-1)?.name ?? "items") === "items");
  }

  private measure(node: OpenNode, { result, kind, anchor, line }: NodeState): number {
    const isAlias = kind === null && result !== null && node.bytes === 0;
    let bytes = node.bytes + BYTES_PER_VALUE + (typeof result === "string" ? result.length : 0);
    if (typeof result === "object" && isAlias) {
      if (!this.anchoredBytes.has(result))
        throw new Problem(this.place(node.line), "an alias is inside its own anchor.");
      bytes = this.anchoredBytes.get(result)!;
    }
    if (isAlias) this.budget.spend(bytes, this.place(line));
    else if (anchor !== null) this.anchoredBytes.set(result, bytes);
    return bytes;
  }

  private nameKey(state: NodeState): Key {
    const { result, tag, line } = state;
    if (typeof result === "object")
      throw new Problem(this.place(line), "a key reads as null or a collection. Quote it.");
    const merges = tag === MERGE_TAG;
    // A mapping may merge several times, so each merge key gets a name of its own.
    if (merges) state.result = `\0<<${state.position}`;
    else if (tag === "tag:yaml.org,2002:float") state.result = floatKey(result as number);
    return { name: String(state.result), line, merges };
  }

  /** Unlike the YAML specification, kubectl lets a merge replace the keys that are written above it. */
  private merge(mapping: Mapping, keys: Key[]): void {
    const settled = new Set<string>();
    for (const key of keys.toReversed()) {
      settled.add(key.name);
      if (!key.merges) continue;
      for (const source of [mapping[key.name]].flat()) {
        if (!isMapping(source)) throw new Problem(this.place(key.line), "<< can merge only mappings.");
        for (const [name, value] of Object.entries(source)) {
          if (!settled.has(name)) setKey(mapping, name, value);
          settled.add(name);
        }
      }
      delete mapping[key.name];
    }
  }

  private addDocument(value: unknown, node: OpenNode): void {
    if (value === null) return;
    // Two objects with no separator would read as the second alone, and the first would be pruned.
    const seen = new Set<string>();
    for (const { name, line } of node.keys) {
      if (seen.has(name)) throw new Problem(this.place(line), "a top-level key is repeated. Is a --- line missing?");
      seen.add(name);
    }
    const locate: Locate = (mapping, name) => {
      const keys = this.keysOf.get(mapping);
      return this.place((keys?.findLast((key) => key.name === name) ?? keys?.[0] ?? node).line);
    };
    this.documents.push({ value, locate });
  }
}

interface Piece {
  text: string;
  firstLine: number;
}

const STARTS_AS_JSON = /^\s*(?:\/[/*]|[[{]\s*["{[\]}/])/;
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"?|[[\]{}#']|(?<=^|[\s,[\]{}"])\/[/*]/g;

/**
 * JSON is YAML, except that values may follow each other with no `---`, as jq prints them. This cuts such a stream
 * into its values, and returns any other text whole.
 */
function splitJsonStream(text: string, name: string, budget: SizeBudget): Piece[] {
  const whole = [{ text, firstLine: 1 }];
  if (!STARTS_AS_JSON.test(text)) return whole;
  const pieces: Piece[] = [];
  let [start, end, depth, firstLine] = [0, 0, 0, 1];
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (token === "#" || token === "'" || (depth === 0 && text.slice(end, index).trim() !== "")) return whole;
    if (token.startsWith("/")) {
      // As YAML, the comment would silently become part of the next key.
      throw new Problem(`${name} line ${1 + countLineBreaks(text.slice(0, index))}`, "JSON cannot hold comments.");
    }
    if (token === "{" || token === "[") {
      if (depth++ > 0) continue;
      firstLine += countLineBreaks(text.slice(start, index));
      start = index;
    } else if (depth === 0) {
      return whole;
    } else if ((token === "}" || token === "]") && --depth === 0) {
      end = index + 1;
      budget.count("mappings and lists", () => name);
      pieces.push({ text: text.slice(start, end), firstLine });
    }
  }
  if (depth > 0) return [...pieces, { text: text.slice(start), firstLine }];
  return text.slice(end).trim() === "" ? pieces : whole;
}
