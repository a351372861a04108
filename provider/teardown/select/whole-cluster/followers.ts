// A controller makes objects of its own for a load balancer or a node, and removes them after it. Nobody else should delete them.
import { bodyOf, isKind } from "../../../objects/bodies";
import { append, distinct, indexBy } from "../../../objects/collections";
import { isCustom, KIND } from "../../../objects/kinds";
import { qualifiedName, type LiveObject } from "../../../objects/object";
import { perWorld, type World } from "../../../objects/world";
import { domainOf } from "../../../relations/controllers/domains";
import { controllerFinalizers } from "../../../relations/finalizers";
import { labelValuesFor, namesInLabels, Naming, namingOf } from "../../../relations/labels";
import { generatedFor, isLoadBalancer, LOAD_BALANCER_KINDS } from "../../../relations/network/load-balancers";
import { isAutoscaled } from "../../../relations/nodes";
import { livingOwners } from "../../../relations/owners";
import { hasStandaloneBackends, isPlatformsOwn } from "../../../relations/platform";

/**
 * The load balancers for which the object was made. `listed` is the role that the catalogue gives it. Without one,
 * the object must also have a finalizer from the same project as they do.
 */
export function balancersFollowedBy(world: World, object: LiveObject, listed?: string): LiveObject[] {
  const ref = generatedFor(object);
  const parent = ref && world.at(ref);
  if (parent !== undefined) return [parent];
  if (listed === "outside" || !isCustom(object)) return [];
  const isOf = (domains: string[], balancer: LiveObject): boolean =>
    controllerFinalizers(balancer).some((finalizer) => domains.includes(domainOf(finalizer)));
  const domains = controllerFinalizers(object).map(domainOf);
  // A Service can be the backend of several controllers' Ingresses, and can own a standard kind that a user wrote.
  const ownDomains = domains.filter((domain) => domain === domainOf(object.group));
  return distinct([
    ...labelledBalancers(world, object).filter((balancer) => listed === "follows" || isOf(domains, balancer)),
    ...frontsOfOwner(world, object).filter((balancer) => isOf(ownDomains, balancer)),
  ]);
}

/** If load balancers are shared, the last part of their finalizer is the name of their group. */
function balancerGroupsOf(balancer: LiveObject): string[] {
  return distinct(controllerFinalizers(balancer).map((finalizer) => finalizer.split("/")[1]));
}

/** A name alone is left out, since every namespace may have a balancer of that name. */
const balancersByName = perWorld((world) =>
  indexBy(world.all(...Object.values(LOAD_BALANCER_KINDS)).filter(isLoadBalancer), (balancer) => [
    ...labelValuesFor(balancer).filter((value) => value !== balancer.name),
    ...balancerGroupsOf(balancer),
  ]),
);

/** Only a sure label counts, since an object that is awaited by mistake would never go. */
function labelledBalancers(world: World, object: LiveObject): LiveObject[] {
  const names = namesInLabels(world, object);
  const homes = distinct([object.namespace, ...names.filter((name) => homesOfBalancers(world).has(name))]);
  const keys = [...names, ...homes.flatMap((home) => names.map((name) => `${home}/${name}`))];
  return distinct(keys.flatMap((key) => balancersByName(world).get(key) ?? [])).filter(
    (balancer) => namingOf(world, object, balancer, balancerGroupsOf(balancer)) === Naming.sure,
  );
}

const homesOfBalancers = perWorld(
  (world) => new Set([...balancersByName(world).values()].flat().map(({ namespace }) => namespace)),
);

/**
 * The launched node for which a controller of the object's own project has labelled it. What has an owner or a
 * namespace may only run on that node, and would move to another.
 */
export function nodesFollowedBy(world: World, object: LiveObject): LiveObject[] {
  if (!isCustom(object) || object.namespace !== undefined || object.owners.length > 0) return [];
  return distinct(namesInLabels(world, object).map((name) => world.find(KIND.node, name))).filter(
    (node) => namingOf(world, object, node) === Naming.sure && isAutoscaled(world, node),
  );
}

const ingressesByBackend = perWorld((world) => {
  const ingresses = new Map<string, LiveObject[]>();
  for (const ingress of world.all(KIND.ingress)) {
    const { defaultBackend, rules = [] } = bodyOf(ingress, KIND.ingress).spec ?? {};
    const backends = [defaultBackend, ...rules.flatMap(({ http }) => http?.paths ?? []).map(({ backend }) => backend)];
    for (const name of distinct(backends.map((backend) => backend?.service?.name)))
      append(ingresses, `${ingress.namespace}/${name}`, ingress);
  }
  return ingresses;
});

/** The Ingresses whose backend owns the object. A platform's own Service is the default backend of them all. */
function frontsOfOwner(world: World, object: LiveObject): LiveObject[] {
  return livingOwners(world, object)
    .filter((owner) => isKind(owner, KIND.service) && !hasStandaloneBackends(owner))
    .flatMap((service) =>
      isPlatformsOwn(service) ? world.all(KIND.ingress) : (ingressesByBackend(world).get(qualifiedName(service)) ?? []),
    );
}
