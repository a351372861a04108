import { UNIDENTIFIED } from "../cluster/identity";
import type { State } from "../objects/stored";
import type { Operation } from "./operation";

/**
 * The resources that this operation has left in place. A provider meets a renamed or replaced component's successor
 * before it is asked to delete the old one. If another process has met it, the host says so.
 */
export class Successors {
  private readonly checked = new Set<string>();
  private readonly inPlace = new Map<string, State>();
  private readonly deleted: State[] = [];

  noteChecked(urn: string): void {
    this.checked.add(urn);
  }

  /** A refresh diffs all that is in state, even what is about to go. Only what the program declares is checked. */
  noteUnchanged(id: string, state: State): void {
    if (this.checked.has(state.logUrn)) this.inPlace.set(id, state);
  }

  noteWritten(id: string, state: State): void {
    this.inPlace.set(id, state);
  }

  noteDeleting(id: string): void {
    this.inPlace.delete(id);
  }

  noteDeleted(state: State): void {
    this.deleted.push(state);
  }

  /** Whether this operation has deleted the `ClusterGuard` that this backstop belongs to. */
  hasDeletedGuardOf(backstop: State): boolean {
    return this.deleted.some((other) => isGuardOf(backstop, other));
  }

  /** Those in the same cluster. Nothing stays after a destroy. */
  beside(state: State, operation: Operation): State[] {
    if (operation.kind === "destroy") return [];
    return [...this.inPlace.values()].filter((other) => inSameCluster(other, state));
  }
}

/** Whether `other` is the `ClusterGuard` that a backstop stands in for. Without a record of the cluster, the name decides. */
export function isGuardOf(backstop: State, other: State): boolean {
  if (other.type !== "ClusterGuard") return false;
  // An export may have the record encrypted.
  const hasRecord = ({ identity }: Partial<State>): boolean =>
    Array.isArray(identity?.landmarks) && identity.server !== UNIDENTIFIED.server;
  return [backstop, other].every(hasRecord) ? inSameCluster(backstop, other) : backstop.name === other.name;
}

/** By what the two recorded. A shared UID settles it; address and authority count only for want of any. */
export function inSameCluster(
  { identity: a }: Pick<State, "identity">,
  { identity: b }: Pick<State, "identity">,
): boolean {
  if (a.landmarks.length > 0 && b.landmarks.length > 0) {
    return a.landmarks.some(({ uid }) => b.landmarks.some((landmark) => landmark.uid === uid));
  }
  return a.server === b.server && a.authorities.some((authority) => b.authorities.includes(authority));
}
