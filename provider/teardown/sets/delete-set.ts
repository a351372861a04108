import { recall, recallClaims } from "./inventory";
import { KindTable } from "./kind-table";
import { Parent } from "./parent";
import { oneAtATime, removeObjects, type Removal, type RemovalOptions } from "./removal";
import type { Session } from "./session";
import type { SetRecord } from "./set-record";

/** Removes the set's objects and then, if nothing is left, its parent. */
export function deleteSet(session: Session, record: SetRecord, options: RemovalOptions): Promise<Removal> {
  const work = async (): Promise<Removal> => {
    const { cluster } = session;
    const [parent, discovery] = await Promise.all([Parent.open(cluster, record), cluster.reader.discover()]);
    const kinds = new KindTable(discovery);
    const entries = recall(kinds, parent.inventories, [...record.declared, ...record.dropped]);
    const claims = recallClaims(parent.inventories);
    const claimsBefore = JSON.stringify(claims);

    // A rerun can no longer ask the StatefulSets whose claims these are. Its namespace may forbid the write, though.
    const beforeDeleting = async (): Promise<void> => {
      if (JSON.stringify(claims) === claimsBefore) return;
      await parent.save({ objects: {}, leaving: entries, claims }).catch((error: Error) => {
        session.onEvent({ type: "warning", text: error.message });
      });
    };
    const removal = await removeObjects(session, { record, parent, kinds, entries, claims, beforeDeleting }, options);
    if (removal.result === "done") await parent.delete();
    return removal;
  };
  return options.peers ? oneAtATime(work) : work();
}
