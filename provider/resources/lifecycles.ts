import { InputError } from "../objects/input-error";
import type { Inputs, State } from "../objects/stored";
import { clusterGuard, clusterGuardBackstop } from "./guards/cluster-guard";
import { controllerGuard } from "./guards/controller-guard";
import { csiDriverGuard, loadBalancerGuard, operatorGuard } from "./guards/guard-kinds";
import type { Lifecycle } from "./lifecycle";
import { managedSet } from "./sets/managed-set";
import { namespace } from "./sets/namespace";
import { setObjects } from "./sets/set-objects";
import { parseWith } from "../policy/validation";
import type { DestroyView, PlannedDelete } from "../stack/destroy-preview/planned-delete";

/** Stacks written by every earlier release name their resources by these keys. */
const LIFECYCLES: Readonly<Record<string, unknown>> = {
  ClusterGuard: clusterGuard,
  ClusterGuardBackstop: clusterGuardBackstop,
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

/** What a whole destroy would ask of the engine for this resource. */
export async function planDelete(state: State, view: DestroyView): Promise<PlannedDelete> {
  const lifecycle = lifecycleOf(state);
  parseWith(lifecycle.args, state.args);
  if (!lifecycle.planDelete) throw new Error(`A ${state.type} cannot be previewed.`);
  return lifecycle.planDelete(state, view);
}
