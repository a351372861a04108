import type * as pulumi from "@pulumi/pulumi";

/** A finalizer that may be removed by force. Whatever its controller had left to clean up then leaks. */
export interface FinalizerReleaseArgs {
  /** The finalizer's exact name. Kubernetes' own protective finalizers are refused. */
  name: pulumi.Input<string>;
  /**
   * How long an object must have been terminating first.
   * @default 60
   */
  afterSeconds?: pulumi.Input<number>;
}

/** The arguments that every component takes. Whatever deletes or forces acts only in a whole `pulumi destroy`. */
export interface TeardownArgs {
  /**
   * What to do about live objects that depend on the target and that it did not create. `wait` waits for those on
   * their way out, and refuses once another has stayed for 15 seconds. `keep` leaves them, warns and goes on.
   * `delete` deletes them, from their top owner.
   * @default "wait"
   */
  dependents?: pulumi.Input<"wait" | "keep" | "delete">;
  /**
   * The same choice for claims and snapshots that the component did not create. Only `delete` ever destroys data.
   * @default "wait"
   */
  volumes?: pulumi.Input<"wait" | "keep" | "delete">;
  /**
   * The namespaces that `delete` and `releaseFinalizers` may touch. An empty list is an error.
   * @default all namespaces
   */
  namespaces?: pulumi.Input<pulumi.Input<string>[]>;
  /**
   * The objects that `delete` and `releaseFinalizers` may touch, as in `kubectl -l`. An empty one is an error.
   * @default all objects
   */
  labelSelector?: pulumi.Input<string>;
  /**
   * What to do about a dependent outside `namespaces` or `labelSelector`. `ignore` is for a tenant of a shared
   * cluster, whose controller stays.
   * @default "refuse"
   */
  outOfScope?: pulumi.Input<"refuse" | "ignore">;
  /**
   * Whether markers such as `helm.sh/resource-policy: keep` protect an object.
   * @default "respect"
   */
  keepMarkers?: pulumi.Input<"respect" | "ignore">;
  /**
   * Finalizers that may be removed from objects that stay terminating.
   * @default none
   */
  releaseFinalizers?: pulumi.Input<pulumi.Input<FinalizerReleaseArgs>[]>;
  /**
   * How owners are deleted. `auto` gives the guarantee of `foreground` without queueing behind the garbage collector.
   * @default "auto"
   */
  propagation?: pulumi.Input<"auto" | "foreground" | "background">;
  /**
   * The limit for the whole delete.
   * @default the resource option `customTimeouts.delete`, or else 600
   */
  timeoutSeconds?: pulumi.Input<number>;
  /**
   * An extra wait at the end, for clean-up that the API does not show.
   * @default 0, or 10 where a volume's driver does not attach
   */
  settleSeconds?: pulumi.Input<number>;
  /**
   * A kubeconfig's text or path. It is stored as a secret.
   * @default that of the component's Kubernetes provider, else of its `controller` or `dependsOn`, else the stack's
   * `kubernetes:kubeconfig`, else the ambient one
   */
  kubeconfig?: pulumi.Input<string>;
  /**
   * The kubeconfig's context.
   * @default inherited with `kubeconfig`, else the current context
   */
  context?: pulumi.Input<string>;
  /**
   * Forget the component if its cluster does not answer at delete time. It never covers rejected credentials.
   * @default the provider's setting, else `PULUMI_K8S_DELETE_UNREACHABLE`, else false
   */
  deleteUnreachable?: pulumi.Input<boolean>;
}
