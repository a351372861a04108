import { DynamicProvider } from "./host/dynamic-provider";
import { controllerGuard } from "./resources/controller-guard";
import { csiDriverGuard, loadBalancerGuard, operatorGuard } from "./resources/guard-kinds";
import { managedSet } from "./resources/managed-set";
import { namespace } from "./resources/namespace";
import { setObjects } from "./resources/set-objects";

/**
 * What the stub in a stack's state calls; it is not for programs. Stacks written by every earlier release load it by
 * this name, and name their resources by these types.
 */
export const provider: object = new DynamicProvider({
  ControllerGuard: controllerGuard,
  CsiDriverGuard: csiDriverGuard,
  LoadBalancerGuard: loadBalancerGuard,
  ManagedSet: managedSet,
  ManagedSetObjects: setObjects,
  Namespace: namespace,
  OperatorGuard: operatorGuard,
});
