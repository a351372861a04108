import { isDeepStrictEqual } from "node:util";
import { isRecord } from "../objects/unknown-values";
import type { Manifest } from "../objects/manifest";
import { refKey, type ObjectRef } from "../objects/object";
import { listed } from "../objects/text";
import { declaredRef, nameOfKey } from "./refs";
import { Hidden, hiddenIn, withSecretsHidden, type SecretFields } from "./secrets";

const MAX_NAMED = 50;
const MAX_LINES_PER_OBJECT = 40;
const MAX_VALUE = 200;

/** A set's manifests at one time. Without `secretFields`, any field may be a secret. */
export interface Declaration {
  manifests: readonly Manifest[];
  secretFields?: SecretFields;
}

export interface Changes {
  added: Map<string, Manifest>;
  changed: Map<string, { before: Manifest; after: Manifest }>;
  removed: Map<string, Manifest>;
}

export function changesBetween(before: readonly Manifest[], after: readonly Manifest[], namespace?: string): Changes {
  // Spelling out the default namespace makes no new object.
  const keyOf = (ref: ObjectRef): string =>
    refKey(ref.namespace === namespace ? { ...ref, namespace: undefined } : ref);
  const removed = new Map(before.map((manifest) => [keyOf(declaredRef(manifest)), manifest]));
  const changes: Changes = { added: new Map(), changed: new Map(), removed };
  for (const manifest of after) {
    const key = keyOf(declaredRef(manifest));
    const earlier = removed.get(key);
    removed.delete(key);
    if (!earlier) changes.added.set(key, manifest);
    else if (!isDeepStrictEqual(earlier, manifest)) changes.changed.set(key, { before: earlier, after: manifest });
  }
  return changes;
}

/** Names the objects that an update adds, changes and removes, and then each changed field. Empty if there are none. */
export function describeChanges(olds: Declaration, news: Declaration, namespace?: string): string {
  const { added, changed, removed } = changesBetween(olds.manifests, news.manifests, namespace);
  const details = [...changed].flatMap(([key, { before, after }]) => {
    const from = olds.secretFields ? withSecretsHidden(before, olds.secretFields) : new Hidden(before);
    const lines = changedFields("", from, withSecretsHidden(after, news.secretFields ?? {}));
    const more = lines.length - MAX_LINES_PER_OBJECT;
    const shown = [...lines.slice(0, MAX_LINES_PER_OBJECT), ...(more > 0 ? [`and ${more} more lines`] : [])];
    return [`~ ${nameOfKey(key)}`, ...shown.map((text) => `    ${text}`)];
  });
  const summary = [
    line("added", [...added.keys()], MAX_NAMED),
    line("changed", [...changed.keys()], MAX_NAMED),
    line("removed", [...removed.keys()]),
  ];
  return [...summary.filter(Boolean), ...details].join("\n");
}

/** Names the applied objects that a new default namespace removes from the old one, though no manifest changes. */
export function describeMove(
  applied: readonly ObjectRef[],
  manifests: readonly Manifest[],
  { from, to }: { from: string; to: string | undefined },
): string {
  const followers = manifests.filter(({ metadata }) => !metadata.namespace);
  const keys = new Set(followers.map((manifest) => refKey(declaredRef(manifest, from))));
  const moved = applied.map(refKey).filter((key) => keys.has(key));
  return line(`removed, and added again in ${to === undefined ? "another namespace" : `namespace ${to}`}`, moved);
}

/** Removals are given no limit, because a reviewer must not miss one. */
function line(verb: string, keys: readonly string[], most = Infinity): string {
  if (keys.length === 0) return "";
  return `${keys.length} ${verb}: ${listed(keys.map(nameOfKey).sort(), most)}`;
}

function changedFields(path: string, from: unknown, to: unknown): string[] {
  if (isDeepStrictEqual(revealed(from), revealed(to))) return [];
  if (from instanceof Hidden || to instanceof Hidden) {
    const change = from === undefined ? "added" : to === undefined ? "removed" : "changed";
    return [`${path && `${path}: `}[secret] ${change}`];
  }
  const children = pairedEntries(from, to);
  if (children) {
    const [olds, news] = children;
    const steps = [...new Set([...news.keys(), ...olds.keys()])];
    const lines = steps.flatMap((step) =>
      changedFields((path + step).replace(/^\./, ""), olds.get(step), news.get(step)),
    );
    const order = (a: Map<string, unknown>, b: Map<string, unknown>): string[] =>
      [...a.keys()].filter((step) => b.has(step));
    const isReordered = Array.isArray(to) && !isDeepStrictEqual(order(olds, news), order(news, olds));
    return isReordered ? [`${path}: reordered`, ...lines] : lines;
  }
  if (to === undefined) return [`${path}: removed ${shown(from)}`];
  if (from === undefined) return [`${path}: added ${shown(to)}`];
  // A secret may have moved within a value that changed its type.
  if (hiddenIn([from, to]).length > 0) return [`${path}: [secret] changed`];
  if (typeof from === "string" && typeof to === "string") return changedText(path, from, to);
  return [`${path}: ${shown(from)} => ${shown(to)}`];
}

/** The entries of two maps or of two lists. Items are paired by name where all have one, as containers do. */
function pairedEntries(from: unknown, to: unknown): [Map<string, unknown>, Map<string, unknown>] | undefined {
  const both = <T>(a: T, b: T, entries: (value: T) => [string, unknown][]): ReturnType<typeof pairedEntries> => [
    new Map(entries(a)),
    new Map(entries(b)),
  ];
  if (isRecord(from) && isRecord(to)) {
    const step = (key: string): string => (/^[\w-]+$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`);
    return both(from, to, (map) => Object.entries(map).map(([key, value]) => [step(key), value]));
  }
  if (!Array.isArray(from) || !Array.isArray(to)) return undefined;
  const nameOf = (item: unknown): unknown => (isRecord(item) && typeof item.name === "string" ? item.name : undefined);
  const isNamed = [from, to].every((list) => new Set([undefined, ...list.map(nameOf)]).size > list.length);
  return both<unknown[]>(from, to, (list) =>
    list.map((item, index) => [isNamed ? `[name=${JSON.stringify(nameOf(item))}]` : `[${index}]`, item]),
  );
}

function changedText(path: string, from: string, to: string): string[] {
  const [olds, news] = [from.split("\n"), to.split("\n")];
  if (olds.length === 1 && news.length === 1) {
    // Show the part of a long value in which it differs.
    const start = Math.max(from.length, to.length) > MAX_VALUE ? from.split("").findIndex((c, i) => c !== to[i]) : 0;
    const skipped = Math.max(0, (start < 0 ? from.length : start) - MAX_VALUE / 4);
    const part = (text: string): string => shown(skipped > 0 ? `…${text.slice(skipped)}` : text);
    return [`${path}: ${part(from)} => ${part(to)}`];
  }
  const only = (sign: string, lines: string[], others: string[]): string[] => {
    const left = new Map<string, number>();
    for (const text of others) left.set(text, (left.get(text) ?? 0) + 1);
    const unmatched = lines.filter((text) => left.set(text, (left.get(text) ?? 0) - 1).get(text)! < 0);
    return unmatched.map((text) => `  ${sign} ${shortened(text)}`);
  };
  const lines = [...only("-", olds, news), ...only("+", news, olds)];
  return lines.length > 0 ? [`${path}:`, ...lines] : [`${path}: lines reordered`];
}

function revealed(value: unknown): unknown {
  const text = JSON.stringify(value, (_, inner: unknown) => (inner instanceof Hidden ? inner.value : inner));
  return value === undefined ? undefined : JSON.parse(text);
}

function shown(value: unknown): string {
  return shortened(JSON.stringify(value, (_, inner: unknown) => (inner instanceof Hidden ? "[secret]" : inner)));
}

function shortened(text: string): string {
  return text.length > MAX_VALUE ? `${text.slice(0, MAX_VALUE)}…` : text;
}
