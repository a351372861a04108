import type { ClusterError } from "../../cluster/errors/cluster-error";
import type { Verdict } from "../../contract/verdict";
import type { LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import type { Report } from "./reports";

/** All that the pure part of a diagnosis may look at. */
export interface DiagnosisInput {
  world: World;
  /** The cluster's clock, in milliseconds. */
  now: number;
  /** Our own writes that failed, by the object's UID. */
  failures: ReadonlyMap<string, ClusterError>;
  /** What further reads have shown so far. Most objects have no entry. */
  evidence: ReadonlyMap<LiveObject, Evidence>;
}

/** A cause gives a command for at most this many of its objects. */
export const MAX_COMMANDS = 5;

export type Group = readonly [LiveObject, ...LiveObject[]];

/** What a scan leaves out about one object. */
export interface Evidence {
  /** What its Events and its status say, the most telling first. */
  reports: readonly Report[];
  /** The failures that its terminating Namespace or CRD reports. */
  around: readonly Report[];
  /** A Namespace's `spec.finalizers`. */
  specFinalizers: readonly string[];
  /** The Node that a custom resource stands for. */
  nodeName?: string;
}

/** A cause with nothing behind it. Objects whose root causes have the same key share one verdict. */
export interface RootCause {
  key: string;
  judge: (objects: Group, evidence: Evidence) => Verdict;
}

/** An object that is in the way although nobody is deleting it, such as a clean-up Job. `text` follows its name. */
interface Detour {
  object: LiveObject;
  text: string;
}

export interface RootBlocker {
  text: string;
  root: RootCause;
  /** The objects between the stuck one and the cause. The verdict is then about the last of them. */
  via: readonly Detour[];
}

/** One thing that keeps an object: other objects that are going, or a root cause. `text` follows the object's name. */
export type Blocker = { text: string; next: readonly LiveObject[] } | RootBlocker;

/** Gives no blocker if there is nothing to wait for. */
export function blockedBy(text: string, next: readonly LiveObject[]): Blocker[] {
  return next.length === 0 ? [] : [{ text, next }];
}

export function rooted(text: string, key: string, judge: RootCause["judge"], via: readonly Detour[] = []): RootBlocker {
  return { text, root: { key, judge }, via };
}

/** A status line shows first what needs a person, then what is being worked on, then what waits for other objects. */
export const Urgency = { trouble: 0, unseen: 1, finalizer: 2, work: 3, queued: 4 } as const;

/** A cause in a few words, for the status line of a running teardown. */
export type Status = readonly [urgency: number, text: string];
