import type { ObjectRef } from "../objects/object";
import type { KubectlArguments } from "./kubectl";
import type { Notice } from "./notices";
import type { Settings } from "./policy-table";
import type { PinnedRef } from "./request";

/** One link of a chain: `subject`, then `text`, reads as a sentence. */
export interface Link {
  subject: ObjectRef;
  /** How many more objects of that kind are in the same position. */
  others: number;
  text: string;
}

/** A step that the reader can take. A command is an argument list, which the printer quotes. */
export interface Advice {
  text: string;
  kubectl?: KubectlArguments;
  /** The objects that the command deletes. */
  deletes?: readonly ObjectRef[];
  /** What that deletion does, together with the others under the same text. Unset if only the objects that they name go. */
  effects?: Effects;
  /** Run the teardown again with this change of policy. */
  remedy?: Remedy;
}

/** A change of policy. */
export type Remedy = Settings;

export type CauseCode =
  // Refusals
  | "in-use"
  | "data"
  | "external"
  | "managed"
  | "kept"
  | "out-of-scope"
  | "came-back"
  | "not-pruned"
  | "other-cluster"
  | "protected"
  | "dead-end"
  | "hook-skipped"
  | "unreadable"
  // Obstacles
  | "admission-denied"
  | "admission-policy"
  | "webhook-down"
  | "access-denied"
  | "request-failed"
  | "api-service-down"
  | "driver-missing"
  | "node-dead"
  | "pod-stopping"
  | "claim-pinned"
  | "detach-error"
  | "controller-unseen"
  | "controller-missing"
  | "controller-scaled-down"
  | "controller-crashing"
  | "controller-not-running"
  | "controller-unauthorized"
  | "controller-slow"
  | "namespace-terminating"
  | "reference-missing"
  | "still-referenced"
  | "hook-failed"
  | "cleanup-job"
  | "eviction-blocked"
  | "snapshot-pinned"
  | "snapshot-orphaned"
  | "uninstall-unfinished"
  | "stranded"
  | "older-than-crd"
  | "in-progress";

/** The path from something that should go to the root cause of its staying, with like objects folded. */
export interface Finding {
  chain: readonly Link[];
  /** Every object that the chain's last link stands for. */
  objects: readonly ObjectRef[];
  code: CauseCode;
  cause: string;
  /** The cause of a guess says "probably". */
  certainty: "evidence" | "guess";
  /** Further observations, such as the latest Warning Event. */
  notes: readonly string[];
  advice: readonly Advice[];
  /** Set if a choice of the user's lifts it. `objects` are then all that the choice is about. */
  decision?: Decision;
}

/** A choice that a whole cluster's teardown leaves to the user. */
export interface Decision {
  policy: "volumes" | "external";
  /** For `external`, the key in `externalKinds`: an API group, or the kind if it is one of Kubernetes' own. */
  key?: string;
  /** The answers that lift the refusal. */
  choices: readonly ("keep" | "delete")[];
  /** The cloud's id of the first object, such as an ARN or a disk's handle. */
  id?: string;
  /** What the finalizer is known to remove, as a noun phrase. Without this or `id`, nothing is known of it. */
  removes?: string;
  /** The total size of the disks. */
  bytes?: number;
}

export interface PlannedStep {
  object: ObjectRef;
  /** `wait`: it goes by itself. `stay`: nothing may delete it, so what it needs stays too. */
  action: "delete" | "wait" | "stay";
  /** Why it is part of the teardown. */
  reason: string;
  /** What goes with it. */
  cascade: readonly ObjectRef[];
}

/** Each of `before` is gone before any of `after` is deleted. Both name steps. */
export interface PlannedEdge {
  before: readonly ObjectRef[];
  after: readonly ObjectRef[];
  evidence: string;
  certainty: "evidence" | "guess";
}

export interface Disk {
  /** The PersistentVolume or VolumeSnapshotContent. */
  object: ObjectRef;
  handle?: string;
  claim?: ObjectRef;
}

export interface Balancer {
  /** The Service, Ingress or Gateway. */
  object: ObjectRef;
  /** The host names or IP addresses that its status shows. */
  addresses: readonly string[];
}

/** An object that is data or stands for something outside the cluster, other than a disk, a load balancer or a node. */
export interface OutsideResource {
  object: ObjectRef;
  /** `data` is any other data, such as a topic, a bucket or a storage pool. */
  standsFor?: "database" | "backup" | "cluster" | "data";
  /** Such as an ARN or a self link. */
  id?: string;
}

/** What goes outside the cluster. */
export interface Losses {
  disks: readonly Disk[];
  balancers: readonly Balancer[];
  outside?: readonly OutsideResource[];
}

export interface Kept {
  object: ObjectRef;
  reason: string;
  /** One of the target's own objects, which a keep marker spared. */
  abandoned: boolean;
  /** The disk or snapshot that stays with it. */
  handle?: string;
  /** Set for a load balancer. */
  addresses?: readonly string[];
}

export function allLosses(each: readonly Partial<Losses>[]): Losses {
  return {
    disks: each.flatMap(({ disks = [] }) => disks),
    balancers: each.flatMap(({ balancers = [] }) => balancers),
    outside: each.flatMap(({ outside = [] }) => outside),
  };
}

/** What a teardown would delete, what that destroys outside the cluster, and what it would leave. */
export interface Effects extends Losses {
  deleted: readonly ObjectRef[];
  /** The deleted objects that a Pulumi stack or a set has in its state. */
  managed?: readonly { object: ObjectRef; manager: string }[];
  kept: readonly Kept[];
  /** What a deletion by hand harms, which a teardown would refuse to. Each reason reads after the object's name. */
  harmed?: readonly { object: ObjectRef; reason: string }[];
}

/** A change of policy whose plan is not refused, and what that plan does. */
export interface WayOn extends Effects {
  remedy: Remedy;
}

export interface PlannedHook {
  object: ObjectRef;
  weight: number;
  /** `running` and `succeeded` are an earlier run's doing. `unneeded`: nothing else of the target is left. */
  state: "due" | "running" | "succeeded" | "unneeded";
  /** It runs after the stages, and not before them. */
  isPostDelete?: true;
}

/** What a teardown would do, from one live scan. */
export interface PlanSummary extends Effects {
  /** Set if the run begins by applying the admission policy that blocks creation. */
  blocksCreation?: true;
  /** The delete hooks, in their order. */
  hooks?: readonly PlannedHook[];
  /** Steps in one stage do not depend on each other. */
  stages: readonly (readonly PlannedStep[])[];
  edges: readonly PlannedEdge[];
  /** The UID of every object in the stages, and of the GitOps parents that are deleted after them. */
  uids: readonly string[];
  /** For a whole cluster on a known platform, the objects of this plan whose cloud resources go with the cluster anyway. */
  platform?: { name: string; deletedWithCluster: readonly ObjectRef[] };
  /** Why it would be refused; none if it would run. */
  refusals: readonly Finding[];
  /** The changes of policy that lift every refusal. The one that loses least comes first. */
  ways?: readonly WayOn[];
  /** The one of those that the first advice of each refusal leads to, if there is one. */
  remedy?: Remedy;
  warnings: readonly Notice[];
}

/** Like objects that are being waited for. */
export interface Waiting {
  example: ObjectRef;
  count: number;
  /** Such as `finalizer example.com/cleanup`. */
  reason: string;
}

/** An object that an unfinished teardown was waiting for, and that may lose its link to the target. */
export interface Leftover extends PinnedRef {
  /** A rerun that is given the same names finds it by itself. One that lists its target again does not. */
  isFoundByName: boolean;
}

export interface Outcome {
  /** `blocked`: something that waiting cannot cure, such as a denial or a missing driver. */
  result: "done" | "refused" | "blocked" | "timeout" | "interrupted";
  /** What was seen to go, by whoever's hand. */
  gone: readonly ObjectRef[];
  /** The disks and load balancers of what was seen to go. Absent if the run ended at its plan. */
  losses?: Losses;
  /** Those of what is left, which go on billing. */
  remaining?: Losses;
  /** How many objects this run deleted or released, counting writes whose answer never came. */
  written: number;
  /** The hooks that this run started. */
  hooks?: readonly ObjectRef[];
  left: readonly ObjectRef[];
  leftovers?: readonly Leftover[];
  kept: readonly Kept[];
  stages: readonly { objects: number; seconds: number }[];
  seconds: number;
  findings: readonly Finding[];
  ways?: readonly WayOn[];
  remedy?: Remedy;
  /** How to take back what a run that failed has changed, apart from its deletions. */
  undo?: readonly Advice[];
}

/** Teardowns that ran one after the other, as one that ends as the last does. */
export function joinedOutcome(earlier: readonly Outcome[], last: Outcome): Outcome {
  const all = [...earlier, last];
  return {
    ...last,
    gone: all.flatMap(({ gone }) => gone),
    losses: allLosses(all.map(({ losses = {} }) => losses)),
    written: all.reduce((sum, { written }) => sum + written, 0),
    hooks: all.flatMap(({ hooks = [] }) => hooks),
    kept: all.flatMap(({ kept }) => kept),
    stages: all.flatMap(({ stages }) => stages),
    seconds: all.reduce((sum, { seconds }) => sum + seconds, 0),
  };
}

export type TeardownEvent =
  | { type: "planned"; plan: PlanSummary }
  | { type: "deleted"; object: ObjectRef; policy?: string }
  | { type: "gone"; object: ObjectRef }
  /** Sent after every read, whether or not anything changed. */
  | ({ type: "progress"; gone: number; total: number; seconds: number; waiting: readonly Waiting[] } & Pick<
      Outcome,
      "losses" | "remaining"
    >)
  | { type: "info"; notice: Notice }
  /** Each is sent once. Finalizer releases and kept objects are warnings. */
  | { type: "warning"; notice: Notice }
  /** The connection has failed, and its error is about to be thrown. */
  | { type: "disconnected"; leftovers: readonly Leftover[]; undo: readonly Advice[] }
  | { type: "finished"; outcome: Outcome };

/** The answer to "why is this still here?". */
export interface Explanation {
  findings: readonly Finding[];
  /** Named objects that exist and are not being deleted. */
  healthy: readonly ObjectRef[];
  /** Named objects that do not exist. */
  absent: readonly ObjectRef[];
  /** Objects that exist and have nearly the name of an absent one. */
  similar?: readonly ObjectRef[];
  /** How many objects began to go too recently to be asked about. */
  younger?: number;
  /** What could not be read. */
  warnings: readonly Notice[];
}
