import * as pulumi from "@pulumi/pulumi";
import type { TeardownArgs } from "./args";
import { warnIfClusterStays, warnOfLaterResources } from "./cluster-warnings";
import { Guard } from "./guard";
import { isRemote, toOutput, urnOf } from "./sdk/internals";

/** The arguments of a `ClusterGuard`. */
export interface ClusterGuardArgs extends Omit<TeardownArgs, "namespaces" | "labelSelector" | "outOfScope"> {
  /**
   * The resource that creates the cluster, of any provider, or a component that holds it. The guard deletes nothing
   * unless the stack is about to delete this.
   */
  cluster: pulumi.Input<pulumi.Resource>;
  /**
   * What to do about load balancers, nodes that a controller launched, and the workloads in the way of either or of a
   * claim. `wait` refuses while there are any, and `keep` leaves them.
   * @default "delete"
   */
  dependents?: pulumi.Input<"wait" | "keep" | "delete">;
  /**
   * The same choice for other objects with a controller's finalizer, which may stand for a database, a bucket or
   * another cluster.
   * @default "wait"
   */
  external?: pulumi.Input<"wait" | "keep" | "delete">;
  /**
   * Exceptions to `external`. A key is an API group, such as `rds.services.k8s.aws`, or a kind with its group, such as
   * `Bucket.s3.services.k8s.aws`. The more exact key wins.
   * @default none
   */
  externalKinds?: pulumi.Input<Record<string, pulumi.Input<"wait" | "keep" | "delete">>>;
}

/**
 * Holds a cluster, and all else that was declared before the guard, until nothing in the cluster holds anything outside
 * it: load balancers, disks, autoscaled nodes and what operators made. Make it the program's last line.
 */
export class ClusterGuard extends Guard {
  /** @internal */
  protected readonly resource: pulumi.CustomResource;

  /**
   * @param name - The component's name, by which overrides address it.
   * @param args - The cluster, and what a destroy may do.
   * @param opts - Give the cluster's Kubernetes `provider`, unless the arguments have a `kubeconfig` or `context`.
   */
  constructor(name: string, args: ClusterGuardArgs, opts?: pulumi.ComponentResourceOptions) {
    super("ClusterGuard", name, args, opts, { mustNameCluster: true });
    const { cluster, dependents, ...rest } = args ?? {};
    const given = toOutput(cluster);
    // The parts of a local component are held with the rest of the stack. To depend on it could make a cycle.
    const dependsOn = given.apply((value) =>
      pulumi.CustomResource.isInstance(value) || (pulumi.Resource.isInstance(value) && isRemote(value)) ? [value] : [],
    );
    const urn = given.apply(async (value) => {
      // The provider refuses whatever is not a URN. The value itself is not passed on, since it may be a kubeconfig.
      if (!pulumi.Resource.isInstance(value)) return value === undefined ? undefined : "";
      await warnIfClusterStays(value, this);
      return urnOf(value);
    });
    this.resource = this.declareResource(
      "ClusterGuard",
      { ...rest, dependents: dependents ?? "delete", cluster: pulumi.unsecret(urn) },
      { options: { dependsOn } },
    );
    this.registerOutputs();
    this.holdStack().coverStack();
    warnOfLaterResources(this);
  }
}
