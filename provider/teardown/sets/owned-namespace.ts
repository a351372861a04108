import { setTimeout as sleep } from "node:timers/promises";
import type { Reader } from "../../cluster/cluster";
import { InputError } from "../../objects/input-error";
import { isTerminating, nameOf, refKey, type LiveObject } from "../../objects/object";
import { tearDown } from "../tear-down";
import { findHeirs } from "./heirs";
import { coreKind, KindTable } from "./kind-table";
import {
  applyAsOwner,
  belongsToStack,
  describeOwner,
  hasOwnerLabel,
  NAMESPACE_ID,
  transfer,
  type Owner,
} from "./owner";
import { namespaceRef } from "./refs";
import { oneAtATime, type Removal, type RemovalOptions } from "./removal";
import { ApplyError, type Session } from "./session";

const NAMESPACE = coreKind("Namespace", false);
const POLL_MS = 500;

export interface NamespaceRequest {
  metadata: { name: string; labels?: Record<string, string>; annotations?: Record<string, string> };
  adopt: boolean;
  timeoutSeconds: number;
  /** The namespace that an earlier apply made. */
  uid?: string;
}

export function readNamespace(reader: Reader, name: string): Promise<LiveObject | undefined> {
  return reader.get(NAMESPACE, { name });
}

/** Creates or updates the namespace, marked as the owner's. One that is terminating is waited out first. */
export async function applyNamespace(session: Session, owner: Owner, request: NamespaceRequest): Promise<LiveObject> {
  const { metadata, adopt, timeoutSeconds, uid } = request;
  const { cluster } = session;
  const deadline = Date.now() + timeoutSeconds * 1000;
  let live = await readNamespace(cluster.reader, metadata.name);
  while (live && isTerminating(live)) {
    if (Date.now() >= deadline) {
      throw new ApplyError(
        `${nameOf(live)} is terminating, and cannot be created until it is gone. See why: npx k8s-teardown why ns/${live.name}`,
      );
    }
    session.onStatus(`Waiting for the earlier ${nameOf(live)} to finish terminating`);
    await sleep(POLL_MS);
    live = await readNamespace(cluster.reader, metadata.name);
  }
  if (live && !adopt && !(hasOwnerLabel(live) ? belongsToStack(live, owner.stack) : live.uid === uid)) {
    throw new InputError([
      `${nameOf(live)} ${describeOwner(live)}.`,
      "Set adopt: true to take it over. A destroy will then delete it, with all that it holds.",
    ]);
  }
  return applyAsOwner(cluster, NAMESPACE, { apiVersion: "v1", kind: "Namespace", metadata }, { owner, force: true });
}

/** Drains and deletes the namespace if it is still the owner's, and no other component declares it. */
export function deleteNamespace(
  session: Session,
  owner: Owner,
  { name, uid }: { name: string; uid: string },
  { policy, action, peers }: RemovalOptions,
): Promise<Removal> {
  const { cluster } = session;
  const { id, fieldManager } = owner;
  const ref = namespaceRef(name);
  const leave = (type: "info" | "warning", why: string): Removal => {
    session.onEvent({ type, text: `${nameOf(ref)} stays: it ${why}.` });
    return { result: "done" };
  };
  const work = async (): Promise<Removal> => {
    const live = await readNamespace(cluster.reader, name);
    if (live && live.uid !== uid) return leave("warning", "was replaced since it was created");
    if (live && live.labels[NAMESPACE_ID] !== id) {
      return leave(
        peers ? "info" : "warning",
        hasOwnerLabel(live) ? describeOwner(live) : `has lost its ${NAMESPACE_ID} label`,
      );
    }
    if (live && !isTerminating(live)) {
      const kinds = new KindTable({ kinds: [NAMESPACE], gaps: [] });
      const heirs =
        peers &&
        (await findHeirs(cluster.reader, kinds, { fieldManager, ids: [id], peers: await peers(), namespaces: [] }));
      const heir = heirs?.get(refKey(ref));
      if (heir || action === "orphan") {
        await transfer(cluster, NAMESPACE, live, { to: heir, fieldManager });
        return leave("info", heir ? `now belongs to ${heir.title}` : "is orphaned");
      }
      if (action === "refuse") return { result: "successor-unseen", objects: [ref] };
    }
    if (!live || action !== "delete") return { result: "done" };
    const target = {
      objects: [{ ...ref, uid }],
      labelled: { key: NAMESPACE_ID, values: [id] },
      drainNamespaces: !peers,
    };
    const outcome = await tearDown(cluster, { target, policy }, session);
    return outcome.result === "done" ? { result: "done" } : { result: "unfinished", outcome };
  };
  return peers ? oneAtATime(work) : work();
}
