// Which of a stack's resources creates the cluster at an API server, where no guard says so.
import { distinct, reach } from "../objects/collections";
import { InputError } from "../objects/input-error";
import type { Connection } from "../objects/stored";
import { isKnownCluster } from "../profiles/pulumi-types";
import { bindCluster, matchOf, type ApiServer } from "./cluster-binding";
import { mayBeClusterPart } from "./cluster-fate";
import { mentionsIn, type Mentions } from "./cluster-outputs";
import type { StackResource } from "./export-format";
import { storedClusterOf } from "./guarded-cluster";
import { isClusterGuard, routesInOutputs, type Route, guardStateOf } from "./routes";
import type { Stack } from "./stack";
import { nameInUrn } from "./urn";

/** The resources that this name or URN may mean as the value of `--cluster`. */
export function resourcesNamed(stack: Stack, name: string): StackResource[] {
  const matches = stack.resources.filter(
    (each) => mayBeClusterPart(each.type) && !each.delete && [each.urn, nameInUrn(each.urn)].includes(name),
  );
  // Programs often give a cluster, its role and its network the same name.
  const guarded = guardedClusters(stack);
  const likely = matches.filter((each) => isKnownCluster(each) || guarded.includes(each));
  return likely.length > 0 ? likely : matches;
}

export function resourceNamed(stack: Stack, name: string): StackResource {
  const matches = resourcesNamed(stack, name);
  const [only, ...others] = matches;
  if (!only) throw new InputError([`--cluster: the stack has no resource named ${name} that could create a cluster.`]);
  if (others.length === 0) return only;
  throw new InputError([
    `--cluster: several resources are named ${name}. Give the URN of one:`,
    ...matches.map(({ urn }) => urn),
  ]);
}

/** Whether the resource is the other one, or a part of it. */
export function isWithin(stack: Stack, resource: StackResource, other: StackResource): boolean {
  return resource === other || (!other.custom && stack.descendantsOf(other).includes(resource));
}

function guardedClusters(stack: Stack): StackResource[] {
  return distinct(stack.components.filter(isClusterGuard).map((guard) => storedClusterOf(stack, guardStateOf(guard))));
}

/** The resources that are or may be clusters, the surest first. */
export function candidatesIn(stack: Stack, named: StackResource | undefined): StackResource[] {
  const known = stack.resources.filter((each) => each.custom && isKnownCluster(each));
  const createdFirst = known.sort((a, b) => Number(a.external ?? false) - Number(b.external ?? false));
  const withKubeconfig = routesInOutputs(stack).flatMap(({ resource }) => (resource?.custom ? resource : []));
  return distinct([named, ...guardedClusters(stack), ...createdFirst, ...withKubeconfig]);
}

export interface Choice {
  resource?: StackResource;
  /** The user has named the resource, or it is of a known type, was created by the stack and names this server. */
  isProved: boolean;
  /** Why each of the candidates before it is not the cluster. */
  problems: Map<StackResource, string>;
}

interface Clues {
  candidates: readonly StackResource[];
  /** What `--cluster` names. */
  named?: StackResource;
  /** The routes of the stack's providers and components, to whichever cluster they lead. */
  used: readonly Route[];
  /** The connection that the command line names. */
  given?: Connection;
}

/** The first candidate that a `ClusterGuard` would accept as the cluster that these routes lead to. */
export function chooseAmong(
  stack: Stack,
  { candidates, named, used, given }: Clues,
  { server: reached, routes }: { server: ApiServer; routes: readonly Route[] },
): Choice {
  // A cluster's age is a sign only if the stack has just this one fixed connection. Otherwise an unrelated cluster, such
  // as that of the current context, could happen to be as old as the resource.
  const isTheOnlyOne = used.every((route) => routes.includes(route)) && (given !== undefined || routes.some(isFixed));
  const server = isTheOnlyOne ? reached : { ...reached, createdAt: undefined };
  const connection = routes.flatMap((route) => (isFixed(route) && route.resource?.urn) || []);
  const sources = connection.flatMap((urn) => stack.get(urn)?.dependencies ?? []);
  const rank = (each: StackResource): number =>
    each === named || isKnownCluster(each) ? 0 : sources.includes(each.urn) ? 1 : 2;
  const problems = new Map<StackResource, string>();
  for (const candidate of [...new Set([...candidates, ...resourcesAt(stack, server, connection)])].sort(
    (a, b) => rank(a) - rank(b),
  )) {
    const { urn, id, outputs, custom, importID } = candidate;
    const mentions = mentionsIn(outputs);
    // A replaced resource shares its URN with its replacement, so the URN alone would not find its outputs.
    const bound = bindCluster(
      { cluster: urn, server, connection, parts: custom ? [{ urn, id, mentions }] : undefined },
      stack,
    );
    if ("problem" in bound) {
      problems.set(candidate, bound.problem);
      continue;
    }
    const isProved =
      candidate === named || (isKnownCluster(candidate) && namesServer(mentions, server) && importID === undefined);
    return { resource: custom ? candidate : stack.get(bound.urn), isProved, problems };
  }
  return { isProved: false, problems };
}

/**
 * The resources of any type that give this server as their endpoint, or that a connection is made from and that have its
 * address, as a machine does. One that only stores a kubeconfig has the authority too, and does not count.
 */
function resourcesAt(stack: Stack, server: ApiServer, connection: readonly string[]): StackResource[] {
  const upstream = reach(distinct(connection.map((urn) => stack.get(urn))), (each) => stack.dependenciesOf(each));
  return stack.resources.filter((each) => {
    if (!each.custom || each.external || !mayBeClusterPart(each.type)) return false;
    const mentions = mentionsIn(each.outputs);
    const isSign = mentions.endpoints.length > 0 || (upstream.has(each) && mentions.authorities.length === 0);
    return isSign && namesServer(mentions, server);
  });
}

function namesServer(mentions: Mentions, server: ApiServer): boolean {
  return ["proved", "private address"].includes(matchOf(mentions, server));
}

/** Whether the state decides where the route leads. A file that it only names may have another current context by now. */
function isFixed({ connection: { kubeconfig, context }, isSubstitute }: Route): boolean {
  return !isSubstitute && (context !== undefined || /[\n{]/.test(kubeconfig ?? ""));
}
