import { distance } from "fastest-levenshtein";
import { distinct } from "./collections";

const MAX_LISTED = 3;

/** `a, b, c and 4 more`, each name once. */
export function listed(names: Iterable<string | undefined>, limit: number = MAX_LISTED): string {
  const all = distinct(names);
  const rest = all.length - limit;
  return all.slice(0, limit).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

/** `node a`, or `nodes a, b`. */
export function named(noun: string, names: Iterable<string | undefined>): string {
  const all = distinct(names);
  return `${noun}${all.length > 1 ? "s" : ""} ${listed(all)}`;
}

export function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** The items whose names a typed name may be a slip for, the nearest first. */
export function nearest<Item>(typed: string, items: readonly Item[], nameOf: (item: Item) => string): Item[] {
  return items
    .map((item) => ({ item, edits: distance(typed, nameOf(item)) }))
    .filter(({ edits }) => edits <= (typed.length < 4 ? 1 : 2))
    .sort((a, b) => a.edits - b.edits)
    .slice(0, MAX_LISTED)
    .map(({ item }) => item);
}

/** `"a", "b" or "c"`. */
export function choices(values: readonly string[]): string {
  return new Intl.ListFormat("en-GB", { type: "disjunction" }).format(values.map((value) => `"${value}"`));
}

/** `a-b-c` gives `a-b-c`, `b-c` and `c`. */
export function endingsOf(name: string): string[] {
  return name.split("-").map((_, index, words) => words.slice(index).join("-"));
}

/** The first lines, and a count of the rest. */
export function capped(lines: readonly string[], limit = 10): string[] {
  return lines.length <= limit + 1 ? [...lines] : [...lines.slice(0, limit), `... and ${lines.length - limit} more`];
}
