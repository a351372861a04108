import { isKind } from "../objects/bodies";
import { distinct } from "../objects/collections";
import { isCustom, KIND } from "../objects/kinds";
import { resourceName, type ApiKind, type GroupKind, type LiveObject } from "../objects/object";
import type { World } from "../objects/world";
import { csiPlugins, type Plugin } from "./csi-plugins";
import { NO_DUTIES, type Duties } from "./duties";
import { grantsOf, Right, rightIn } from "./rbac";
import { runningPodsOf, settingsOf, topWorkloads } from "./workloads";

/** Several controllers share these kinds, so only a class or a driver says whose an object is. */
export function isSharedKind({ group }: Pick<GroupKind, "group">): boolean {
  return /^(gateway\.networking\.(x-)?k8s\.io|(group)?snapshot\.storage\.k8s\.io)$/.test(group);
}

/**
 * What these objects serve together. It decides what may be deleted, so it takes only evidence that is about this
 * install and no other. With `leaving`, they are about to go: what another workload goes on serving does not count.
 */
export function dutiesOf(world: World, install: ReadonlySet<LiveObject>, { leaving }: { leaving: boolean }): Duties {
  const inside = topWorkloads(world).filter((workload) => install.has(workload));
  const outside = topWorkloads(world).filter((workload) => !install.has(workload));
  const namesOf = (key: string): string[] => [...install].filter((one) => isKind(one, key)).map(({ name }) => name);
  const classesOf = (flag: RegExp, key?: string): string[] => {
    const others = leaving ? flagValues(outside, flag) : [];
    return distinct([...(key ? namesOf(key) : []), ...flagValues(inside, flag).filter((one) => !others.includes(one))]);
  };
  const own = namesOf(KIND.crd).filter((name) => !isSharedKind({ group: name.slice(name.indexOf(".") + 1) }));
  const apart = servedApart(world, inside, outside).filter(({ crd }) => !own.includes(crd));
  return {
    ...NO_DUTIES,
    drivers: distinct([...namesOf(KIND.csiDriver), ...driversRunBy(world, install, leaving)]),
    crds: [...own, ...apart.map(({ crd }) => crd)],
    servedOnlyIn: Object.fromEntries(apart.flatMap(({ crd, namespaces }) => (namespaces ? [[crd, namespaces]] : []))),
    classes: {
      ingress: classesOf(/^--?ingress-class(-name)?$/, KIND.ingressClass),
      loadBalancer: classesOf(/^--?(load-?balancer|lb)-class$/),
      gateway: classesOf(/^--?gateway-?class(-name)?$/, KIND.gatewayClass),
    },
  };
}

function flagValues(workloads: readonly LiveObject[], flag: RegExp): string[] {
  return workloads.flatMap((workload) =>
    settingsOf(workload).flatMap((setting, index, settings) => {
      const [name = "", value = settings[index + 1]] = setting.split("=");
      return flag.test(name) && value && !value.startsWith("-") ? [value] : [];
    }),
  );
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
    const places = isCustom(kind) && !isSharedKind(kind) ? placesOf(ours, kind) : [];
    if (places.length === 0) return [];
    const taken = placesOf(theirs, kind);
    const crd = resourceName(kind);
    if (places.includes("")) return taken.length === 0 ? [{ crd }] : [];
    const namespaces = taken.includes("") || !kind.namespaced ? [] : places.filter((place) => !taken.includes(place));
    return namespaces.length === 0 ? [] : [{ crd, namespaces }];
  });
}
