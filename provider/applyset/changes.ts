import { isDeepStrictEqual } from "node:util";
import type { Manifest } from "../objects/manifest";
import { refKey, type ObjectRef } from "../objects/object";
import { declaredRef, nameOfKey } from "./refs";

const MAX_NAMED = 50;

/** Names the objects that an update adds, changes and removes, and never a value. Empty if there are none. */
export function describeChanges(
  before: readonly Manifest[],
  after: readonly Manifest[],
  defaultNamespace?: string,
): string {
  // Spelling out the default namespace makes no new object.
  const keyOf = (ref: ObjectRef): string =>
    refKey(ref.namespace === defaultNamespace ? { ...ref, namespace: undefined } : ref);
  const byKey = (manifests: readonly Manifest[]): Map<string, Manifest> =>
    new Map(manifests.map((manifest) => [keyOf(declaredRef(manifest)), manifest]));
  const [olds, news] = [byKey(before), byKey(after)];
  const added = [...news.keys()].filter((key) => !olds.has(key));
  const changed = [...news.keys()].filter((key) => olds.has(key) && !isDeepStrictEqual(olds.get(key), news.get(key)));
  const removed = [...olds.keys()].filter((key) => !news.has(key));
  return [line("added", added, MAX_NAMED), line("changed", changed, MAX_NAMED), line("removed", removed)]
    .filter(Boolean)
    .join("\n");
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

/** Every removal is named: those are what a reviewer must not miss. */
function line(verb: string, keys: readonly string[], most = Infinity): string {
  if (keys.length === 0) return "";
  const named = keys.map(nameOfKey).sort().slice(0, most);
  const more = keys.length - named.length;
  return `${keys.length} ${verb}: ${named.join(", ")}${more > 0 ? `, and ${more} more` : ""}`;
}
