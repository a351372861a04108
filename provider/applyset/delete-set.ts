import { recall, recallClaims } from "./inventory";
import { KindTable } from "../objects/kind-table";
import { ApplySetParent } from "./parent";
import { oneAtATime, removeObjects, type PruneOptions } from "./pruner";
import type { Session } from "./session";
import type { SetRecord } from "./set-record";

/** Removes the set's objects and then, once nothing is left, its parent. `declared` holds their keys. */
export function deleteSet(
  session: Session,
  record: SetRecord,
  declared: readonly string[],
  options: PruneOptions,
): Promise<void> {
  const work = async (): Promise<void> => {
    const { cluster, log } = session;
    const [parent, discovery] = await Promise.all([ApplySetParent.open(cluster, record), cluster.reader.discover()]);
    const kinds = new KindTable(discovery);
    const entries = recall(kinds, parent.inventories, [...declared, ...record.dropped]);
    const claims = recallClaims(parent.inventories);
    const claimsBefore = JSON.stringify(claims);

    // A rerun can no longer ask the StatefulSets whose claims these are. The parent's namespace may be gone, though.
    const beforeDeleting = async (): Promise<void> => {
      if (JSON.stringify(claims) === claimsBefore) return;
      await parent.save({ objects: {}, leaving: entries, claims }).catch(({ message }: Error) => log.warn(message));
    };
    await removeObjects(session, { record, parent, kinds, entries, claims, beforeDeleting }, options);
    await parent.delete();
  };
  return options.peers ? oneAtATime(work) : work();
}
