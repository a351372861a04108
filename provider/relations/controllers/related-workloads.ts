import { distinct } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import type { LiveObject } from "../../objects/object";
import { perObject, type World } from "../../objects/world";
import { servicesAddressedIn } from "../network/addresses";
import { podDependenciesOf } from "./pod-dependencies";
import { claimsOf } from "../storage/volumes";
import { backendsOf } from "../admission/webhooks";
import { settingsOf, topWorkloadsIn } from "../workloads";

const FAMILY_LABELS = ["app.kubernetes.io/part-of", "app.kubernetes.io/instance"];

function servicesNamedBy(world: World, workload: LiveObject): LiveObject[] {
  const { namespace } = workload;
  return distinct(settingsOf(workload).flatMap((setting) => servicesAddressedIn(world, setting, { namespace })));
}

/**
 * Whether the two are parts of one install. A workload that mounts a claim is left out, because a storage operator's
 * finalizer may be waiting for that claim to go.
 */
function isSibling(world: World, workload: LiveObject, other: LiveObject): boolean {
  return (
    other !== workload &&
    FAMILY_LABELS.some((key) => key in workload.labels && workload.labels[key] === other.labels[key]) &&
    claimsOf(world, other).length === 0
  );
}

/** The Service, the workloads behind it, and what those run with. */
export function withBackends(world: World, service: LiveObject): LiveObject[] {
  const backends = backendsOf(world, service);
  return [service, ...backends, ...backends.flatMap((backend) => podDependenciesOf(world, backend))];
}

/** What a controller may call on: Services that its settings name, the other parts of its install, and their needs. */
export const relatedWorkloadsOf: (world: World, workload: LiveObject) => readonly LiveObject[] = perObject(
  (world, workload) => {
    const siblings = topWorkloadsIn(world, workload.namespace).filter((other) => isSibling(world, workload, other));
    const named = servicesNamedBy(world, workload);
    const inFront = world
      .allIn([workload.namespace], KIND.service)
      .filter((service) => siblings.length > 0 && backendsOf(world, service).some((one) => siblings.includes(one)));
    return distinct([
      ...named.flatMap((service) => withBackends(world, service)),
      ...inFront,
      ...siblings.flatMap((sibling) => [sibling, ...podDependenciesOf(world, sibling)]),
    ]);
  },
);
