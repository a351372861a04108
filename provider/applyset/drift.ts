import type { Reader } from "../cluster/cluster";
import { isTerminating, nameOf } from "../objects/object";
import { recall } from "./inventory";
import { KindTable } from "../objects/kind-table";
import { readObjects } from "./live-objects";
import { hasOwnerLabel } from "./owner";
import { inventoryIn, readParents } from "./parent";
import { nameOfKey, parseRefKey, scopedKey } from "./refs";
import type { SetRecord } from "./set-record";

/** Names what an apply would restore: objects that are missing, going, replaced or unlabelled, and a lost parent. */
export async function findDrift(reader: Reader, record: SetRecord, declared: readonly string[]): Promise<string[]> {
  const [{ current }, discovery] = await Promise.all([readParents(reader, record), reader.discover()]);
  const kinds = new KindTable(discovery);
  const uids = recall(kinds, current ? [inventoryIn(current)] : [], []);
  const keys = declared.map((key) => scopedKey(kinds, key));
  const objects = await readObjects(reader, kinds, keys.map(parseRefKey));
  const drifted = keys.filter((key) => {
    const object = objects.get(key);
    return !object || isTerminating(object) || !hasOwnerLabel(object) || (uids[key] || object.uid) !== object.uid;
  });
  const parent = nameOf({ group: "", kind: "ConfigMap", namespace: record.inventoryNamespace, name: record.parent });
  return [...drifted.map(nameOfKey).sort(), ...(current ? [] : [`${parent} (the inventory)`])];
}

/** The keys that the set's inventories list, or undefined if they are lost. */
export async function stillListed(reader: Reader, record: SetRecord): Promise<string[] | undefined> {
  const { current, former } = await readParents(reader, record);
  return (
    current &&
    [current, ...former].map(inventoryIn).flatMap(({ objects, leaving }) => Object.keys({ ...objects, ...leaving }))
  );
}
