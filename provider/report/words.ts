import { groupBy } from "../objects/collections";
import { nameOf, type ObjectRef } from "../objects/object";

/** `1 object`, `2 objects`, `2 Ingresses`, `2 disks or snapshots`. */
export function counted(count: number, noun: string): string {
  return `${count} ${count === 1 ? noun : noun.split(" or ").map(pluralOf).join(" or ")}`;
}

function pluralOf(noun: string): string {
  return /[^s]s$/.test(noun) ? noun : `${noun.replace(/(?<=[^aeiou])y$/, "ie").replace(/(ss|x|ch|sh)$/, "$1e")}s`;
}

/** `Pod shop/db-0 (and 2 more)`. */
export function withOthers(subject: ObjectRef, others: number): string {
  return others > 0 ? `${nameOf(subject)} (and ${others} more)` : nameOf(subject);
}

/** The same reference, for a place where room is short: a VolumeAttachment's name is a hash of 64 digits. */
export function abridged(ref: ObjectRef): ObjectRef {
  return /^csi-[\da-f]{64}$/.test(ref.name) ? { ...ref, name: `${ref.name.slice(0, 16)}...` } : ref;
}

/** Groups in the order of their first members. */
export function groupsOf<T>(items: readonly T[], keyOf: (item: T) => string): [T, ...T[]][] {
  return [...groupBy(items, keyOf).values()] as [T, ...T[]][];
}

/** An entry may have several lines. Blank ones stay empty. */
export function indented(entries: readonly string[]): string[] {
  return entries.map((entry) => entry.replace(/^(?=.)/gm, "  "));
}

/** Joins the blocks that have lines, with a blank line between them. */
export function paragraphs(blocks: readonly (readonly string[])[]): string {
  return blocks
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}
