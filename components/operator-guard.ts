import type * as pulumi from "@pulumi/pulumi";
import type { TeardownArgs } from "./args";
import { Guard } from "./guard";

/** The arguments of an `OperatorGuard`. At least one list must name something. A trailing `*` matches a prefix. */
export interface OperatorGuardArgs extends TeardownArgs {
  /**
   * API groups whose custom resources the operator serves: `cert-manager.io`.
   * @default none
   */
  groups?: pulumi.Input<pulumi.Input<string>[]>;
  /**
   * CRDs whose instances it serves: `certificates.cert-manager.io`.
   * @default none
   */
  crds?: pulumi.Input<pulumi.Input<string>[]>;
  /**
   * Finalizers that it serves, on objects of any kind.
   * @default none
   */
  finalizers?: pulumi.Input<pulumi.Input<string>[]>;
}

/**
 * Holds an operator and its CRDs until its custom resources, the objects that have its finalizers, and all that they
 * own are gone.
 */
export class OperatorGuard extends Guard {
  /** @internal */
  protected readonly resource: pulumi.CustomResource;

  /**
   * @param name - The component's name, by which overrides address it.
   * @param args - What to guard, and what a destroy may do.
   * @param opts - List the controller in `dependsOn`, with all else that must outlive the wait.
   */
  constructor(name: string, args: OperatorGuardArgs, opts?: pulumi.ComponentResourceOptions) {
    super("OperatorGuard", name, args, opts);
    this.resource = this.declareGuard("OperatorGuard", args);
    this.registerOutputs();
  }
}
