import { refKey, type ObjectRef } from "./object";

export function append<Key, Value>(groups: Map<Key, Value[]>, key: Key, value: Value): void {
  const group = groups.get(key);
  if (group === undefined) groups.set(key, [value]);
  else group.push(value);
}

/** Items whose key is undefined are left out. */
export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key | undefined): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (key !== undefined) append(groups, key, item);
  }
  return groups;
}

export function distinct<Item>(items: Iterable<Item | undefined>): Item[] {
  return [...new Set(items)].filter((item) => item !== undefined);
}

export function sortedBy<Item>(items: Iterable<Item>, keyOf: (item: Item) => string): Item[] {
  return Array.from(items, (item) => ({ item, key: keyOf(item) }))
    .sort((a, b) => (a.key < b.key ? -1 : a.key > b.key ? 1 : 0))
    .map(({ item }) => item);
}

export function sortedByName<Item extends ObjectRef>(items: Iterable<Item>): Item[] {
  return sortedBy(items, refKey);
}

/** The starts, and everything that `next` leads to from them. Cycles end. */
export function reach<Item>(starts: Iterable<Item>, next: (item: Item) => Iterable<Item>): Set<Item> {
  const seen = new Set(starts);
  for (const item of seen) for (const other of next(item)) seen.add(other);
  return seen;
}

export function cached<Key, Value>(cache: Map<Key, Value>, key: Key, compute: () => Value): Value {
  if (!cache.has(key)) cache.set(key, compute());
  return cache.get(key) as Value;
}

/** The items, under each of their keys. */
export function indexBy<Item>(items: readonly Item[], keysOf: (item: Item) => string[]): Map<string, Item[]> {
  const index = new Map<string, Item[]>();
  for (const item of items) for (const key of distinct(keysOf(item))) append(index, key, item);
  return index;
}
