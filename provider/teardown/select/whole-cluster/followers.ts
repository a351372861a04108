// A controller makes objects of its own for a load balancer or a node, and removes them after it. Nobody else should delete them.
import { bodyOf, isKind } from "../../../objects/bodies";
import { append, distinct } from "../../../objects/collections";
import { isCustom, KIND } from "../../../objects/kinds";
import { qualifiedName, type LiveObject } from "../../../objects/object";
import { perWorld, type World } from "../../../objects/world";
import { domainOf } from "../../../relations/controllers/domains";
import { controllerFinalizers } from "../../../relations/finalizers";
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

/** By namespace and name, by UID, and by the last part of each finalizer, which is the group's name if balancers are shared. */
const balancersByName = perWorld((world) => {
  const balancers = new Map<string, LiveObject[]>();
  for (const balancer of world.all(...Object.values(LOAD_BALANCER_KINDS)).filter(isLoadBalancer)) {
    const groups = controllerFinalizers(balancer).map((finalizer) => finalizer.split("/")[1]);
    for (const name of distinct([qualifiedName(balancer), balancer.uid, ...groups])) append(balancers, name, balancer);
  }
  return balancers;
});

/** Whether the key of a label says that it names this kind, as `ingress.example.com/group` and `nodeName` do. */
function namesKind(key: string, { kind }: LiveObject): boolean {
  return key.split(/[./_-]|(?=[A-Z])/).some((word) => word.toLowerCase() === kind.toLowerCase());
}

/** A name counts only in a label or an annotation of the object's own project. A UID counts under any key. */
function labelledBalancers(world: World, object: LiveObject): LiveObject[] {
  const { group, labels, annotations, namespace } = object;
  const domains = [group, ...controllerFinalizers(object)].map(domainOf);
  const marks = { ...annotations, ...labels };
  return Object.entries(marks).flatMap(([key, value]) =>
    [value, `${marks[`${key}space`] ?? namespace}/${value}`]
      .flatMap((name) => balancersByName(world).get(name) ?? [])
      .filter((balancer) => balancer.uid === value || (domains.includes(domainOf(key)) && namesKind(key, balancer))),
  );
}

/**
 * The launched node for which a controller of the object's own project has labelled it. What has an owner or a
 * namespace may only run on that node, and would move to another.
 */
export function nodesFollowedBy(world: World, object: LiveObject): LiveObject[] {
  if (!isCustom(object) || object.namespace !== undefined || object.owners.length > 0) return [];
  return Object.entries(object.labels).flatMap(([key, value]) => {
    const node = domainOf(key) === domainOf(object.group) ? world.find(KIND.node, value) : undefined;
    return node && namesKind(key, node) && isAutoscaled(world, node) ? node : [];
  });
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
