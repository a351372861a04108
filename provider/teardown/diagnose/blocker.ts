import type { ClusterError } from "../../cluster/cluster-error";
import type { Advice, CauseCode, Finding } from "../../contract/events";
import type { LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";

/** All that the pure part of an explanation may look at. */
export interface DiagnosisInput {
  world: World;
  /** The cluster's clock, in milliseconds. */
  now: number;
  /** Our own writes that failed, by the object's UID. */
  failures: ReadonlyMap<string, ClusterError>;
}

export type Group = readonly [LiveObject, ...LiveObject[]];

/** What further reads showed about a group's first object. */
export interface Evidence {
  /** Its latest Warning Event and failing conditions, as sentences. */
  own: readonly string[];
  /** The failures that its terminating Namespace or CRD reports. */
  around: readonly string[];
  /** A Namespace's `spec.finalizers`. */
  specFinalizers: readonly string[];
}

export interface Verdict {
  code: CauseCode;
  cause: string;
  certainty?: Finding["certainty"];
  notes?: readonly string[];
  advice: readonly Advice[];
}

/** A cause with nothing behind it. Objects whose roots have the same key share one verdict. */
export interface RootCause {
  key: string;
  judge: (objects: Group, evidence: Evidence) => Verdict;
}

/** One thing that keeps an object: other objects, or a root cause. `text` follows the object's name. */
export type Blocker = { text: string; next: readonly LiveObject[] } | { text: string; root: RootCause };

/** No hold at all if there is nothing to wait for. */
export function heldBy(text: string, next: readonly LiveObject[]): Blocker[] {
  return next.length === 0 ? [] : [{ text, next }];
}

export function rooted(text: string, key: string, judge: RootCause["judge"]): Blocker {
  return { text, root: { key, judge } };
}
