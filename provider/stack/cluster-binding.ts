// Which of a stack's resources is the cluster that a connection leads to. A mistake here drains the wrong cluster.
import { isFailure } from "../cluster/errors/cluster-error";
import { type Reader } from "../cluster/index";
import { distinct, reach } from "../objects/collections";
import { coreKind } from "../objects/kind-table";
import type { ClusterBinding } from "../objects/stored";
import { listed } from "../objects/text";
import { isAccessory, isKnownCluster } from "../profiles/pulumi-types";
import { addressIn, authoritiesIn, mentionsIn, type Mentions } from "./cluster-outputs";
import { clusterPartsOf, mayBeClusterPart } from "./cluster-fate";
import type { Stack } from "./stack";
import { nameInUrn, parseUrn } from "./urn";

/** The API server that a connection leads to. */
export interface ApiServer {
  url: string;
  /** The SHA-256 fingerprints of its certificate authorities. */
  authorities: readonly string[];
  /** When its namespace `kube-system` was made, if the connection may read that. */
  createdAt?: number;
}

/** The resource that was given as the cluster, or one within the component that was. */
export interface ClusterPart extends ClusterBinding {
  mentions: Mentions;
}

export interface BindingRequest {
  /** The URN of the resource or component that is said to be the cluster. */
  cluster: string;
  server: ApiServer;
  /** The URNs of the provider or the resources that the connection's settings come from. */
  connection?: readonly string[];
  /** The guard's argument `server`. */
  statedUrl?: string;
  /** What the program has read of the parts, which includes their secret outputs. Otherwise the state is asked. */
  parts?: readonly ClusterPart[];
}

const MOST_MS_APART = 2 * 60 * 60 * 1000;

/** Loopback, private and link-local addresses, and names that only a local resolver knows. */
const PRIVATE_HOST =
  /^(((0|10|127)\.\d+|192\.168|169\.254|172\.(1[6-9]|2\d|3[01])|100\.(6[4-9]|[7-9]\d|1[01]\d|12[0-7]))\.\d+\.\d+|\[(::1|f[cde].*)\]|[^.[]+|.*\.(local|localhost|internal|svc|lan|default))$/;

/** Asks the cluster for its own authority too, since behind a proxy the kubeconfig has only the proxy's. */
export async function apiServerOf(reader: Reader): Promise<ApiServer> {
  const unlessForbidden = (error: unknown): undefined => {
    if (isFailure(error, "forbidden")) return undefined;
    throw error;
  };
  const rootCa = { namespace: reader.namespace, name: "kube-root-ca.crt" };
  const [system, map] = await Promise.all([
    reader.get(coreKind("Namespace", false), { name: "kube-system" }, { vital: true }).catch(unlessForbidden),
    reader.get(coreKind("ConfigMap", true), rootCa, { full: true, verbatim: true }).catch(unlessForbidden),
  ]);
  const { data } = (map?.body ?? {}) as { data?: Record<string, string> };
  // A URL with a path leads through a proxy for many clusters, such as Rancher.
  const ofKubeconfig = addressIn(reader.server)?.includes("/") ? [] : reader.authorities;
  const authorities = [...authoritiesIn(data?.["ca.crt"] ?? ""), ...ofKubeconfig];
  return { url: reader.server, authorities, createdAt: system?.createdAt };
}

/**
 * Finds the resource that is the cluster, or says why the server cannot be taken for it. If no single part of a
 * component stands out, the component is the cluster, and has no id. Without the stack, less can be proved.
 */
export function bindCluster(request: BindingRequest, stack: Stack | undefined): ClusterBinding | { problem: string } {
  const { cluster, server, statedUrl } = request;
  const name = nameInUrn(cluster);
  if (statedUrl !== undefined && !isAddressOf(addressIn(statedUrl), server)) {
    return { problem: `The argument server is ${statedUrl}, but the connection leads to ${server.url}.` };
  }
  const parts = request.parts?.length ? request.parts : partsInState(stack, cluster);
  const graded = parts.map((part) => ({ part, match: matchOf(part.mentions, server) }));
  const having = (wanted: Match): ClusterPart[] =>
    graded.filter(({ match }) => match === wanted).map(({ part }) => part);
  const [proved, alike, others] = [having("proved"), having("private address"), having("another server")];
  const matches = proved.length > 0 ? proved : alike;
  const makers = matches.filter(
    ({ urn }) => urn === cluster || !isAccessory(stack?.get(urn) ?? { type: parseUrn(urn).type, inputs: {} }),
  );
  // Failing those, a part that fetches the kubeconfig leads to the machines that it depends on.
  const best = makers.length > 0 ? makers : matches.filter(({ mentions }) => mentions.endpoints.length > 0);
  const binding = bindingTo(best.length > 0 ? firstOf(best, stack) : parts, cluster);
  if (statedUrl !== undefined) return binding;

  // The connection is wrong if a part gives another server as its own. That holds even if a second part mentions this
  // server, as a command that was given its kubeconfig does.
  if (others.length > 0 && matches.every(({ mentions }) => mentions.endpoints.length === 0)) {
    const named = listed(others.flatMap(({ mentions }) => mentions.endpoints));
    const lines = [`  cluster ${name} is at:  ${named}`, `  the connection leads to: ${server.url}`];
    return { problem: [`The connection does not lead to cluster ${name}.`, ...lines].join("\n") };
  }
  if (proved.length > 0) return binding;
  const why = whyUnproved(request, matches.length > 0 ? matches : parts, parts, stack);
  return why === undefined ? binding : { problem: `Nothing shows that ${server.url} is cluster ${name}: ${why}.` };
}

type Match = "proved" | "private address" | "another server" | "none";

/** Whether a resource's outputs name this server. Clusters share private addresses, so one of those proves nothing. */
export function matchOf({ endpoints, addresses, authorities }: Mentions, server: ApiServer): Match {
  if (authorities.some((authority) => server.authorities.includes(authority))) return "proved";
  const hasAddress = (endpoints.length > 0 ? endpoints : addresses).some((address) => isAddressOf(address, server));
  if (hasAddress && !PRIVATE_HOST.test(new URL(server.url).hostname)) return "proved";
  const hasOtherAuthority = endpoints.length > 0 && authorities.length > 0 && server.authorities.length > 0;
  if (hasAddress && !hasOtherAuthority) return "private address";
  return endpoints.length > 0 ? "another server" : "none";
}

function isAddressOf(address: string | undefined, { url }: ApiServer): boolean {
  const own = addressIn(url);
  return address === own || address === own?.replace(/:\d+$/, "");
}

function partsInState(stack: Stack | undefined, urn: string): ClusterPart[] {
  // A cluster that has been replaced shares its URN with its replacement.
  const parts = stack?.resources.flatMap((each) => (each.urn === urn ? clusterPartsOf(stack, each) : [])) ?? [];
  return parts.map(({ urn, id, outputs }) => ({ urn, id, mentions: mentionsIn(outputs) }));
}

function bindingTo([only, ...others]: readonly ClusterPart[], cluster: string): ClusterBinding {
  return only && others.length === 0 ? { urn: only.urn, id: only.id } : { urn: cluster };
}

/** Node templates and add-ons repeat the cluster's address. They depend on the cluster, which depends on none of them. */
function firstOf(matches: readonly ClusterPart[], stack: Stack | undefined): ClusterPart[] {
  const urns = new Set(matches.map(({ urn }) => urn));
  return matches.filter(({ urn }) => {
    const resource = stack?.get(urn);
    return !stack || !resource || ![...stack.heldBy(resource)].some((other) => urns.has(other.urn));
  });
}

/** For a cluster whose outputs name no API server, or only a private address, which many clusters share. */
function whyUnproved(
  { server, connection = [], cluster }: BindingRequest,
  candidates: readonly ClusterPart[],
  parts: readonly ClusterPart[],
  stack: Stack | undefined,
): string | undefined {
  const urns = new Set([cluster, ...candidates.map(({ urn }) => urn)]);
  if (connection.some((urn) => urns.has(urn))) return undefined;
  if (!stack) return "its outputs do not prove it, and the stack's state cannot be read";

  const own = new Set(parts.map(({ urn }) => urn));
  const seconds = stack.resources
    .filter((each) => each.custom && !each.delete && mayBeClusterPart(each.type) && !own.has(each.urn))
    .map((each) => ({ urn: each.urn, isKnown: isKnownCluster(each), match: matchOf(mentionsIn(each.outputs), server) }))
    .filter(({ isKnown, match }) => isKnown || match === "another server");
  const actual = seconds.find(({ match }) => match === "proved");
  if (actual) return `it is cluster ${nameInUrn(actual.urn)}`;
  const secondUrns = new Set(seconds.map(({ urn }) => urn));
  if ([...sourcesOf(connection, stack, secondUrns)].some((urn) => urns.has(urn))) return undefined;

  const unrelated = "its outputs do not prove it, the connection does not depend on it";
  if (seconds[0]) return `${unrelated}, and the stack has a second cluster, ${nameInUrn(seconds[0].urn)}`;
  const { createdAt } = server;
  if (createdAt === undefined) return `${unrelated}, and the server's age is no evidence here`;
  const isOfAnAge = ({ urn }: ClusterPart): boolean =>
    Math.abs(Date.parse(stack.get(urn)?.created ?? "") - createdAt) <= MOST_MS_APART;
  return candidates.some(isOfAnAge) ? undefined : `${unrelated}, and it was not made at the same time as that server`;
}

/** What the connection depends on, and where those got their inputs. The search ends at another cluster. */
function sourcesOf(connection: readonly string[], stack: Stack, otherClusters: ReadonlySet<string>): Set<string> {
  return reach(connection, (urn) => {
    const resource = otherClusters.has(urn) ? undefined : stack.get(urn);
    const ofInputs = Object.values(resource?.propertyDependencies ?? {}).flatMap((urns) => urns ?? []);
    return distinct([...ofInputs, ...((connection.includes(urn) && resource?.dependencies) || [])]);
  });
}
