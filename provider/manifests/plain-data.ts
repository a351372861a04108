import { MAX_DEPTH, TOO_DEEP } from "./limits";
import { Problem } from "./problems";

export type Mapping = Record<string, unknown>;

/** Names the place of a mapping, or of one of its keys, for an error. */
export type Locate = (mapping?: unknown, key?: string) => string;

export function isMapping(value: unknown): value is Mapping {
  return Object.prototype.toString.call(value) === "[object Object]";
}

/** Sets a key as data, even `__proto__`. */
export function setKey(mapping: Mapping, key: string, value: unknown): void {
  if (key !== "__proto__") mapping[key] = value;
  else Object.defineProperty(mapping, key, { value, enumerable: true, writable: true, configurable: true });
}

/** A deep copy that shares nothing, even where aliases did, and that JSON can carry unchanged. */
export function copyPlainData(root: Mapping, locate: Locate): Mapping {
  function copy(value: unknown, parent: Mapping, key: string | undefined, depth: number): unknown {
    if (value === null || typeof value === "string" || typeof value === "boolean") return value;
    if (Number.isFinite(value)) return value;
    if (depth > MAX_DEPTH) throw new Problem(locate(root), TOO_DEEP);
    if (Array.isArray(value)) return [...(value as unknown[])].map((item) => copy(item, parent, key, depth + 1));
    if (isMapping(value)) {
      const result: Mapping = {};
      for (const name of Object.keys(value)) {
        const field = value[name];
        // The parser's spelling of a mapping used as a key, which is what `{{ name }}` is.
        if (name === "[object Object]") throw new Problem(locate(parent, key), "holds an unrendered {{ template }}.");
        if (field !== undefined) setKey(result, name, copy(field, value, name, depth + 1));
      }
      return result;
    }
    // The server keeps a schema's bounds as floats, so rounding them loses nothing.
    const isBound = root.kind === "CustomResourceDefinition" && (key === "minimum" || key === "maximum");
    if (typeof value === "bigint" && isBound) return Number(value);
    throw new Problem(locate(parent, key), whyNotPlain(value));
  }
  return copy(root, root, undefined, 0) as Mapping;
}

function whyNotPlain(value: unknown): string {
  if (typeof value === "bigint")
    return "holds an integer too large to send exactly (past 2^53). Quote it if it is text.";
  if (typeof value === "number") return "holds infinity or NaN, which Kubernetes cannot store. Quote it if it is text.";
  return "holds something other than a string, number, boolean, null, array or plain object.";
}
