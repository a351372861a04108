import * as pulumi from "@pulumi/pulumi";
import type { TeardownArgs } from "./args";

/** The arguments of the components that create objects. */
export interface OwningArgs extends TeardownArgs {
  /**
   * Take over objects that exist already, and fields that another manager has set. What is adopted is deleted with
   * the rest.
   * @default false
   */
  adopt?: pulumi.Input<boolean>;
  /**
   * `orphan` leaves the component's objects in the cluster, without its labels, instead of deleting or pruning them.
   * @default "delete"
   */
  deletionPolicy?: pulumi.Input<"delete" | "orphan">;
}

/** @internal */
export function owningInputs({ customTimeouts }: pulumi.ComponentResourceOptions = {}): pulumi.Inputs {
  return {
    stack: [organization(), pulumi.getProject(), pulumi.getStack()].join("/"),
    applyTimeouts: { create: customTimeouts?.create, update: customTimeouts?.update },
  };
}

/**
 * The stack's name for `pulumi --stack`. Only Pulumi Cloud has organizations. Other backends report the name
 * "organization", which their older layout does not accept.
 * @internal
 */
export function stackName(): string {
  const stack = pulumi.getStack();
  return organization() === "organization" ? stack : [organization(), pulumi.getProject(), stack].join("/");
}

/** The mocks of a program's own unit tests seldom name one. */
function organization(): string {
  try {
    return pulumi.getOrganization();
  } catch {
    return "organization";
  }
}

/**
 * An output that was declared with `undefined` among the resource's inputs.
 * @internal
 */
export function outputOf<T>(resource: pulumi.CustomResource, name: string): pulumi.Output<T> {
  return Reflect.get(resource, name) as pulumi.Output<T>;
}
