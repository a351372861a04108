import type { Reader } from "../cluster/cluster";
import type { Target } from "../contract/request";
import { KindTable } from "../objects/kind-table";
import type { Manifest } from "../objects/manifest";
import { refKey, type LiveObject } from "../objects/object";
import type { Inventory, SetRecord } from "../objects/stored";
import { deletionTarget, type DeletionRules, type Leaving } from "./deletion-target";
import { recall, recallClaims } from "./inventory";
import { PART_OF } from "../objects/own-marks";
import { ApplySetParent, inventoryIn, readParents } from "./parent";
import { oneAtATime, removeObjects, type PruneOptions } from "./pruner";
import { declaredRef, parseRefKey, scopedKey } from "./refs";
import type { Session } from "./session";
import { ownerOf } from "./set-record";

/** Removes the set's objects and then, once nothing is left, its parent. `declared` holds their keys. The manifests of the `hooks` each have a namespace. */
export function deleteSet(
  session: Session,
  record: SetRecord,
  declared: readonly string[],
  options: PruneOptions,
  hooks: readonly Manifest[] = [],
): Promise<void> {
  const work = async (): Promise<void> => {
    const { cluster, log } = session;
    const [parent, discovery] = await Promise.all([ApplySetParent.open(cluster, record), cluster.reader.discover()]);
    const leaving = allOf(record, new KindTable(discovery), parent.inventories, declared, hooks);
    const { entries, claims } = leaving;
    const claimsBefore = JSON.stringify(claims);

    // The claim templates are saved for a rerun, which may find the StatefulSets gone. A failure to save is only a
    // warning, because the inventory's namespace may have been deleted already.
    const beforeDeleting = async (): Promise<void> => {
      if (JSON.stringify(claims) === claimsBefore && hooks.length === 0) return;
      await parent.save({ objects: {}, leaving: entries, claims }).catch(({ message }: Error) => log.warn(message));
    };
    await removeObjects(session, { ...leaving, parent, beforeDeleting }, options);
    await parent.delete();
  };
  return options.peers ? oneAtATime(work) : work();
}

/** What `deleteSet` would ask of the engine in a whole destroy, and the parents that it would then delete. */
export async function planSetDeletion(
  reader: Reader,
  record: SetRecord,
  declared: readonly string[],
  rules: DeletionRules,
  hooks: readonly Manifest[],
): Promise<{ target: Target; parents: LiveObject[] }> {
  const { leaving, parents } = await readAll(reader, record, declared, hooks);
  const refs = Object.keys(leaving.entries).map(parseRefKey);
  return { target: (await deletionTarget(reader, leaving, refs, rules)) ?? { objects: [] }, parents };
}

/** What an update that declares `after` in place of `before` would prune. Both hold keys. */
export async function readDropped(
  reader: Reader,
  record: SetRecord,
  before: readonly string[],
  after: readonly string[],
): Promise<Leaving> {
  const { leaving } = await readAll(reader, record, before, []);
  const staying = new Set(after.map((key) => scopedKey(leaving.kinds, key)));
  const dropped = <Value>(byKey: Record<string, Value>): Record<string, Value> =>
    Object.fromEntries(Object.entries(byKey).filter(([key]) => key in leaving.entries && !staying.has(key)));
  return { ...leaving, entries: dropped(leaving.entries), claims: dropped(leaving.claims) };
}

async function readAll(
  reader: Reader,
  record: SetRecord,
  declared: readonly string[],
  hooks: readonly Manifest[],
): Promise<{ leaving: Leaving; parents: LiveObject[] }> {
  const [{ current, former }, discovery] = await Promise.all([readParents(reader, record), reader.discover()]);
  const parents = [...(current ? [current] : []), ...former];
  return { leaving: allOf(record, new KindTable(discovery), parents.map(inventoryIn), declared, hooks), parents };
}

function allOf(
  record: SetRecord,
  kinds: KindTable,
  inventories: readonly Inventory[],
  declared: readonly string[],
  hooks: readonly Manifest[],
): Leaving {
  const entries = recall(kinds, inventories, [...declared, ...record.dropped]);
  // A hook is created anew, so only the set's label says that an object under its name is the set's own.
  for (const hook of hooks) entries[refKey(kinds.scoped(declaredRef(hook)))] = "";
  const labelled = hooks.map(({ metadata, ...hook }) => ({
    ...hook,
    metadata: { ...metadata, labels: { ...metadata.labels, [PART_OF]: ownerOf(record).id } },
  }));
  return { record, kinds, entries, claims: recallClaims(inventories), hooks: labelled };
}
