import { jsonpath, type JSONPathQuery, type JSONValue } from "json-p3";
import type { Condition } from "../objects/bodies";
import type { Manifest } from "../objects/manifest";
import { kindKey, type LiveObject } from "../objects/object";
import type { FieldSet } from "../objects/stored";
import { parseJson } from "../objects/unknown-values";
import type { Readiness } from "./readiness";

export const WAIT_FOR = "pulumi.com/waitFor";

/** One expression of `pulumi.com/waitFor`. */
export type Expectation =
  | { type: "condition"; text: string; name: string; status: string }
  | { type: "jsonpath"; text: string; query: JSONPathQuery; value?: string };

interface Status {
  observedGeneration?: number;
  conditions?: Condition[];
}

/** Reads the annotation as pulumi-kubernetes does: one expression, or a JSON list of them. A string is a problem. */
export function parseWaitFor({ kind, metadata }: Manifest): (Expectation | string)[] {
  const annotation = metadata.annotations?.[WAIT_FOR];
  if (!annotation) return [];
  const texts = listIn(annotation);
  if (texts.length === 0) return ["must name at least one condition"];
  return texts.map(parseExpression).map((each) => {
    const readsData = kind === "Secret" && typeof each !== "string" && each.type === "jsonpath" && each.value;
    return readsData ? "can wait for a Secret's key, but not for a value, which this package never reads" : each;
  });
}

function listIn(annotation: string): string[] {
  const parsed = parseJson(annotation);
  return Array.isArray(parsed) ? parsed.map(String) : [annotation];
}

function parseExpression(text: string): Expectation | string {
  const [, name, status = "True"] = /^condition=([^=]+)(?:=(.+))?$/.exec(text) ?? [];
  if (name) return { type: "condition", text, name, status };
  const [, path, value] = /^jsonpath=\{\s*(.*?)\s*\}(?:=([^=].*))?$/.exec(text) ?? [];
  if (!path) return "must be condition=TYPE[=STATUS], jsonpath={PATH}[=VALUE] without quotes, or a JSON list of those";
  try {
    return { type: "jsonpath", text, query: jsonpath.compile(path.startsWith("$") ? path : `$${path}`), value };
  } catch {
    return "has a path that is not valid JSONPath (RFC 9535)";
  }
}

/** `object` comes from a verbatim read. */
export function readinessBy(expectations: readonly Expectation[], object: LiveObject): Readiness {
  for (const expectation of expectations) {
    const found = mismatchOf(expectation, object);
    if (found !== undefined) return { state: "waiting", message: `${expectation.text} (${found})` };
  }
  return { state: "ready" };
}

function mismatchOf(expectation: Expectation, object: LiveObject): string | undefined {
  const { status } = (object.body ?? {}) as { status?: Status | null };
  const isStale = (observed: number | undefined): boolean => (observed ?? Infinity) < (object.generation ?? 0);
  const stale = "not seen by its controller yet";
  if (expectation.type === "condition") {
    const same = (a: unknown, b: string): boolean => String(a).toLowerCase() === b.toLowerCase();
    const conditions = Array.isArray(status?.conditions) ? status.conditions : [];
    const found = conditions.find(({ type }) => same(type, expectation.name));
    if (!found) return "no such condition yet";
    if (isStale(found.observedGeneration ?? status?.observedGeneration)) return stale;
    if (same(found.status, expectation.status)) return undefined;
    return [`it is ${found.status}`, found.message || found.reason].filter(Boolean).join(": ");
  }
  if (isStale(status?.observedGeneration)) return stale;
  const [first] = expectation.query.query(documentOf(object)).values();
  if (first === undefined) return "no such field yet";
  if (expectation.value === undefined) return undefined;
  if (typeof first === "object") return "it is not a single value";
  return String(first) === expectation.value ? undefined : `it is ${String(first)}`;
}

/** A Secret's data is never read, but its `managedFields` name the keys that it has. */
function documentOf(object: LiveObject): JSONValue {
  if (kindKey(object) !== "Secret") return object.body as JSONValue;
  const { name, labels, annotations, managedFields = [] } = object;
  const steps = managedFields.flatMap(({ fieldsV1 = {} }) => Object.keys((fieldsV1 as FieldSet)["f:data"] ?? {}));
  const keys = steps.filter((step) => step !== ".").map((step) => [step.slice(2), ""] as const);
  return { metadata: { name, labels, annotations }, ...(keys.length > 0 && { data: Object.fromEntries(keys) }) };
}
