// What follows from plain DELETE requests, such as those that Pulumi's Kubernetes provider sends.
import type { ObjectRef } from "../objects/object";
import type { Kept, Losses } from "./events";

/**
 * - `data`: it is data, and goes or may go.
 * - `marked`: it has a keep marker, and goes with something else.
 * - `destroyed`: it goes with its CRD, or it goes although its stack retains it.
 * - `stranded`: it loses the controller that must clean up after it, or the backend without which it blocks requests.
 * - `unreadable`: it could not be read, or what goes with it could not.
 * - `suspected`: only a sign says that it loses its controller, or it is not certain that the deletion happens.
 */
export type Harm = "data" | "marked" | "destroyed" | "stranded" | "unreadable" | "suspected";

/** A live object that the deletions harm. One object may be harmed in several ways. */
export interface Casualty {
  object: ObjectRef;
  harm: Harm;
  /** Reads after the object's name. */
  reason: string;
  /** A workload that stays has the rights to serve it, although it has not been seen to. */
  mayBeTakenOver?: boolean;
  /** It is a GitOps parent that keeps its controller, and loses the ServiceAccount that it prunes as. */
  losesOnlyAccount?: boolean;
}

export interface Removal extends Losses {
  /** The objects, and all that Kubernetes and the controllers then delete by themselves. */
  objects: readonly ObjectRef[];
  uids: readonly string[];
  casualties: readonly Casualty[];
  /** The claims and volumes that stay, and that nothing will use any more. */
  kept: readonly Kept[];
}
