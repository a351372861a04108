// What the engine is asked to delete for a set. A delete, a prune, a replacement and their previews share it.
import type { Reader } from "../cluster/cluster";
import type { Policy, Target, TargetRef } from "../contract/request";
import type { KindTable } from "../objects/kind-table";
import { KIND, SYSTEM_NAMESPACES } from "../objects/kinds";
import type { Manifest } from "../objects/manifest";
import { kindKey, refKey, type LiveObject, type ObjectRef } from "../objects/object";
import type { Entries, Inventory, SetRecord } from "../objects/stored";
import { liveClaimTemplates } from "../relations/storage/claim-templates";
import { keepMarkerOf } from "../relations/keep-markers";
import { addClaims } from "./inventory";
import { readObjects } from "./live-objects";
import { PART_OF } from "../objects/own-marks";
import { parseRefKey } from "./refs";
import { idsOf } from "./set-record";

/** Objects that a set lets go of, in a prune or a delete. */
export interface Leaving {
  record: SetRecord;
  kinds: KindTable;
  entries: Entries;
  /** Those of StatefulSets that stay, or that pass to someone else, are removed from it. */
  claims: Inventory["claims"];
  /** The hooks of a delete, which are among `entries`. A prune has none. */
  hooks?: readonly Manifest[];
}

export interface DeletionRules extends Pick<Policy, "keepMarkers" | "hooks"> {
  /** Whether declaring data stands for consent to lose it. It does in a destroy, and under `volumes: "delete"`. */
  deletesData: boolean;
}

export type SetTarget = Extract<Target, { objects: object }>;

export function isSetsOwn(object: LiveObject, entries: Entries, ids: readonly string[]): boolean {
  const uid = entries[refKey(object)];
  return ids.includes(object.labels[PART_OF] ?? "") && (uid === "" || uid === object.uid);
}

/** A set may declare a namespace such as `default` in order to label it, but never deletes it. */
export function isSystemNamespace(ref: ObjectRef): boolean {
  return kindKey(ref) === KIND.namespace && SYSTEM_NAMESPACES.includes(ref.name);
}

/** It only reads the cluster, and brings `claims` up to date. The answer is undefined if there is nothing to delete. */
export async function deletionTarget(
  reader: Reader,
  { record, kinds, entries, claims, hooks }: Leaving,
  refs: readonly ObjectRef[],
  { keepMarkers, deletesData }: DeletionRules,
): Promise<SetTarget | undefined> {
  const ids = idsOf(record);
  const statefulSets = [
    ...refs.filter((ref) => kindKey(ref) === KIND.statefulSet),
    ...Object.keys(claims).map(parseRefKey),
  ];
  for (const [key, object] of await readObjects(reader, kinds, statefulSets, { full: true })) {
    // A StatefulSet that stays, or that is now someone else's, keeps its claims.
    if (!isSetsOwn(object, entries, ids) || (keepMarkers === "respect" && keepMarkerOf(object))) delete claims[key];
    else addClaims(claims, key, liveClaimTemplates(object));
  }
  const claimTemplates = Object.values(claims).flat();
  const going = refs.filter((ref) => !isSystemNamespace(ref));
  if (going.length === 0 && claimTemplates.length === 0) return undefined;
  return {
    objects: going.map((ref) => ({ ...ref, uid: entries[refKey(ref)] || undefined })),
    labelled: { key: PART_OF, values: ids },
    declared: deletesData,
    abandonKept: true,
    claimTemplates,
    hooks: hooks?.length ? hooks : undefined,
    secretHooks: true,
  };
}

/** Objects that are deleted in order to be created again. One that is to be kept is refused, since it is in the way. */
export function replacementTarget(objects: readonly TargetRef[], { deletesData }: DeletionRules): SetTarget {
  return { objects, declared: deletesData };
}
