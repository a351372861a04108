import type { Manifest } from "../objects/manifest";
import type { LiveObject } from "../objects/object";
import type { FieldSet } from "../objects/stored";

/** One field, as steps through a FieldSet: `f:NAME` enters a map, and `k:{"name":"web"}` enters a list. */
export type FieldPath = readonly string[];

/**
 * The field managers of the tools with which people edit objects by hand. Any other manager is taken for a controller,
 * since taking a field back from a controller only starts a fight with it.
 */
const EDITORS = /^(kubectl(-.*)?|oc|k9s|curl|Mozilla|node-fetch|headlamp|dashboard|before-first-apply)(\.exe)?$/;

export function isEditor(manager: string): boolean {
  return EDITORS.test(manager);
}

/** What the manager's last apply still owns. Kubernetes takes a field out when anyone else changes or removes it. */
export function appliedFields({ managedFields = [] }: LiveObject, fieldManager: string): FieldSet {
  const entry = managedFields.find(({ manager, operation }) => manager === fieldManager && operation === "Apply");
  return (entry?.fieldsV1 ?? {}) as FieldSet;
}

export function pathsIn(fields: FieldSet): FieldPath[] {
  return Object.entries(fields).flatMap(([step, inner]) => {
    if (step === ".") return [];
    const below = pathsIn(inner);
    return below.length === 0 ? [[step]] : below.map((path) => [step, ...path]);
  });
}

export function hasField(fields: FieldSet, path: FieldPath): boolean {
  return path.reduce<FieldSet | undefined>((inner, step) => inner?.[step], fields) !== undefined;
}

/** Those of the fields that are not among the others. Undefined if there are none. */
export function fieldsBeyond(fields: FieldSet, others: FieldSet | undefined): FieldSet | undefined {
  if (!others) return fields;
  // A node stands for its own field if it is empty or has the step ".". Otherwise it only leads to its children.
  const isOwned = (node: FieldSet): boolean => "." in node || Object.keys(node).length === 0;
  const children = Object.entries(fields).flatMap(([step, inner]) => {
    const rest = step === "." ? undefined : fieldsBeyond(inner, others[step]);
    return rest ? [[step, rest] as const] : [];
  });
  const stays = isOwned(fields) && !isOwned(others);
  if (children.length === 0) return stays ? {} : undefined;
  return { ...(stays && { ".": {} }), ...Object.fromEntries(children) };
}

export function managersOfField({ managedFields = [] }: LiveObject, path: FieldPath): string[] {
  return managedFields
    .filter(({ fieldsV1 = {} }) => hasField(fieldsV1 as FieldSet, path))
    .map(({ manager = "" }) => manager);
}

/** `spec.containers[name="web"].image`: the API server's spelling in a conflict, without its leading dot. */
export function fieldName(path: FieldPath): string {
  const spell = (step: string): string => {
    if (step.startsWith("f:")) return `.${step.slice(2)}`;
    if (!step.startsWith("k:")) return `[${step.startsWith("v:") ? "=" : ""}${step.slice(2)}]`;
    const keys = keysIn(step).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
    return `[${keys.join(",")}]`;
  };
  return path.map(spell).join("").slice(1);
}

/** Whether one of the patterns names the field, or something that holds it. `[*]` stands for any item of a list. */
export function isListed(field: string, patterns: readonly string[]): boolean {
  return patterns.some((pattern) => {
    const parts = pattern.split("[*]").map((part) => part.replace(/\W/g, "\\$&"));
    return new RegExp(`^${parts.join("\\[[^\\]]*\\]")}($|[.[])`).test(field);
  });
}

export function withoutFields(manifest: Manifest, paths: readonly FieldPath[]): Manifest {
  const copy = structuredClone(manifest);
  for (const path of paths) {
    const parent = path.slice(0, -1).reduce<unknown>(childAt, copy);
    const last = path.at(-1) ?? "";
    if (last.startsWith("f:")) Reflect.deleteProperty(Object(parent) as object, last.slice(2));
  }
  return copy;
}

function childAt(value: unknown, step: string): unknown {
  const field = (parent: unknown, name: string): unknown => Reflect.get(Object(parent) as object, name);
  if (step.startsWith("f:")) return field(value, step.slice(2));
  if (!step.startsWith("k:") || !Array.isArray(value)) return undefined;
  // A manifest may leave out a key that the server defaults, such as a port's protocol.
  return value.find((item) => keysIn(step).every(([key, wanted]) => (field(item, key) ?? wanted) === wanted));
}

function keysIn(step: string): [string, unknown][] {
  return Object.entries(JSON.parse(step.slice(2)) as Record<string, unknown>);
}
