// Deleting one of these load balancers would cut off the teardown itself, or the controllers that it waits for.
import { bodyOf, isKind } from "../../../objects/bodies";
import { KIND } from "../../../objects/kinds";
import { qualifiedName, type LiveObject } from "../../../objects/object";
import { matchesSelector } from "../../../objects/selector";
import { perWorld, type World } from "../../../objects/world";
import { addressesOf, isLoadBalancer } from "../../../relations/network/load-balancers";
import { isNameService } from "../../../relations/node-needs";
import { withAncestors } from "../../../relations/owners";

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
  const labelled = world.allIn(["kube-system"], KIND.service).filter((one) => isNameService(one) && one.labels["k8s-app"] === "kube-dns");
  return labelled.length === 1 && labelled[0] === object;
}

const ownBalancers = perWorld((world) => {
  const services = world.all(KIND.service).filter(isLoadBalancer);
  const own = services.filter((one) => isClusterService(world, one) || leadsToApiServer(world, one));
  // A Gateway owns the Service that is its load balancer.
  return withAncestors(world, [...own, ...carriersOfConnection(world, services)]);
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

/** The Ingresses that route the server's name, and the Services that listen where that name or those Ingresses lead. */
function carriersOfConnection(world: World, services: readonly LiveObject[]): LiveObject[] {
  // A dump has no URL.
  if (!URL.canParse(world.server)) return [];
  const url = new URL(world.server);
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const port = Number(url.port || (url.protocol === "http:" ? 80 : 443));
  const routes = world
    .all(KIND.ingress)
    .filter((one) => [80, 443].includes(port) && bodyOf(one, KIND.ingress).spec?.rules?.some((to) => to.host === host));
  const addresses = new Set([host, ...routes.flatMap(addressesOf)]);
  // Services can share an address, so the port must match too.
  const listens = (service: LiveObject): boolean =>
    [...addressesOf(service), ...dnsNamesOf(service)].some((address) => addresses.has(address)) &&
    (bodyOf(service, KIND.service).spec?.ports ?? []).some((one) => one.port === port);
  return [...routes, ...services.filter(listens)];
}

/** The names that an annotation asks a DNS controller to point at the Service. */
function dnsNamesOf({ annotations }: LiveObject): string[] {
  return Object.entries(annotations).flatMap(([key, names]) =>
    key.endsWith("hostname") ? names.split(",").map((name) => name.trim().replace(/\.$/, "")) : [],
  );
}
