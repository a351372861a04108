import { recall, recallClaims } from "./inventory";
import { KindTable } from "../objects/kind-table";
import type { Manifest } from "../objects/manifest";
import { refKey } from "../objects/object";
import { PART_OF } from "./owner";
import { ApplySetParent } from "./parent";
import { oneAtATime, removeObjects, type PruneOptions } from "./pruner";
import { declaredRef } from "./refs";
import type { Session } from "./session";
import { ownerOf, type SetRecord } from "./set-record";

/** Removes the set's objects and then, once nothing is left, its parent. `declared` holds their keys. The manifests of the pre-delete `hooks` each have a namespace. */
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
    const kinds = new KindTable(discovery);
    const entries = recall(kinds, parent.inventories, [...declared, ...record.dropped]);
    // A hook is created anew, so only the set's label says that an object under its name is the set's own.
    for (const hook of hooks) entries[refKey(kinds.scoped(declaredRef(hook)))] = "";
    const claims = recallClaims(parent.inventories);
    const claimsBefore = JSON.stringify(claims);

    // A rerun can no longer ask the StatefulSets whose claims these are. The parent's namespace may be gone, though.
    const beforeDeleting = async (): Promise<void> => {
      if (JSON.stringify(claims) === claimsBefore && hooks.length === 0) return;
      await parent.save({ objects: {}, leaving: entries, claims }).catch(({ message }: Error) => log.warn(message));
    };
    const labelled = hooks.map(({ metadata, ...hook }) => ({
      ...hook,
      metadata: { ...metadata, labels: { ...metadata.labels, [PART_OF]: ownerOf(record).id } },
    }));
    await removeObjects(session, { record, parent, kinds, entries, claims, beforeDeleting, hooks: labelled }, options);
    await parent.delete();
  };
  return options.peers ? oneAtATime(work) : work();
}
