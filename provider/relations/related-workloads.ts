import { distinct } from "../objects/collections";
import { KIND } from "../objects/kinds";
import type { LiveObject } from "../objects/object";
import { perObject, type World } from "../objects/world";
import { podDependenciesOf } from "./pod-dependencies";
import { claimsOf } from "./volumes";
import { backendsOf } from "./webhooks";
import { settingsOf, topWorkloads } from "./workloads";

/** `http://NAME`, or `NAME:PORT`, where the name may go on with a namespace and `.svc`. */
const ADDRESS = /(?:\/\/|(?<![\w.-])(?=[\w.-]+:\d))([a-z][-a-z0-9]*)(?:\.([-a-z0-9]+))?/g;
const FAMILY_LABELS = ["app.kubernetes.io/part-of", "app.kubernetes.io/instance"];

function servicesNamedBy(world: World, workload: LiveObject): LiveObject[] {
  const addresses = settingsOf(workload).flatMap((setting) => [...setting.matchAll(ADDRESS)]);
  return distinct(
    addresses.map(([, name, namespace = workload.namespace]) => world.find(KIND.service, name, namespace)),
  );
}

/** One that mounts a claim is left out: a storage operator's finalizer may be waiting for that claim to go. */
function isSibling(world: World, workload: LiveObject, other: LiveObject): boolean {
  return (
    other !== workload &&
    other.namespace === workload.namespace &&
    FAMILY_LABELS.some((key) => key in workload.labels && workload.labels[key] === other.labels[key]) &&
    claimsOf(world, other).length === 0
  );
}

/** What a controller may call on: Services that its settings name, the other parts of its install, and their needs. */
export const relatedWorkloadsOf: (world: World, workload: LiveObject) => readonly LiveObject[] = perObject(
  (world, workload) => {
    const siblings = topWorkloads(world).filter((other) => isSibling(world, workload, other));
    const named = servicesNamedBy(world, workload);
    const inFront = world
      .all(KIND.service)
      .filter((service) => siblings.length > 0 && backendsOf(world, service).some((one) => siblings.includes(one)));
    const workloads = [...siblings, ...named.flatMap((service) => backendsOf(world, service))];
    return distinct([...named, ...inFront, ...workloads, ...workloads.flatMap((one) => podDependenciesOf(world, one))]);
  },
);
