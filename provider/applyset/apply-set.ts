import { randomUUID } from "node:crypto";
import type { Reader } from "../cluster/cluster";
import { claimTemplatesOf } from "../contract/request";
import { groupBy } from "../objects/collections";
import { InputError } from "../objects/input-error";
import type { Manifest } from "../objects/manifest";
import { isTerminating, kindKey, refKey, type LiveObject } from "../objects/object";
import { orderMembers, type DeclaredObject } from "./apply-order";
import { addClaims, encodeInventory, recall, recallClaims, type Entries, type Inventory } from "./inventory";
import type { KindTable } from "../objects/kind-table";
import { inParallel, isFailure, readObjects } from "./live-objects";
import { ownershipCheck, resolveMembers } from "./members";
import { ApplySetParent, RECONCILED, reconciling, stalled } from "./parent";
import { oneAtATime, removeObjects, type PruneOptions } from "./pruner";
import { namespaceRef } from "./refs";
import { Rollout } from "./rollout";
import type { Session } from "./session";
import { ownerOf, type SetRecord } from "./set-record";

export interface ApplyRequest {
  manifests: readonly Manifest[];
  defaultNamespace: string;
  adopt: boolean;
  skipAwait: boolean;
  timeoutSeconds: number;
  pruning: PruneOptions;
}

export interface AppliedObject {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
}

/** Writes the inventory, applies the manifests, waits for them to be ready, and prunes what they no longer hold. */
export async function applySet(session: Session, record: SetRecord, request: ApplyRequest): Promise<AppliedObject[]> {
  const { cluster } = session;
  const { members, kinds } = await resolveMembers(cluster.reader, request.manifests, request.defaultNamespace);
  const steps = orderMembers(members, (text) => session.log.warn(text));
  if (steps.some(({ key }) => key === refKey(namespaceRef(record.inventoryNamespace)))) {
    throw new InputError([
      `inventoryNamespace: "${record.inventoryNamespace}" is one of this set's own namespaces. The inventory must outlive them: choose another.`,
    ]);
  }

  const parent = await ApplySetParent.open(cluster, record);
  const known = recall(kinds, parent.inventories, record.dropped);
  const { existing, unchecked } = await readBeforehand(cluster.reader, kinds, steps);
  const checkOwners = request.adopt ? (): void => {} : ownershipCheck(record, steps, known);
  checkOwners(existing.values());

  const inventory: Inventory = { objects: {}, leaving: { ...known }, claims: recallClaims(parent.inventories) };
  for (const { key, ref, manifest } of steps) {
    inventory.objects[key] = unchecked.has(key) ? "" : (existing.get(key)?.uid ?? "");
    delete inventory.leaving[key];
    addClaims(
      inventory.claims,
      key,
      claimTemplatesOf({ ...manifest, metadata: { ...manifest.metadata, namespace: ref.namespace } }),
    );
  }
  assertRoomForUids(inventory);
  await parent.save(inventory);

  let progress = reconciling("Initialization", `Applying ${steps.length} objects`);
  await parent.report(progress);
  const saveUids = (): Promise<void> => {
    for (const [key, { uid }] of rollout.applied) inventory.objects[key] = uid;
    return parent.save(inventory);
  };
  const rollout: Rollout = new Rollout(session, steps, {
    ...request,
    owner: ownerOf(record),
    force: request.adopt,
    kinds,
    unchecked,
    checkOwners,
    onWait: async ({ applied, name, message, others }) => {
      const text = `${name}: ${message}${others > 0 ? ` (and ${others} more)` : ""}`;
      session.log.status(`Waiting for ${text}`);
      // The set's own webhook may refuse ConfigMaps until it has started. The UIDs are saved again at the end.
      await saveUids().catch((error: unknown) => isFailure(error, "webhook") || Promise.reject(error as Error));
      await parent.report((progress = reconciling(applied ? "Deployment" : "Initialization", text)));
    },
  });
  try {
    await rollout.run();
  } catch (error) {
    await Promise.allSettled([saveUids(), parent.report(progress, stalled("ApplyFailed", (error as Error).message))]);
    throw error;
  }

  // An object that was just applied is never pruned, even if it once had another key, as when two groups serve one kind.
  const applied = new Set([...rollout.applied.values()].flatMap((object) => [refKey(object), object.uid]));
  for (const [key, uid] of Object.entries(inventory.leaving)) {
    if (applied.has(key) || applied.has(uid)) delete inventory.leaving[key];
  }
  await saveUids();
  await pruneSet(session, { record, parent, kinds, inventory }, request.pruning);
  await parent.deleteFormer();
  await parent.report(RECONCILED);
  // Otherwise the finished row would still say what it last waited for.
  session.log.status(`${steps.length} applied`);
  return steps.map((step) => describe(step, rollout.applied.get(step.key)!));
}

async function pruneSet(
  session: Session,
  {
    record,
    parent,
    kinds,
    inventory,
  }: { record: SetRecord; parent: ApplySetParent; kinds: KindTable; inventory: Inventory },
  options: PruneOptions,
): Promise<void> {
  const { objects, leaving: entries } = inventory;
  if (Object.keys(entries).length === 0) return;
  const claimsWhere = (pruned: boolean): Inventory["claims"] =>
    Object.fromEntries(Object.entries(inventory.claims).filter(([key]) => key in entries === pruned));
  const claims = claimsWhere(true);
  const save = (leaving: Entries): Promise<void> =>
    parent.save({ objects, leaving, claims: { ...claimsWhere(false), ...claims } });
  return oneAtATime(async () => {
    const pruneRequest = { record, parent, kinds, entries, claims, beforeDeleting: () => save(entries) };
    await removeObjects(session, pruneRequest, options);
    await save({});
  });
}

/** `unchecked` must be read again just before their apply: they are unreadable yet, or about to be replaced. */
async function readBeforehand(
  reader: Reader,
  kinds: KindTable,
  members: readonly DeclaredObject[],
): Promise<{ existing: Map<string, LiveObject>; unchecked: Set<string> }> {
  const existing = new Map<string, LiveObject>();
  const readable = new Set<string>();
  const served = members.map(({ ref }) => ref).filter((ref) => kinds.served(ref));
  await inParallel(groupBy(served, kindKey), async ([kind, refs]) => {
    try {
      for (const [key, object] of await readObjects(reader, kinds, refs)) existing.set(key, object);
      readable.add(kind);
    } catch (error) {
      // This very apply may be what repairs the kind's conversion webhook.
      if (!isFailure(error, "webhook", "failed")) throw error;
    }
  });
  const isGoing = (key: string): boolean => existing.has(key) && isTerminating(existing.get(key)!);
  const unchecked = members.filter(
    ({ key, ref }) => !readable.has(kindKey(ref)) || isGoing(key) || isGoing(refKey(namespaceRef(ref.namespace ?? ""))),
  );
  return { existing, unchecked: new Set(unchecked.map(({ key }) => key)) };
}

function assertRoomForUids(inventory: Inventory): void {
  const objects = Object.fromEntries(Object.keys(inventory.objects).map((key) => [key, randomUUID()]));
  encodeInventory({ ...inventory, objects });
}

function describe({ manifest: { apiVersion, kind } }: DeclaredObject, { namespace, name }: LiveObject): AppliedObject {
  return namespace === undefined ? { apiVersion, kind, name } : { apiVersion, kind, namespace, name };
}
