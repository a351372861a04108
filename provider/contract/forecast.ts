// What a whole destroy of a Pulumi stack would do, beyond the plan of any one teardown.
import type { ObjectRef } from "../objects/object";
import type { Losses, PlanSummary } from "./events";

export type { PlainRef } from "./removal";

/** What a whole destroy would do for one of this package's components. */
export interface ComponentForecast {
  urn: string;
  /** The URN that the resource has stored. It differs from `urn` after `pulumi stack rename`. */
  logUrn: string;
  name: string;
  /** Such as `CsiDriverGuard`. */
  type: string;
  /** Such as "CSI driver ebs.csi.aws.com". */
  title: string;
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

export interface StackForecast {
  /** In the order of their deletion. */
  components: readonly ComponentForecast[];
  /** What goes with the objects that Pulumi deletes by itself, in the clusters of those components. */
  byPulumi: Losses & { objects: readonly ObjectRef[] };
  /** The URNs of the resources that Pulumi refuses to delete. */
  protectedUrns: readonly string[];
}
