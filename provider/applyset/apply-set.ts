import { randomUUID } from "node:crypto";
import type { Reader } from "../cluster/cluster";
import { isFailure } from "../cluster/errors/cluster-error";
import { claimTemplatesOf } from "../contract/request";
import { groupBy } from "../objects/collections";
import { InputError } from "../objects/input-error";
import type { KindTable } from "../objects/kind-table";
import type { Manifest } from "../objects/manifest";
import { isTerminating, kindKey, nameOf, refKey, toRef, type ApiKind, type LiveObject } from "../objects/object";
import type { Entries, Inventory, LastApplied, SetRecord } from "../objects/stored";
import {
  applyObject,
  assertCreatable,
  describeEdits,
  ImmutableError,
  whyNotReplace,
  type FieldEdit,
  type FieldRules,
} from "./apply-object";
import { orderMembers, type ApplyStep, type DeclaredObject } from "./apply-order";
import { replacementTarget } from "./deletion-target";
import { endSharedOwnership } from "./earlier-tools";
import { addClaims, encodeInventory, recall, recallClaims } from "./inventory";
import { lastAppliedOf } from "./last-applied";
import { inParallel, readObjects } from "./live-objects";
import { ownershipCheck, resolveMembers } from "./members";
import { namesStack, type StackMembership } from "./owner";
import { ApplySetParent, RECONCILED, reconciling, stalled } from "./parent";
import { pendingWork, type PreviousApply } from "./pending-work";
import { oneAtATime, removeObjects, type PruneOptions } from "./pruner";
import { namespaceRef } from "./refs";
import { Rollout, skipsAwait } from "./rollout";
import { secretValuesOf, type SecretFields } from "./secrets";
import { ApplyError, listing, type Session } from "./session";
import { ownerOf } from "./set-record";
import { awaitAddresses, readStatuses, type Statuses } from "./statuses";

export interface ApplyRequest extends FieldRules {
  manifests: readonly Manifest[];
  secretFields?: SecretFields;
  defaultNamespace: string;
  skipAwait: boolean;
  /** It overrides each object's own `pulumi.com/timeoutSeconds`. */
  timeoutSeconds?: number;
  pruning: PruneOptions;
  isInStack: StackMembership;
  /** Without it, every object is applied. */
  previous?: PreviousApply;
  /** Given the objects that `adopt` is about to take, before any write. It throws to refuse. */
  beforeAdopting?: (objects: readonly LiveObject[]) => Promise<void>;
}

/** Writes the inventory, applies what has changed or drifted, waits for it to be ready, and prunes what has left. */
export async function applySet(
  session: Session,
  record: SetRecord,
  request: ApplyRequest,
): Promise<Statuses & { last: LastApplied }> {
  const { cluster, log } = session;
  const { manifests, secretFields = {}, previous } = request;
  const { members, kinds } = await resolveMembers(cluster.reader, manifests, request.defaultNamespace, secretFields);
  const steps = orderMembers(members, (text) => log.warn(text));
  if (steps.some(({ key }) => key === refKey(namespaceRef(record.inventoryNamespace)))) {
    throw new InputError([
      `inventoryNamespace: "${record.inventoryNamespace}" is one of this set's own namespaces. The inventory must outlive them: choose another.`,
    ]);
  }

  const parent = await ApplySetParent.open(cluster, record);
  const known = recall(kinds, parent.inventories, record.dropped);
  const { existing, unchecked } = await readBeforehand(cluster.reader, kinds, steps);
  const checkOwners = request.adopt
    ? (): Promise<void> => Promise.resolve()
    : ownershipCheck(record, steps, known, request.isInStack);
  await checkOwners(existing.values());
  if (request.adopt)
    await request.beforeAdopting?.([...existing.values()].filter((each) => !namesStack(each, record.stack)));

  const owner = ownerOf(record);
  const { current, unchanged, drift } = pendingWork(steps, { ...request, owner, existing, unchecked, uids: known });
  if (drift.restore.length > 0) log.info(listing("Restoring:", drift.restore));
  if (drift.conflicts.length > 0) log.warn(listing("Left as they are:", drift.conflicts));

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

  let progress = reconciling("Initialization", `Applying ${steps.length - current.size} objects`);
  await parent.report(progress);
  const saveUids = (): Promise<void> => {
    for (const [key, { uid }] of rollout.applied) inventory.objects[key] = uid;
    return parent.save(inventory);
  };
  const apply = async (step: ApplyStep, kind: ApiKind): Promise<LiveObject> => {
    const isUnchanged = unchanged.has(step.key);
    const onRevert = (edits: readonly FieldEdit[]): void => {
      // The list above has named the edits of unchanged objects, and a field's name may be a secret.
      if (isUnchanged && !previous?.interrupted) return;
      log.info(`Restored ${nameOf(step.ref)}${step.sensitive ? "" : `: ${describeEdits(edits)}`}`);
    };
    const live = await applyObject(cluster, kind, step, { ...request, owner, unchanged: isUnchanged, onRevert });
    if (request.adopt) await endSharedOwnership(cluster, kind, live, owner.fieldManager);
    return live;
  };
  const replace = async (step: ApplyStep, kind: ApiKind, cause: ImmutableError): Promise<LiveObject> => {
    const refusal = whyNotReplace(step, request.pruning.action === "delete");
    if (refusal) throw new ApplyError(`${cause.message} ${refusal}`, { cause });
    await assertCreatable(cluster, kind, step, owner);
    const old = existing.get(step.key) ?? (await cluster.reader.get(kind, step.ref));
    await oneAtATime(async () => {
      // If the run is killed, a destroy must not take the new object for a stranger's because its UID differs.
      inventory.objects[step.key] = "";
      await parent.save(inventory);
      log.info(`Replacing ${nameOf(step.ref)}: ${cause.message}`);
      if (old) await session.tearDown(replacementTarget([{ ...toRef(old), uid: old.uid }], request.pruning));
    });
    return apply(step, kind);
  };
  const secrets = secretValuesOf(manifests, secretFields);
  const rollout: Rollout = new Rollout(session, steps, {
    ...request,
    current,
    secrets,
    apply: (step, kind) =>
      apply(step, kind).catch((error: Error) =>
        error instanceof ImmutableError ? replace(step, kind, error) : Promise.reject(error),
      ),
    kinds,
    unchecked,
    checkOwners,
    onWait: async ({ applied, name, message, others }) => {
      const text = `${name}: ${message}${others > 0 ? ` (and ${others} more)` : ""}`;
      log.status(`Waiting for ${text}`);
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

  const awaited = steps.filter((step) => !current.has(step.key) && !skipsAwait(step, request));
  await awaitAddresses(session, rollout.kinds, awaited, request.timeoutSeconds);

  const last: LastApplied = { objects: {}, secrets: steps.some(({ waitFor }) => waitFor.length > 0) ? secrets : [] };
  const resources = steps.map((step) => {
    const ref = rollout.kinds.scoped(step.ref);
    const entry = current.has(step.key)
      ? previous!.last.objects[step.key]!
      : lastAppliedOf({ ...step, ref }, rollout.applied.get(step.key)!, owner.fieldManager);
    last.objects[refKey(ref)] = entry;
    return { apiVersion: step.manifest.apiVersion, kind: ref.kind, namespace: ref.namespace, name: ref.name };
  });
  const statuses = await readStatuses(cluster.reader, resources, last);
  // Otherwise the finished row would still say what it last waited for.
  log.status(`${steps.length - current.size} applied${current.size > 0 ? `, ${current.size} unchanged` : ""}`);
  return { ...statuses, last };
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
      for (const [key, object] of await readObjects(reader, kinds, refs, { verbatim: true })) existing.set(key, object);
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
