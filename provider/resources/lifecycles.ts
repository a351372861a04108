import { InputError } from "../objects/input-error";
import type { Inputs } from "../objects/stored";
import { clusterGuard } from "./cluster-guard";
import { controllerGuard } from "./controller-guard";
import { csiDriverGuard, loadBalancerGuard, operatorGuard } from "./guard-kinds";
import type { Lifecycle } from "./lifecycle";
import { managedSet } from "./managed-set";
import { namespace } from "./namespace";
import { setObjects } from "./set-objects";

/** Stacks written by every earlier release name their resources by these keys. */
const LIFECYCLES: Readonly<Record<string, unknown>> = {
  ClusterGuard: clusterGuard,
  ControllerGuard: controllerGuard,
  CsiDriverGuard: csiDriverGuard,
  LoadBalancerGuard: loadBalancerGuard,
  ManagedSet: managedSet,
  ManagedSetObjects: setObjects,
  Namespace: namespace,
  OperatorGuard: operatorGuard,
};

export function lifecycleOf({ type }: Inputs): Lifecycle {
  if (Object.hasOwn(LIFECYCLES, type)) return LIFECYCLES[type] as Lifecycle;
  throw new InputError([`The installed pulumi-kubernetes-teardown has no ${type}. Upgrade the package.`]);
}
