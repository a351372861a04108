import { isKind } from "../objects/bodies";
import { distinct } from "../objects/collections";
import { isCustom, KIND } from "../objects/kinds";
import { groupOfCrd, resourceName, type ApiKind, type GroupKind, type LiveObject } from "../objects/object";
import type { World } from "../objects/world";
import { classesNamedBy } from "./classes";
import { csiPlugins, type Plugin } from "./csi-plugins";
import { grantsOf, Right, rightIn } from "./rbac";
import { NOTHING_SERVED, type Classes, type Served } from "./served";
import { accountOf, runningPodsOf, topWorkloads } from "./workloads";

/** Several controllers share these kinds, so only a class or a driver says whose an object is. */
export function isSharedKind({ group }: Pick<GroupKind, "group">): boolean {
  return /^(gateway\.networking\.(x-)?k8s\.io|(group)?snapshot\.storage\.k8s\.io)$/.test(group);
}

/**
 * What these objects serve together. It decides what may be deleted, so it takes only evidence that is about this
 * install and no other. With `leaving`, they are about to go: what another workload goes on serving does not count.
 */
export function servedBy(world: World, install: ReadonlySet<LiveObject>, { leaving }: { leaving: boolean }): Served {
  const inside = topWorkloads(world).filter((workload) => install.has(workload));
  // What runs under one of the install's accounts, such as an agent that it made, is no rival.
  const outside = topWorkloads(world).filter((workload) => {
    const account = world.find(KIND.account, accountOf(workload), workload.namespace);
    return !install.has(workload) && !(account !== undefined && install.has(account));
  });
  const namesOf = (key: string): string[] => [...install].filter((one) => isKind(one, key)).map(({ name }) => name);
  // A second install often keeps the default flag beside a class of its own, so a flag is the last resort.
  const classesOf = (type: keyof Classes, declared: string[] = []): string[] => {
    if (declared.length > 0) return declared;
    const namedBy = (workloads: LiveObject[]): string[] => workloads.flatMap((one) => classesNamedBy(world, one, type));
    const contested = namedBy(outside);
    return distinct(namedBy(inside)).filter((name) => !contested.includes(name));
  };
  const own = namesOf(KIND.crd).filter((name) => !isSharedKind({ group: groupOfCrd(name) }));
  const apart = servedApart(world, inside, outside).filter(({ crd }) => !own.includes(crd));
  return {
    ...NOTHING_SERVED,
    drivers: distinct([...namesOf(KIND.csiDriver), ...driversRunBy(world, install, leaving)]),
    crds: [...own, ...apart.map(({ crd }) => crd)],
    servedOnlyIn: Object.fromEntries(apart.flatMap(({ crd, namespaces }) => (namespaces ? [[crd, namespaces]] : []))),
    classes: {
      ingress: classesOf("ingress", namesOf(KIND.ingressClass)),
      loadBalancer: classesOf("loadBalancer"),
      gateway: classesOf("gateway", namesOf(KIND.gatewayClass)),
    },
  };
}

function driversRunBy(world: World, install: ReadonlySet<LiveObject>, leaving: boolean): (string | undefined)[] {
  const plugins = csiPlugins(world);
  const runs = ({ workload }: Plugin): boolean => runningPodsOf(world, workload).length > 0;
  const hasSuccessor = (plugin: Plugin): boolean =>
    plugins.some(
      (other) =>
        !install.has(other.workload) &&
        other.driver === plugin.driver &&
        other.role === plugin.role &&
        (runs(other) || !runs(plugin)),
    );
  return plugins
    .filter((plugin) => install.has(plugin.workload) && (leaving ? !hasSuccessor(plugin) : plugin.role === "node"))
    .map(({ driver }) => driver);
}

/** CRDs whose `status` or `finalizers` the install's RBAC names, where no other workload's does. */
function servedApart(
  world: World,
  inside: readonly LiveObject[],
  outside: readonly LiveObject[],
): { crd: string; namespaces?: string[] }[] {
  const grantsIn = (workloads: readonly LiveObject[]) => distinct(workloads.flatMap((one) => grantsOf(world, one)));
  const ours = grantsIn(inside);
  if (ours.length === 0) return [];
  const theirs = grantsIn(outside);
  // "" stands for every namespace.
  const placesOf = (grants: typeof ours, kind: ApiKind): string[] =>
    distinct(
      grants.filter((one) => rightIn(one, kind) === Right.subresource).map(({ binding }) => binding.namespace ?? ""),
    );
  return world.kinds.flatMap((kind) => {
    const kindsToPoll = isCustom(kind) && !isSharedKind(kind) ? placesOf(ours, kind) : [];
    if (kindsToPoll.length === 0) return [];
    const taken = placesOf(theirs, kind);
    const crd = resourceName(kind);
    if (kindsToPoll.includes("")) return taken.length === 0 ? [{ crd }] : [];
    const namespaces =
      taken.includes("") || !kind.namespaced ? [] : kindsToPoll.filter((place) => !taken.includes(place));
    return namespaces.length === 0 ? [] : [{ crd, namespaces }];
  });
}
