import type { Reader } from "../cluster/cluster";
import { poll } from "../cluster/polling";
import type { Target } from "../contract/request";
import { InputError } from "../objects/input-error";
import { isTerminating, nameOf, refKey, type LiveObject } from "../objects/object";
import { coreKind, KindTable } from "../objects/kind-table";
import type { Owner } from "../objects/stored";
import { findNextOwners } from "./next-owners";
import { NAMESPACE_ID } from "../objects/own-marks";
import {
  applyAsOwner,
  belongsToStack,
  describeOwner,
  hasOwnerLabel,
  NAMESAKE,
  namesStack,
  transfer,
  type StackMembership,
} from "./owner";
import { oneAtATime, type PruneOptions } from "./pruner";
import { namespaceRef } from "./refs";
import { ApplyError, DeletionRefusedError, type Session } from "./session";

const NAMESPACE = coreKind("Namespace", false);

export interface NamespaceRequest {
  metadata: { name: string; labels?: Record<string, string>; annotations?: Record<string, string> };
  adopt: boolean;
  isInStack: StackMembership;
  timeoutSeconds: number;
  /** The namespace that an earlier apply made. */
  uid?: string;
  /** Called before `adopt` takes a namespace that exists. It throws to refuse. */
  beforeAdopting?: (namespace: LiveObject) => Promise<void>;
}

export function readNamespace(reader: Reader, name: string): Promise<LiveObject | undefined> {
  return reader.get(NAMESPACE, { name });
}

/** Creates or updates the namespace, marked as the owner's. One that is terminating is waited out first. */
export async function applyNamespace(
  session: Pick<Session, "cluster" | "log">,
  owner: Owner,
  request: NamespaceRequest,
): Promise<LiveObject> {
  const { metadata, adopt, timeoutSeconds, uid } = request;
  const { cluster } = session;
  const isFree = (one: LiveObject | undefined): boolean => {
    if (one === undefined || !isTerminating(one)) return true;
    session.log.status(`Waiting for the earlier ${nameOf(one)} to finish terminating`);
    return false;
  };
  const live = await poll(() => readNamespace(cluster.reader, metadata.name), isFree, { forMs: timeoutSeconds * 1000 });
  if (live && isTerminating(live)) {
    throw new ApplyError(
      `${nameOf(live)} is terminating, and cannot be created until it is gone. See why: npx k8s-teardown why ns/${live.name}`,
    );
  }
  const isOurs = async (one: LiveObject): Promise<boolean> =>
    hasOwnerLabel(one)
      ? belongsToStack(one, { stack: owner.stack, ids: [owner.id] }, request.isInStack)
      : one.uid === uid;
  if (live && !adopt && !(await isOurs(live))) {
    throw new InputError([
      `${nameOf(live)} ${describeOwner(live)}.`,
      ...(namesStack(live, owner.stack) ? [NAMESAKE] : []),
      "Set adopt: true to take it over. A destroy will then delete it, with all that it holds.",
    ]);
  }
  if (live && adopt && !namesStack(live, owner.stack)) await request.beforeAdopting?.(live);
  return applyAsOwner(cluster, NAMESPACE, { apiVersion: "v1", kind: "Namespace", metadata }, { owner, force: true });
}

/** The namespace counts only while it has that UID and its owner's label. */
export function namespaceTarget({ id }: Owner, { name, uid }: { name: string; uid: string }, drain: boolean): Target {
  const labelled = { key: NAMESPACE_ID, values: [id] };
  return { objects: [{ ...namespaceRef(name), uid }], labelled, drainNamespaces: drain };
}

/** Drains and deletes the namespace if it is still the owner's, and no other component declares it. */
export function deleteNamespace(
  session: Session,
  owner: Owner,
  { name, uid }: { name: string; uid: string },
  { action, peers, takenOver }: PruneOptions,
): Promise<void> {
  const { cluster, log } = session;
  const { id, fieldManager } = owner;
  const ref = namespaceRef(name);
  const leave = (level: "info" | "warn", why: string): void => log[level](`${nameOf(ref)} stays: it ${why}.`);
  const work = async (): Promise<void> => {
    const live = await readNamespace(cluster.reader, name);
    if (!live) return;
    if (live.uid !== uid) return leave("warn", "was replaced since it was created");
    if (!hasOwnerLabel(live)) return leave("warn", `has lost its ${NAMESPACE_ID} label`);
    if (live.labels[NAMESPACE_ID] !== id) return leave(peers ? "info" : "warn", describeOwner(live));
    if (!isTerminating(live)) {
      const kinds = new KindTable({ kinds: [NAMESPACE], listFailures: [] });
      const search = peers && { fieldManager, ids: [id], peers: peers(), namespaces: [] };
      const nextOwner = search && (await findNextOwners(cluster.reader, kinds, search)).get(refKey(ref));
      if (nextOwner || action === "orphan") {
        await transfer(cluster, NAMESPACE, live, { to: nextOwner, fieldManager });
        return leave("info", nextOwner ? `now belongs to ${nextOwner.title}` : "is orphaned");
      }
      if ((await takenOver?.([live]))?.length) {
        await transfer(cluster, NAMESPACE, live, { to: undefined, fieldManager });
        return leave("info", "has been taken over by a Pulumi resource");
      }
      if (action === "refuse") throw new DeletionRefusedError([nameOf(ref)]);
    }
    if (action === "orphan") return;
    await session.tearDown(namespaceTarget(owner, { name, uid }, !peers));
  };
  return peers ? oneAtATime(work) : work();
}
