import type { Settings } from "../contract/policy-table";
import type { PinnedRef } from "../contract/request";
import type { GuardFlags } from "./guard-target";
import type { Query } from "./lookup";

/** The flags as given. Those with a default are absent unless the user set them. */
export interface Flags extends GuardFlags, Settings {
  namespace?: string;
  allNamespaces?: boolean;
  kubeconfig?: string;
  context?: string;
  output?: "text" | "json" | "mermaid";
  all?: boolean;
  selector?: string;
  filename?: string[];
  wholeCluster?: boolean;
  /** In seconds. */
  olderThan?: number;
  leftover?: readonly PinnedRef[];
  yes?: boolean;
  verbose?: boolean;
  stack?: string;
  stackFile?: string;
  /** With a stack, the name or URN of the resource that is the cluster. */
  cluster?: string;
  receipt?: string;
  /** A recording or a dump, to read in place of a cluster. */
  from?: string;
}

export type Verb = "why" | "plan" | "delete";

export type TargetForm =
  | Exclude<Query, { type: "declared" }>
  | { type: "files"; paths: readonly string[] }
  /** The users of controllers, which the guard flags name. */
  | { type: "users" }
  | { type: "cluster" }
  /** The clusters that a stack's destroy deletes. */
  | { type: "stack" }
  | { type: "none" };

/** `record FILE`, which has no target. */
export interface RecordInvocation {
  verb: "record";
  path: string;
  flags: Flags;
}

/** A command line that has passed every check that needs no cluster. */
export interface Invocation {
  /** The words that start the program. */
  program: readonly string[];
  verb: Verb;
  selection: TargetForm;
  flags: Flags;
  /** What leads a printed command to the cluster, if the connection came from a stack and not from the flags. */
  kubectlFlags?: readonly string[];
}
