// Which clusters a stack uses, and which of them its destroy deletes. `delete --stack` drains by this answer.
import { isFailure } from "../cluster/errors/cluster-error";
import { UNIDENTIFIED } from "../cluster/identity";
import { ClusterError } from "../cluster/index";
import type { TeardownRequest } from "../contract/request";
import { distinct, groupBy } from "../objects/collections";
import { InputError } from "../objects/input-error";
import type { Connection, State } from "../objects/stored";
import type { CommonArgs } from "../policy/common-args";
import { overridesFor } from "../policy/overrides";
import { policyOf } from "../policy/policy";
import { isKnownCluster } from "../profiles/pulumi-types";
import { apiServerOf, type ApiServer } from "./cluster-binding";
import { candidatesIn, chooseAmong, isWithin } from "./cluster-candidates";
import { clusterFate, mayBeClusterPart, type ClusterFate } from "./cluster-fate";
import { forgetsUnreachable, withNewCluster } from "./connect";
import { hasEncrypted, type StackResource } from "./export-format";
import { provedClusterOf, stackLabelOf } from "./guarded-cluster";
import { isClusterGuard, routesInOutputs, routesOf, type Route, guardStateOf } from "./routes";
import type { Stack } from "./stack";
import { inSameCluster } from "./successors";
import { nameInUrn } from "./urn";

export interface StackCluster extends Pick<State, "connection" | "identity"> {
  /** All that lead to it. */
  routes: readonly Route[];
  /** Its `ClusterGuard`, or the backstop that a failed first update has left. */
  guard?: StackResource;
  /** Absent if the stack only connects to the cluster, as far as its state shows. Only proof allows a drain. */
  made?: { resource: StackResource; fate: ClusterFate; isProved: boolean };
}

export type MadeCluster = StackCluster & Required<Pick<StackCluster, "made">>;

/** A route that failed, or a cluster that the destroy deletes and that no route leads to. */
export interface Unreached {
  label: string;
  error: Error;
  route?: Route;
  cluster?: StackResource;
}

export interface Search {
  /** What `--cluster` names. */
  named?: StackResource;
  /** The connection that the command line names. It replaces those of the state. */
  given?: Connection;
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  patienceSeconds: number;
}

interface Reached extends Omit<StackCluster, "made"> {
  server: ApiServer;
  routes: Route[];
  /** The resource that its guard is bound to. */
  guarded?: StackResource;
}

/** A protected bucket beside a cluster does not keep the cluster. Callers say for themselves that it stops a plain destroy. */
const DESTROY = { kind: "destroy", whole: true, protection: "exclude" } as const;

/** It only reads. Further routes are tried only while a cluster that the destroy deletes has not been found. */
export async function findClusters(
  stack: Stack,
  search: Search,
): Promise<{ clusters: StackCluster[]; unreached: Unreached[] }> {
  const { named, given, env } = search;
  const candidates = candidatesIn(stack, named);
  const going = candidates.filter((each) => clusterFate(stack, each, DESTROY).is !== "stays");
  const used = routesOf(stack, given);
  const users: Route = { label: "your kubeconfig", connection: given ?? {}, isSubstitute: true };
  const [reached, failures]: [Reached[], Unreached[]] = [[], []];
  let clusters: (StackCluster & { problems?: Map<StackResource, string> })[] = [];
  let missing = going;
  for (const routes of [used, given ? [] : routesInOutputs(stack), [users]]) {
    failures.push(...(await connect(stack, routes, reached, search)));
    clusters = reached.map((each) => {
      const choice = each.guarded
        ? { resource: each.guarded, isProved: true }
        : chooseAmong(stack, { candidates, named, used, given }, each);
      const { resource, isProved } = choice;
      return {
        ...each,
        ...choice,
        made: resource && { resource, isProved, fate: clusterFate(stack, resource, DESTROY) },
      };
    });
    missing = going.filter((each) => !clusters.some((cluster) => accountsFor(stack, cluster, each)));
    if (missing.length === 0) break;
  }

  const matters = ({ route = users, error }: Unreached): boolean => {
    const isUnreachable = isFailure(error, "unreachable");
    if (isUnreachable && forgetsUnreachable(route.connection, env)) return false;
    return used.includes(route) || (missing.length > 0 && (route !== users || given !== undefined));
  };
  const unfound = missing.map((cluster): Unreached => {
    const label = `cluster ${nameInUrn(cluster.urn)}`;
    const problems = distinct(clusters.map(({ problems }) => problems?.get(cluster)));
    const lines = [`No connection leads to ${label}. Name one with --kubeconfig or --context.`, ...problems];
    return { label, cluster, error: new ClusterError("unreachable", lines.join("\n")) };
  });
  return {
    clusters: clusters.filter(({ made, routes }) => made !== undefined || routes.some((route) => used.includes(route))),
    unreached: [...failures.filter(matters), ...unfound],
  };
}

/**
 * What it takes to drain the cluster now: its guard's policies, or else those of a guard with no arguments. The stack's
 * other components run later, under `destroyEnv`.
 */
export function drainOf(
  stack: Stack,
  cluster: StackCluster,
  env: NodeJS.ProcessEnv,
  destroyEnv = env,
): TeardownRequest {
  const { guard, made } = cluster;
  const state = (guard?.outputs ?? { args: { dependents: "delete" } }) as Pick<State<CommonArgs>, "args">;
  if (hasEncrypted(state.args))
    throw new InputError(["The guard's settings are encrypted in the stack's state. Export that with --show-secrets."]);
  const overrides = overridesFor(nameInUrn((guard ?? made?.resource)?.urn ?? ""), env);
  return {
    target: {
      wholeCluster: {
        stack: stack.objectsByFate(cluster, destroyEnv),
        stackName: made && stackLabelOf(made.resource.urn),
      },
    },
    policy: { ...policyOf(state, overrides, true), uidsInState: stack.uids },
  };
}

/** Several resources may name one server, such as a cluster and the resource that fetches its kubeconfig. */
function accountsFor(stack: Stack, { made, routes }: StackCluster, candidate: StackResource): boolean {
  if (made === undefined) return false;
  const leadsHere = routes.some(({ resource }) => resource === candidate && mayBeClusterPart(resource.type));
  return isWithin(stack, made.resource, candidate) || (leadsHere && !isKnownCluster(candidate));
}

/** Adds the clusters that these routes lead to, and returns the routes that fail. */
async function connect(stack: Stack, all: readonly Route[], reached: Reached[], search: Search): Promise<Unreached[]> {
  const access = { ...search, overrides: {}, mayWrite: () => false };
  const alike = groupBy(all, ({ connection: { kubeconfig, context, cluster } }) =>
    JSON.stringify([kubeconfig, context, cluster]),
  );
  const results = await Promise.all(
    [...alike.values()].map(async (routes) => {
      const { connection } = routes[0] as Route;
      const found = await withNewCluster(connection, access, async ({ reader }, identity): Promise<Reached> => {
        const guard = guardOf(stack, { identity, routes });
        const guarded = guard && (await provedClusterOf(stack, guardStateOf(guard), reader));
        return { connection, identity, routes, guard, guarded, server: await apiServerOf(reader) };
      }).catch((error: Error) => error);
      search.signal.throwIfAborted();
      return { routes, found };
    }),
  );
  return results.flatMap(({ routes, found }) => {
    if (found instanceof Error) return routes.map((route) => ({ label: route.label, error: found, route }));
    const same = reached.find((each) => inSameCluster(each, found));
    if (same) same.routes.push(...routes);
    else reached.push(found);
    return [];
  });
}

/** The guard that has recorded this cluster. A backstop may have recorded none, and then has only its connection. */
function guardOf(stack: Stack, { identity, routes }: Pick<Reached, "identity" | "routes">): StackResource | undefined {
  const guards = stack.components.filter(isClusterGuard).filter((guard) => {
    const state = guardStateOf(guard);
    if (hasEncrypted(state.identity)) return false;
    if (state.identity.server !== UNIDENTIFIED.server || state.boundTo) return inSameCluster(state, { identity });
    return routes.some(({ resource, isSubstitute }) => resource === guard && !isSubstitute);
  });
  return guards.find(({ outputs }) => outputs.type === "ClusterGuard") ?? guards[0];
}
