import { isKind } from "../../../objects/bodies";
import { distinct } from "../../../objects/collections";
import { KIND, parseKindKey } from "../../../objects/kinds";
import { nameOf, type LiveObject } from "../../../objects/object";
import type { World } from "../../../objects/world";
import { classesNamedBy, CLASS_KINDS, controllersOfClass, signsOfClass } from "../../../relations/network/classes";
import { domainOf } from "../../../relations/controllers/domains";
import { controllerFinalizers } from "../../../relations/finalizers";
import { namesIn, type Install } from "../../../relations/controllers/install";
import {
  classesByKind,
  generatedFor,
  isLoadBalancer,
  LOAD_BALANCER_KINDS,
  namedClassOf,
} from "../../../relations/network/load-balancers";
import type { Classes } from "../../../relations/controllers/served";
import { grantsOf } from "../../../relations/controllers/rbac";
import { topWorkloads } from "../../../relations/workloads";
import { leftBehindBy, ofKinds, unmatchedIn, type Dependent, type DependentFinder } from "./finder";

/** The Services with a load balancer, the Ingresses and the Gateways of these classes. */
export const loadBalancers: DependentFinder<Classes | "all"> = {
  inferFrom: (world, install) => ({
    ingress: classesOf(world, install, "ingress"),
    loadBalancer: classesOf(world, install, "loadBalancer"),
    gateway: classesOf(world, install, "gateway"),
  }),

  needs(world, classes) {
    const keys = classesByKind(classes).map(([key]) => key);
    // A Gateway's load balancer is a Service, which must be seen to go.
    return ofKinds(world, keys.includes(KIND.gateway) ? [...keys, KIND.service] : keys);
  },

  *find(world, classes) {
    for (const [key, names] of classesByKind(classes)) {
      for (const object of world.all(key).filter(isLoadBalancer)) {
        const name = namedClassOf(object);
        if (names === "all" || names.includes(name ?? ""))
          yield { object, reason: `has a load balancer${name === undefined ? "" : ` of class ${name}`}` };
        else if (name === undefined && key === KIND.ingress) yield* classlessIngress(world, object, names);
        else if (name === undefined) yield* classlessService(object, names);
      }
    }
    const keys = classesByKind(classes).map(([key]) => key);
    for (const object of keys.length > 0 ? world.objects : []) {
      const parent = generatedFor(object);
      if (parent === undefined || !isKind(parent, ...keys) || world.at(parent) !== undefined) continue;
      // The parent is gone, and its class is unknown by now.
      const isProven = classes === "all" && hasFinalizerOfLabeller(object, parent.name);
      yield { object, reason: `was generated for ${nameOf(parent)}`, weak: isProven ? undefined : "await" };
    }
    yield* leftBehindBy(world, keys);
  },

  describe: (_world, classes) =>
    classesByKind(classes).map(([key, names]) => `${parseKindKey(key).kind} class ${[names].flat().join(", ")}`),

  unmatched: (world, classes) =>
    // A load balancer class has no object of its own, so it shows only while it is used and cannot be called a typo.
    (["ingress", "gateway"] as const).flatMap((type) => {
      if (classes === "all" || world.listFailureFor(parseKindKey(CLASS_KINDS[type]))) return [];
      const key = LOAD_BALANCER_KINDS[type];
      const known = [...world.all(CLASS_KINDS[type]).map(({ name }) => name), ...world.all(key).map(namedClassOf)];
      return unmatchedIn(`${parseKindKey(key).kind} class`, classes[type], known).map((unmatched) => ({
        ...unmatched,
        specFor: (names: readonly string[]) => ({ ingress: [], gateway: [], loadBalancer: [], [type]: names }),
      }));
    }),
};

/** A label is only a sign. The second is a finalizer from the project whose label names the parent. */
function hasFinalizerOfLabeller(object: LiveObject, parentName: string): boolean {
  const domains = controllerFinalizers(object).map(domainOf);
  return Object.entries(object.labels).some(([key, value]) => value === parentName && domains.includes(domainOf(key)));
}

function classesOf(world: World, install: Install, type: keyof Classes): string[] {
  const isOurs = (workload: LiveObject): boolean => install.workloads.has(workload);
  const key = type === "loadBalancer" ? undefined : CLASS_KINDS[type];
  const declared = key === undefined ? [] : namesIn(install, key);
  // A workload with no rights serves no class, and finding each class's controller has the whole cluster read.
  const hasRights = [...install.workloads].some((workload) => grantsOf(world, workload).length > 0);
  const served = (key === undefined || !hasRights ? [] : world.all(key)).filter((object) => {
    const controllers = controllersOfClass(world, object);
    return controllers.length > 0 && controllers.every(isOurs);
  });
  const namedBy = (workloads: LiveObject[]): string[] => workloads.flatMap((one) => classesNamedBy(world, one, type));
  // A second install often keeps the default flag beside a class of its own, so a flag is the last resort.
  const flagged = declared.length > 0 ? [] : namedBy([...install.workloads]);
  const contested = flagged.length === 0 ? [] : namedBy(topWorkloads(world).filter((one) => !isOurs(one)));
  return distinct([
    ...declared,
    ...served.map(({ name }) => name),
    ...flagged.filter((one) => !contested.includes(one)),
  ]);
}

/** Controllers differ on whether they serve an Ingress with no class, so being the default class is only one sign. */
function* classlessIngress(world: World, object: LiveObject, names: readonly string[]): Iterable<Dependent> {
  const [signs = []] = names.map((name) => signsOfClass(world, object, name)).sort((a, b) => b.length - a.length);
  const hasFinalizer = controllerFinalizers(object).length > 0;
  const reason = `has no class${signs.length === 0 ? "" : `, and ${signs.join(", and ")}`}`;
  if (signs.length > 1) yield { object, reason };
  else if (signs.length === 1) yield { object, reason, weak: hasFinalizer ? "refuse" : "warn" };
  else if (hasFinalizer) yield { object, reason: `${reason}, and has a controller's finalizer`, weak: "warn" };
}

/** An annotation can ask for a load balancer in place of a class. The finalizer is then the only sign of whose it is. */
function* classlessService(object: LiveObject, names: readonly string[]): Iterable<Dependent> {
  const finalizer = controllerFinalizers(object).find((one) => names.some((name) => domainOf(name) === domainOf(one)));
  if (finalizer !== undefined) yield { object, reason: `has no class, and has finalizer ${finalizer}`, weak: "refuse" };
}
