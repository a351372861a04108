import type { Reader } from "../cluster/cluster";
import { KindTable } from "../objects/kind-table";
import { KIND } from "../objects/kinds";
import { isTerminating, kindKey, nameOf, type LiveObject } from "../objects/object";
import type { LastApplied, LastAppliedObject, SetRecord } from "../objects/stored";
import { describeConflict, describeEdits, type FieldEdit } from "./apply-object";
import { recall } from "./inventory";
import { readObjects } from "./live-objects";
import { appliedFields, fieldName, hasField, isEditor, isListed, managersOfField, pathsIn } from "./managed-fields";
import { PART_OF } from "../objects/own-marks";
import { hasOwnerLabel } from "./owner";
import { inventoryIn, readParents } from "./parent";
import { nameOfKey, parseRefKey, scopedKey } from "./refs";
import { idsOf } from "./set-record";

/** Each is a line that starts with an object's name. */
export interface Drift {
  /** What the next apply puts back. */
  restore: string[];
  /** The fields that controllers have taken, which an apply leaves with them. */
  conflicts: string[];
}

interface DriftOptions {
  last?: LastApplied;
  ignoreFields?: readonly string[];
  /** Whether a Job that has gone counts as missing. One with a time to live never does. */
  restoresJobs?: boolean;
}

/** Finds the objects that are missing, terminating, replaced, unlabelled or edited, and a lost inventory. */
export async function findDrift(
  reader: Reader,
  record: SetRecord,
  declared: readonly string[],
  { last, ignoreFields, restoresJobs = true }: DriftOptions,
): Promise<Drift> {
  const [{ current }, discovery] = await Promise.all([readParents(reader, record), reader.discover()]);
  const kinds = new KindTable(discovery);
  const uids = recall(kinds, current ? [inventoryIn(current)] : [], []);
  const keys = declared.map((key) => scopedKey(kinds, key)).sort();
  const objects = await readObjects(reader, kinds, keys.map(parseRefKey), { verbatim: true });
  const ids = idsOf(record);
  const drifts = keys.map((key): Partial<Drift> => {
    const [object, entry] = [objects.get(key), last?.objects[key]];
    const hasRun = entry && (entry.expires || (!restoresJobs && kindKey(parseRefKey(key)) === KIND.job));
    if (!object || isTerminating(object)) return hasRun ? {} : { restore: [nameOfKey(key)] };
    if (!hasOwnerLabel(object) || (uids[key] || object.uid) !== object.uid) return { restore: [nameOf(object)] };
    // Another component of the stack declares the object too, and applied it last.
    if (!ids.includes(object.labels[PART_OF] ?? "")) return {};
    return entry ? fieldDrift(object, entry, record.fieldManager, ignoreFields) : {};
  });
  const parent = nameOf({ group: "", kind: "ConfigMap", namespace: record.inventoryNamespace, name: record.parent });
  return {
    restore: [...drifts.flatMap(({ restore = [] }) => restore), ...(current ? [] : [`${parent} (the inventory)`])],
    conflicts: drifts.flatMap(({ conflicts = [] }) => conflicts),
  };
}

/** Compares the fields that the set owns with those that it owned after its apply. No value is read. */
export function fieldDrift(
  object: LiveObject,
  { fields, forced, sensitive }: LastAppliedObject,
  fieldManager: string,
  ignoreFields: readonly string[] = [],
): Drift {
  const owned = appliedFields(object, fieldManager);
  const edits: FieldEdit[] = [];
  const taken: FieldEdit[] = [];
  for (const path of pathsIn(fields).filter((each) => !hasField(owned, each))) {
    const managers = managersOfField(object, path);
    if (managers.includes(fieldManager) || isListed(fieldName(path), ignoreFields)) continue;
    const controller = forced ? undefined : managers.find((manager) => !isEditor(manager));
    // The first step is one of the kind's own fields, such as `data`, which cannot be a secret.
    const field = fieldName(sensitive ? path.slice(0, 1) : path);
    (controller === undefined ? edits : taken).push({ field, manager: controller ?? managers[0] });
  }
  return {
    restore: edits.length > 0 ? [`${nameOf(object)}: ${describeEdits(edits)}`] : [],
    conflicts: taken.length > 0 ? [`${nameOf(object)}: ${describeConflict(taken)}`] : [],
  };
}

/** The keys that the set's inventories list, or undefined if they are lost. */
export async function stillListed(reader: Reader, record: SetRecord): Promise<string[] | undefined> {
  const { current, former } = await readParents(reader, record);
  return (
    current &&
    [current, ...former].map(inventoryIn).flatMap(({ objects, leaving }) => Object.keys({ ...objects, ...leaving }))
  );
}
