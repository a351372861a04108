import type * as pulumi from "@pulumi/pulumi";
import type { TeardownArgs } from "./args";
import { Guard } from "./guard";

/** The arguments of a `CsiDriverGuard`. */
export interface CsiDriverGuardArgs extends TeardownArgs {
  /** The driver's name, as `kubectl get csidrivers` shows it: `ebs.csi.aws.com`. */
  driver: pulumi.Input<string>;
}

/**
 * Holds a CSI driver until the pods, claims, snapshots, attachments and volumes that need it are gone, in-tree volumes
 * that were migrated to it included.
 */
export class CsiDriverGuard extends Guard {
  /** @internal */
  protected readonly resource: pulumi.CustomResource;

  /**
   * @param name - The component's name, by which overrides address it.
   * @param args - What to guard, and what a destroy may do.
   * @param opts - List the controller in `dependsOn`, with all else that must outlive the wait.
   */
  constructor(name: string, args: CsiDriverGuardArgs, opts?: pulumi.ComponentResourceOptions) {
    super("CsiDriverGuard", name, args, opts);
    this.resource = this.declareGuard("CsiDriverGuard", args);
    this.registerOutputs();
  }
}
