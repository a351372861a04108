// Finds a ClusterGuard's cluster in the stack's state.
import type { Reader } from "../cluster/index";
import type { ClusterGuardState, Connection } from "../objects/stored";
import { apiServerOf, bindCluster } from "./cluster-binding";
import type { StackResource } from "./export-format";
import { ownResourceIn } from "./own-stack";
import type { Stack } from "./stack";
import { keyOf, parseUrn } from "./urn";
import type { PlanSummary } from "../contract/events";
import type { ObjectRef } from "../objects/object";

type GuardState = ClusterGuardState<{ cluster: string; server?: string }>;

/** The guard's connection does not lead to its cluster, or cannot be shown to. */
export class UnprovedClusterError extends Error {}

/**
 * The resource that the guard was bound to, or else the one that it was given. It is undefined if the stack no longer
 * has it, as after a refresh in which the cloud said that it is gone.
 */
export function storedClusterOf(stack: Stack, state: GuardState): StackResource | undefined {
  const { urn, id } = state.boundTo ?? { urn: state.args.cluster };
  const own = ownResourceIn(stack, state);
  const [key, { type }] = [keyOf(urn), parseUrn(urn)];
  const alike = stack.resources.filter((each) => each.type === type && (id === undefined || each.id === id));
  const namesakes = alike.filter((each) => keyOf(each.urn) === key);
  // A replaced cluster shares its URN with its replacement, and its guard has been replaced along with it.
  const found = namesakes.find((each) => Boolean(each.delete) === Boolean(own?.delete)) ?? namesakes[0];
  // `pulumi state rename` and `move` change a URN among the guard's dependencies, but not in what the guard has stored.
  return found ?? alike.find((each) => own?.propertyDependencies?.__cluster?.includes(each.urn));
}

/** As `storedClusterOf`, but a guard that was not bound at `up` gets the same check now. */
export async function provedClusterOf(
  stack: Stack,
  state: GuardState,
  reader: Reader,
): Promise<StackResource | undefined> {
  const given = storedClusterOf(stack, state);
  if (state.boundTo || !given) return given;
  const connection = ownResourceIn(stack, state)?.propertyDependencies?.connection ?? [];
  const server = await apiServerOf(reader);
  const boundTo = bindCluster({ cluster: given.urn, server, connection, statedUrl: state.args.server }, stack);
  if ("problem" in boundTo) throw new UnprovedClusterError(boundTo.problem);
  return storedClusterOf(stack, { ...state, boundTo });
}

/** A guard of release 0.2.0 may have inherited `deleteUnreachable` from its provider, and an outage is no deleted cluster. */
export function connectionForDelete({ connection, boundTo }: GuardState): Connection {
  return boundTo ? connection : { ...connection, deleteUnreachable: false };
}

/** How a drain's block on creation names the stack, so that the next update can tell its own block. */
export function stackLabelOf(urn: string): string {
  const { project, stack } = parseUrn(urn);
  return `${project}/${stack}`;
}

/** What a drain would delete or wait for. A disruption budget is deleted too, but holds nothing outside the cluster. */
export function toDrainIn({ stages }: PlanSummary): ObjectRef[] {
  return stages.flat().flatMap(({ object }) => (object.kind === "PodDisruptionBudget" ? [] : object));
}

/** A guard goes ahead despite these, since such a controller may run outside the cluster. If none does, it times out. */
export function absentControllersIn({ warnings }: Pick<PlanSummary, "warnings">): string[] {
  return warnings.filter(({ code }) => code === "controller-absent").map(({ text }) => text);
}
