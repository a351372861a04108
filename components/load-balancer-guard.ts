import type * as pulumi from "@pulumi/pulumi";
import type { TeardownArgs } from "./args";
import { Guard } from "./guard";

/** The arguments of a `LoadBalancerGuard`. With no class given it answers for all; otherwise only for those named. */
export interface LoadBalancerGuardArgs extends TeardownArgs {
  /**
   * Ingresses of these classes.
   * @default all if no class of any kind is given, otherwise none
   */
  ingressClasses?: pulumi.Input<pulumi.Input<string>[]>;
  /**
   * Services whose `spec.loadBalancerClass` is one of these.
   * @default all if no class of any kind is given, otherwise none
   */
  loadBalancerClasses?: pulumi.Input<pulumi.Input<string>[]>;
  /**
   * Gateways of these classes.
   * @default all if no class of any kind is given, otherwise none
   */
  gatewayClasses?: pulumi.Input<pulumi.Input<string>[]>;
}

/**
 * Holds a load balancer controller until the LoadBalancer Services, Ingresses and Gateways that it serves, and what
 * was generated for them, are gone.
 */
export class LoadBalancerGuard extends Guard {
  /** @internal */
  protected readonly resource: pulumi.CustomResource;

  /**
   * @param name - The component's name, by which overrides address it.
   * @param args - What to guard, and what a destroy may do.
   * @param opts - List the controller in `dependsOn`, with all else that must outlive the wait.
   */
  constructor(name: string, args?: LoadBalancerGuardArgs, opts?: pulumi.ComponentResourceOptions) {
    super("LoadBalancerGuard", name, args, opts);
    this.resource = this.declareGuard("LoadBalancerGuard", args);
    this.registerOutputs();
  }
}
