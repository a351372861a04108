import { isDeepStrictEqual } from "node:util";
import type { Manifest } from "../../objects/manifest";
import { refKey } from "../../objects/object";
import { declaredRef, nameOfKey } from "./refs";

const MAX_NAMED = 50;

/** Names the objects that an update adds, changes and removes, and never a value. Empty if there are none. */
export function describeChanges(before: readonly Manifest[], after: readonly Manifest[]): string {
  const byKey = (manifests: readonly Manifest[]): Map<string, Manifest> =>
    new Map(manifests.map((manifest) => [refKey(declaredRef(manifest)), manifest]));
  const [olds, news] = [byKey(before), byKey(after)];
  const groups = {
    added: [...news.keys()].filter((key) => !olds.has(key)),
    changed: [...news.keys()].filter((key) => olds.has(key) && !isDeepStrictEqual(olds.get(key), news.get(key))),
    removed: [...olds.keys()].filter((key) => !news.has(key)),
  };
  return Object.entries(groups)
    .filter(([, keys]) => keys.length > 0)
    .map(([verb, keys]) => {
      // Every removal is named: those are what a reviewer must not miss.
      const named = keys
        .map(nameOfKey)
        .sort()
        .slice(0, verb === "removed" ? undefined : MAX_NAMED);
      const more = keys.length - named.length;
      return `${keys.length} ${verb}: ${named.join(", ")}${more > 0 ? `, and ${more} more` : ""}`;
    })
    .join("\n");
}
