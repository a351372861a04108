import type { Manifest } from "../objects/manifest";
import { isRecord } from "../objects/unknown-values";
import { manifestKey } from "./refs";

/** For each manifest that holds secret outputs, by `manifestKey`, the paths to them. An empty path is the whole of it. */
export type SecretFields = Readonly<Record<string, readonly (readonly string[])[]>>;

/** A shorter value would match all sorts of harmless text. */
const SHORTEST_RECOGNISED = 5;
const FREE_FORM_MAPS = ["data", "binaryData", "stringData", "labels", "annotations"];

/** Stands in a manifest for a value that must not be shown. */
export class Hidden {
  constructor(readonly value: unknown) {}
}

/** A copy of the manifest in which secret outputs, and the values of any Secret within it, are `Hidden`. */
export function withSecretsHidden(manifest: Manifest, secretFields: SecretFields): unknown {
  return hide(manifest, secretFields[manifestKey(manifest)] ?? []);
}

function hide(value: unknown, given: SecretFields[string]): unknown {
  if (given.some(({ length }) => length === 0)) return new Hidden(value);
  // Tools copy a Secret's data into its annotations.
  const own = isRecord(value) && value.kind === "Secret" ? [["data"], ["stringData"], ["metadata", "annotations"]] : [];
  const paths = [...given, ...own.flatMap((path) => pathsToEntries(value, path))];
  const child = (inner: unknown, key: string | number): unknown =>
    hide(
      inner,
      paths.filter(([first]) => first === String(key)).map((path) => path.slice(1)),
    );
  if (Array.isArray(value)) return value.map(child);
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, child(inner, key)]));
}

function pathsToEntries(root: unknown, path: string[]): string[][] {
  const value = path.reduce((parent, key) => (isRecord(parent) ? parent[key] : undefined), root);
  return isRecord(value) ? Object.keys(value).map((key) => [...path, key]) : [path];
}

export function hiddenIn(value: unknown): Hidden[] {
  if (value instanceof Hidden) return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(hiddenIn) : [];
}

export function textsIn(value: unknown): string[] {
  if (typeof value === "string" || typeof value === "number") return [String(value)];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

/** The secret values by which to recognise a status or a message that repeats one. Names are never secret. */
export function secretValuesOf(manifests: readonly Manifest[], secretFields: SecretFields): string[] {
  const names = manifests.map(({ apiVersion, kind, metadata }) => [
    apiVersion,
    kind,
    metadata.namespace,
    metadata.name,
  ]);
  const publicText = names.join("\n");
  const values = manifests.flatMap((manifest) => [
    ...textsIn(hiddenIn(withSecretsHidden(manifest, secretFields))),
    ...(manifest.kind === "Secret" ? textsIn(manifest.data).map((text) => Buffer.from(text, "base64").toString()) : []),
  ]);
  return [...new Set(values)]
    .filter((text) => text.length >= SHORTEST_RECOGNISED && !publicText.includes(text))
    .sort((a, b) => b.length - a.length);
}

/** The keys inside a manifest's secret outputs that may be secrets themselves, since they are not the names of fields. */
export function secretKeysIn(hidden: unknown, isSecret = false, parent = ""): string[] {
  if (hidden instanceof Hidden) return secretKeysIn(hidden.value, true, parent);
  if (typeof hidden !== "object" || hidden === null) return [];
  const isFieldName = (key: string): boolean => !FREE_FORM_MAPS.includes(parent) && /^[a-z][a-zA-Z]*$/.test(key);
  return Object.entries(hidden).flatMap(([key, inner]) => [
    ...(isSecret && !Array.isArray(hidden) && !isFieldName(key) ? [key] : []),
    ...secretKeysIn(inner, isSecret, key),
  ]);
}

export function redacted(text: string, secrets: readonly string[]): string {
  return secrets.reduce((rest, secret) => rest.replaceAll(secret, "[secret]"), text);
}

/**
 * Moves a Secret's `stringData` into `data`. The server records no owner for what it converts itself, so a key dropped
 * from `stringData` would stay in the Secret for ever. What is malformed is left for the server to reject.
 */
export function withEncodedData(manifest: Manifest): Manifest {
  const { stringData, ...rest } = manifest;
  const data = manifest.data ?? {};
  if (manifest.apiVersion !== "v1" || manifest.kind !== "Secret" || !isTexts(stringData) || !isTexts(data)) {
    return manifest;
  }
  const encoded = Object.entries(stringData).map(([key, text]) => [key, Buffer.from(text).toString("base64")] as const);
  return { ...rest, data: { ...data, ...Object.fromEntries(encoded) } };
}

function isTexts(value: unknown): value is Record<string, string> {
  return isRecord(value) && Object.values(value).every((each) => typeof each === "string");
}
