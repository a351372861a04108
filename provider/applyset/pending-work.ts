import { KIND } from "../objects/kinds";
import { kindKey, nameOf, refKey, type LiveObject } from "../objects/object";
import type { Entries, LastApplied, Owner } from "../objects/stored";
import type { ApplyStep } from "./apply-order";
import { fieldDrift, type Drift } from "./drift";
import { digestOf } from "./last-applied";
import { ownerNamedIn } from "../objects/own-marks";
import { namespaceRef } from "./refs";

/** What the stack's state says about the last apply that succeeded. */
export interface PreviousApply {
  last: LastApplied;
  /** What a refresh has found since, as `Drift.restore` words it. */
  drift: readonly string[];
  /** A later update failed or was killed, and may have changed any object. */
  interrupted: boolean;
}

interface Situation {
  ignoreFields?: readonly string[];
  owner: Owner;
  previous?: PreviousApply;
  /** From a verbatim read. */
  existing: ReadonlyMap<string, LiveObject>;
  /** The keys of objects that could not be read, or are terminating. */
  unchecked: ReadonlySet<string>;
  /** As the inventory has them. */
  uids: Entries;
}

interface PendingWork {
  /** The objects that need no apply. A Job that has run and gone is there as undefined. */
  current: Map<string, LiveObject | undefined>;
  /** The keys of the objects whose manifests are as they were last applied. */
  unchanged: Set<string>;
  drift: Drift;
}

/** Decides which objects an update can leave untouched. */
export function pendingWork(steps: readonly ApplyStep[], situation: Situation): PendingWork {
  const { owner, previous, existing, unchecked, uids } = situation;
  const work: PendingWork = { current: new Map(), unchanged: new Set(), drift: { restore: [], conflicts: [] } };
  const refreshed = new Set(previous?.drift.map((line) => line.split(": ")[0]));
  for (const step of steps) {
    const { key, ref } = step;
    const [entry, live] = [previous?.last.objects[key], existing.get(key)];
    if (!entry) continue;
    const isUnchanged = entry.digest === digestOf(step);
    if (isUnchanged) work.unchanged.add(key);
    const mayStay = isUnchanged && !refreshed.has(nameOf(ref));

    if (!live || unchecked.has(key)) {
      // A Job that has gone has run. It runs again only if its whole namespace has to be made again.
      const home = refKey(namespaceRef(ref.namespace ?? ""));
      const hasHome = !step.after.includes(home) || (existing.has(home) && !unchecked.has(home));
      if (kindKey(ref) === KIND.job && mayStay && hasHome) work.current.set(key, undefined);
      else if (!unchecked.has(key)) work.drift.restore.push(nameOf(ref));
      continue;
    }
    const isOwn = live.uid === uids[key] && live.labels[owner.label] === owner.id;
    // Otherwise the set's own apply in an update that failed may be why a field is missing.
    if (!isOwn || !isUnchanged || previous?.interrupted) continue;
    const { restore, conflicts } = fieldDrift(live, entry, owner.fieldManager, situation.ignoreFields);
    work.drift.restore.push(...restore);
    work.drift.conflicts.push(...conflicts);
    if (mayStay && restore.length === 0 && ownerNamedIn(live)?.title === owner.title) work.current.set(key, live);
  }
  return work;
}
