import pLimit from "p-limit";
import type { Manifest } from "../../objects/manifest";
import { isTerminating, kindKey, nameOf, refKey, type LiveObject, type ObjectRef } from "../../objects/object";
import { keepMarkerOf } from "../../relations/keep-markers";
import type { Outcome } from "../events";
import { claimTemplatesOf, type Policy } from "../request";
import { tearDown } from "../tear-down";
import { findHeirs, type Heir } from "./heirs";
import { addClaims, type Entries, type Inventory } from "./inventory";
import type { KindTable } from "./kind-table";
import { inParallel, readObjects } from "./live-objects";
import { describeOwner, PART_OF, transfer, type Owner } from "./owner";
import { reconciling, stalled, type Parent } from "./parent";
import { isDefinition, isNamespace, parseRefKey } from "./refs";
import { abridge, type Session } from "./session";
import { idsOf, type SetRecord } from "./set-record";

export interface RemovalOptions {
  policy: Policy;
  /** `orphan`: unlabel the objects and leave them. `refuse`: a successor may have gone unseen, so delete nothing. */
  action: "delete" | "orphan" | "refuse";
  /** Absent in a whole destroy, where nothing is handed over. */
  peers?: () => Promise<readonly Heir[]>;
}

export type Removal =
  | { result: "done" }
  | { result: "unfinished"; outcome: Outcome }
  | { result: "successor-unseen"; objects: readonly ObjectRef[] };

/** Two components that both let go of an object must not each leave it to the other. */
export const oneAtATime: <T>(work: () => Promise<T>) => Promise<T> = pLimit(1);

export interface Departure {
  record: SetRecord;
  parent: Parent;
  kinds: KindTable;
  entries: Entries;
  /** Those of StatefulSets that pass to someone else are removed from it. */
  claims: Inventory["claims"];
  /** Called once `claims` is settled, before anything is deleted. */
  beforeDeleting: () => Promise<void>;
}

/** Hands over, abandons or deletes those of the entries that are still the set's own. */
export async function removeObjects(session: Session, departure: Departure, options: RemovalOptions): Promise<Removal> {
  const { record, parent, kinds, entries, claims } = departure;
  const { policy, action, peers } = options;
  const { reader } = session.cluster;
  const ids = idsOf(record);
  const isLabelled = (object: LiveObject): boolean => ids.includes(object.labels[PART_OF] ?? "");
  const isOwn = (object: LiveObject): boolean =>
    isLabelled(object) && [object.uid, ""].includes(entries[refKey(object)] ?? "none");
  const refs = Object.keys(entries).map(parseRefKey);
  const readOwn = async (wanted: readonly ObjectRef[]): Promise<LiveObject[]> =>
    [...(await readObjects(reader, kinds, wanted)).values()].filter(isOwn);
  const giveAway = (objects: readonly LiveObject[], to: (object: LiveObject) => Owner | undefined): Promise<void> =>
    inParallel(objects, (object) =>
      transfer(session.cluster, kinds.served(object)!, object, { to: to(object), fieldManager: record.fieldManager }),
    );
  // Should this be cut short, a rerun must not find a namespace of its own around a stranger's object.
  const abandon = async (objects: readonly LiveObject[]): Promise<void> => {
    const isContainer = (object: LiveObject): boolean => isNamespace(object) || isDefinition(object);
    await giveAway(objects.filter(isContainer), () => undefined);
    await giveAway(
      objects.filter((object) => !isContainer(object)),
      () => undefined,
    );
  };

  const { fieldManager, inventoryNamespace } = record;
  const heirs = peers
    ? await findHeirs(reader, kinds, { fieldManager, ids, peers: await peers(), namespaces: [inventoryNamespace] })
    : new Map<string, Owner>();
  const handed = await readOwn(refs.filter((ref) => heirs.has(refKey(ref))));
  await giveAway(handed, (object) => heirs.get(refKey(object)));
  const handedLines = handed.map((object) => `${nameOf(object)}, to ${heirs.get(refKey(object))?.title}`);
  if (handed.length > 0)
    session.onEvent({ type: "info", text: ["Handed over:", ...abridge(handedLines)].join("\n  ") });
  const remaining = refs.filter((ref) => !heirs.has(refKey(ref)));

  if (action !== "delete") {
    const own = await readOwn(remaining);
    const standing = own.filter((object) => !isTerminating(object));
    if (action === "refuse")
      return standing.length > 0 ? { result: "successor-unseen", objects: standing } : { result: "done" };
    await abandon(own);
    for (const key of Object.keys(claims)) delete claims[key];
    if (own.length > 0)
      session.onEvent({ type: "info", text: ["Left in the cluster:", ...abridge(own.map(nameOf))].join("\n  ") });
    return { result: "done" };
  }

  // A StatefulSet that stays, or that is now someone else's, keeps its claims.
  const statefulSets = [
    ...refs.filter((ref) => kindKey(ref) === "StatefulSet.apps"),
    ...Object.keys(claims).map(parseRefKey),
  ];
  for (const [key, object] of await readObjects(reader, kinds, statefulSets, { full: true })) {
    if (!isOwn(object) || (policy.keepMarkers === "respect" && keepMarkerOf(object))) delete claims[key];
    else addClaims(claims, key, claimTemplatesOf(asManifest(object)));
  }
  for (const key of heirs.keys()) delete claims[key];
  const claimTemplates = Object.values(claims).flat();
  if (remaining.length === 0 && claimTemplates.length === 0) return { result: "done" };

  await departure.beforeDeleting();
  const termination = reconciling("Termination", `Deleting ${remaining.length} objects`);
  void parent.report(termination);
  const objects = remaining.map((ref) => ({ ...ref, uid: entries[refKey(ref)] || undefined }));
  const target = {
    objects,
    labelled: { key: PART_OF, values: ids },
    declared: true,
    abandonKept: true,
    claimTemplates,
  };
  const outcome = await tearDown(session.cluster, { target, policy }, session);
  if (outcome.result !== "done") {
    await parent.report(termination, stalled(REASONS[outcome.result], blockerOf(outcome)));
    return { result: "unfinished", outcome };
  }

  await abandon(await readOwn(outcome.kept.filter(({ abandoned }) => abandoned).map(({ object }) => object)));
  const accountedFor = new Set([...outcome.gone, ...outcome.kept.map(({ object }) => object)].map(refKey));
  const survivors = await readObjects(
    reader,
    kinds,
    remaining.filter((ref) => !accountedFor.has(refKey(ref)) && !kinds.gap(ref)),
  );
  const lines = Array.from(
    survivors.values(),
    (object) => `${nameOf(object)} ${isLabelled(object) ? "was replaced since it was applied" : describeOwner(object)}`,
  );
  if (lines.length > 0)
    session.onEvent({
      type: "warning",
      text: ["Not deleted, as no longer this set's own:", ...abridge(lines)].join("\n  "),
    });
  return { result: "done" };
}

const REASONS = { refused: "Refused", blocked: "Blocked", timeout: "Timeout", interrupted: "Interrupted" };

function blockerOf({ findings, left }: Outcome): string {
  const lines = findings.map(({ objects: [first], cause }) => (first ? `${nameOf(first)}: ${cause}` : cause));
  return abridge(lines.length > 0 ? lines : left.map(nameOf)).join("; ");
}

function asManifest({ name, namespace, labels, body }: LiveObject): Manifest {
  return { ...body, apiVersion: "apps/v1", kind: "StatefulSet", metadata: { name, namespace, labels } };
}
