// Losing one of these load balancers or proxies would cut off the teardown itself, or the controllers that it waits for.
import { bodyOf, isKind } from "../../../objects/bodies";
import { distinct } from "../../../objects/collections";
import { KIND } from "../../../objects/kinds";
import { qualifiedName, type LiveObject } from "../../../objects/object";
import { matchesSelector } from "../../../objects/selector";
import { perWorld, type World } from "../../../objects/world";
import { backendsOf } from "../../../relations/admission/webhooks";
import { namesRight, workloadsGranted } from "../../../relations/controllers/rbac";
import { addressesOf, isLoadBalancer } from "../../../relations/network/load-balancers";
import { hostNamesOf, ROUTE_KINDS } from "../../../relations/network/publishers";
import { isNameService } from "../../../relations/node-needs";
import { withAncestors } from "../../../relations/owners";
import { objectsNamedBy } from "../../../relations/references";
import { settingsOf } from "../../../relations/workloads";

export const OWN_BALANCER = "it leads to the cluster's own API server or name servers";

/** Whether it is a load balancer in front of this cluster's API server or name servers. */
export function isOwnBalancer(world: World, object: LiveObject): boolean {
  return isLoadBalancer(object) && ownBalancers(world).has(object);
}

/** Whether it is the Service through which pods reach the API server or their name servers. */
export function isClusterService(world: World, object: LiveObject): boolean {
  if (!isKind(object, KIND.service)) return false;
  if (["default/kubernetes", "kube-system/kube-dns"].includes(qualifiedName(object))) return true;
  if (!isNameService(object) || !isLoadBalancer(object)) return isNameService(object);
  // A name server with a load balancer answers the outside, unless it is the only one that has Kubernetes' label.
  const labelled = world
    .allIn(["kube-system"], KIND.service)
    .filter((one) => isNameService(one) && one.labels["k8s-app"] === "kube-dns");
  return labelled.length === 1 && labelled[0] === object;
}

const ownBalancers = perWorld((world) => {
  const services = world.all(KIND.service).filter(isLoadBalancer);
  const own = services.filter((one) => isClusterService(world, one) || leadsToApiServer(world, one));
  // A Gateway owns the Service that is its load balancer.
  return withAncestors(world, [...own, ...Object.values(carriersOfConnection(world)).flat()]);
});

/** The kubelet runs this cluster's own API server. That of a hosted cluster belongs to a workload. */
const apiServerPods = perWorld((world) =>
  world
    .all(KIND.pod)
    .filter(({ name, owners }) => name.startsWith("kube-apiserver") && owners.some((one) => isKind(one, KIND.node))),
);

function leadsToApiServer(world: World, service: LiveObject): boolean {
  const { selector: matchLabels = {}, ports } = bodyOf(service, KIND.service).spec ?? {};
  if (Object.keys(matchLabels).length > 0)
    return apiServerPods(world).some(
      ({ namespace, labels }) => namespace === service.namespace && matchesSelector({ matchLabels }, labels),
    );
  // Where the API server has no pod, people put a second Service beside its own, and copy the endpoints to that.
  if (service.namespace !== "default" || service.owners.length > 0) return false;
  const [own] = bodyOf(world.find(KIND.service, "kubernetes", "default"), KIND.service).spec?.ports ?? [];
  // Any web server listens on 443, so that port shows nothing.
  return (ports ?? []).some(({ targetPort = 443 }) => targetPort !== 443 && targetPort === own?.targetPort);
}

/** A dump has no URL, so its host is empty and nothing leads there. */
function serverOf(world: World): { host: string; port: number; hasPath: boolean } {
  const { hostname = "", port, protocol, pathname = "/" } = URL.parse(world.server) ?? {};
  const host = hostname.replace(/^\[|\]$/g, "");
  return { host, port: Number(port || (protocol === "http:" ? 80 : 443)), hasPath: pathname !== "/" };
}

/** The routes of the server's name, what they name, and the Services that listen where that name or those routes lead. */
const carriersOfConnection = perWorld((world): Record<"routes" | "named" | "fronts", LiveObject[]> => {
  const { host, port } = serverOf(world);
  const hostsOf = (object: LiveObject): string[] =>
    distinct(hostNamesOf(object).map((name) => name.replace(/\.$/, "") || undefined));
  // An Ingress is served only on the ports of the web.
  const routes = world
    .all(...([80, 443].includes(port) ? [KIND.ingress] : []), ...ROUTE_KINDS)
    .filter((route) => hostsOf(route).includes(host));
  const named = routes.flatMap((route) => [...objectsNamedBy(world, route), ...servicesBehind(world, route, host)]);
  const addresses = new Set([host, ...[...routes, ...named].flatMap(addressesOf)]);
  // Services can share an address, so the port must match too.
  const listens = (service: LiveObject): boolean =>
    [...addressesOf(service), ...hostsOf(service)].some((address) => addresses.has(address)) &&
    (bodyOf(service, KIND.service).spec?.ports ?? []).some((one) => one.port === port);
  return { routes, named, fronts: world.all(KIND.service).filter(isLoadBalancer).filter(listens) };
});

function servicesBehind(world: World, ingress: LiveObject, host: string): LiveObject[] {
  const rules = (bodyOf(ingress, KIND.ingress).spec?.rules ?? []).filter((rule) => rule.host === host);
  const names = rules.flatMap(({ http }) => http?.paths ?? []).map(({ backend }) => backend?.service?.name);
  return distinct(names.map((name) => world.find(KIND.service, name, ingress.namespace)));
}

/**
 * The agents that dial out to the server's host and pass its requests on. Such an agent acts as each user, and has
 * that host in its settings. So has many an administrator's tool, unless the URL has a path, as no API server's does.
 */
function agentsOfConnection(world: World): LiveObject[] {
  const { host, hasPath } = serverOf(world);
  const rights = [{ group: "", resource: "users" }, ...(hasPath ? [{ group: "*", resource: "*" }] : [])];
  return workloadsGranted(world, (grant) =>
    rights.some((right) => namesRight(grant, { ...right, verbs: ["impersonate"] })),
  ).filter((agent) => host !== "" && settingsOf(agent).some((setting) => setting.split(/[^\w.-]/).includes(host)));
}

/** The workloads that carry this connection, hop by hop. Any one workload of a hop is enough. */
export function proxiesOfConnection(world: World): LiveObject[][] {
  const { fronts, named } = carriersOfConnection(world);
  const behind = (services: LiveObject[]): LiveObject[] => services.flatMap((service) => backendsOf(world, service));
  return [behind(fronts), behind(named), agentsOfConnection(world)];
}
