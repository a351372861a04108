// What a whole destroy of a Pulumi stack would do, beyond the plan of any one teardown.
import type { ObjectRef } from "../objects/object";
import type { Losses, PlanSummary } from "./events";
import type { Casualty } from "./removal";

/** What a whole destroy would do for one of this package's components. */
export interface ComponentPlan {
  urn: string;
  /** The URN that the resource has stored. It differs from `urn` after `pulumi stack rename`. */
  logUrn: string;
  name: string;
  /** Such as `CsiDriverGuard`. */
  type: string;
  /** Such as "CSI driver ebs.csi.aws.com". */
  title: string;
  /** The API server that it has recorded. */
  server?: string;
  /** Components in one step are deleted together. The first step is 1. */
  step: number;
  result:
    | { type: "plan"; plan: PlanSummary }
    /** Its delete would leave the cluster alone. */
    | { type: "idle"; reason: string }
    /** Its delete would fail, or what it would do could not be found out. */
    | { type: "error"; error: Error };
  /** Faults in how the program orders it. */
  warnings: readonly string[];
}

/** What stays outside a cluster that is deleted without a drain, and goes on billing. */
export interface Leaks extends Losses {
  /** The nodes whose machines a controller has launched. */
  nodes: readonly ObjectRef[];
}

/** What a whole destroy would do to one of the clusters that the stack uses. */
export interface ClusterPlan {
  server: string;
  /** The resource that creates it. Absent if the stack only connects to it. */
  urn?: string;
  /** Only a sign says that this resource creates it. */
  isGuess: boolean;
  /** Why the destroy leaves it running, if it does. */
  stays?: string;
  /** Set if it goes and no guard drains it. */
  undrained?: {
    leaks: Leaks;
    /** What `delete --stack` would do. */
    plan: PlanSummary;
    /** A failed update has left only the guard's backstop, which refuses the destroy, so that nothing leaks. */
    isRefused: boolean;
  };
  /** The objects that are still there when Pulumi removes the controller that must clean up after them. */
  stranded: readonly Casualty[];
  /** Other reasons why the destroy could not finish. */
  problems: readonly string[];
  warnings: readonly string[];
}

export interface StackPlan {
  /** In the order of their deletion. */
  components: readonly ComponentPlan[];
  clusters: readonly ClusterPlan[];
  /** The providers and clusters that could not be looked at, such as "provider eks". */
  unchecked: readonly { label: string; error: Error }[];
  /** What goes with the objects that Pulumi deletes by itself. */
  byPulumi: Losses & { objects: readonly ObjectRef[] };
  /** The URNs of the resources that Pulumi refuses to delete. */
  protectedUrns: readonly string[];
}
