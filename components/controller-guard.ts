import * as pulumi from "@pulumi/pulumi";
import type { TeardownArgs } from "./args";
import { Guard } from "./guard";
import { installObjects } from "./install-objects";
import { toOutput } from "./sdk/internals";

/** A controller that the program does not declare, such as a cloud's add-on. */
export interface WorkloadArgs {
  /** The workload's namespace. */
  namespace: pulumi.Input<string>;
  /** `Deployment`, `DaemonSet` or `StatefulSet`, in any of kubectl's spellings. */
  kind: pulumi.Input<string>;
  /** The workload's name. */
  name: pulumi.Input<string>;
}

/** The arguments of a `ControllerGuard`. */
export interface ControllerGuardArgs extends TeardownArgs {
  /**
   * The controller's install: a Helm `Chart` or `Release`, a `ConfigGroup` or `ConfigFile`, a `ManagedSet`, a workload,
   * a workload's address, or a list of them. The guard depends on them by itself.
   */
  controller: pulumi.Input<pulumi.Resource | WorkloadArgs | pulumi.Input<pulumi.Resource | WorkloadArgs>[]>;
}

/**
 * Holds a controller until nothing needs it, with nothing to name: the live cluster shows which CSI drivers, CRDs,
 * finalizers and load balancer classes it serves.
 */
export class ControllerGuard extends Guard {
  /** @internal */
  protected readonly resource: pulumi.CustomResource;

  /**
   * @param name - The component's name, by which overrides address it.
   * @param args - What to guard, and what a destroy may do.
   * @param opts - List in `dependsOn` all else that must outlive the wait.
   */
  constructor(name: string, args: ControllerGuardArgs, opts?: pulumi.ComponentResourceOptions) {
    const given = (args as ControllerGuardArgs | undefined)?.controller;
    super("ControllerGuard", name, args, opts, { related: given });
    const controllers = toOutput(given ?? []).apply((value): unknown[] => [value].flat());
    const dependsOn = controllers.apply((all) => all.filter((each) => pulumi.Resource.isInstance(each)));
    const controller = controllers.apply((all) => pulumi.all(all.map(installObjects))).apply((lists) => lists.flat());
    // Names are not secret, but Pulumi marks a whole list as secret if one of the objects in it is a Secret.
    this.resource = this.declareGuard(
      "ControllerGuard",
      { ...args, controller: pulumi.unsecret(controller) },
      { options: { dependsOn } },
    );
    this.registerOutputs();
  }
}
