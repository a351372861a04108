import { append, distinct } from "../../objects/collections";
import type { DeletionGroup } from "../select/selected-object";
import { cyclesIn } from "./cycles";
import { Strength, type Relation } from "./relation";

/** Each of `before` is gone before any of `after` is deleted. One edge stands for all those pairs. */
export interface Edge extends Pick<Relation, "evidence" | "strength"> {
  before: readonly DeletionGroup[];
  after: readonly DeletionGroup[];
}

export interface Order {
  /** How many steps of other units must finish first. Those at 0 may go now. */
  depths: ReadonlyMap<DeletionGroup, number>;
  edges: readonly Edge[];
  /** Edges that gave way, each with its cycle. */
  broken: readonly { edge: Edge; cycle: readonly DeletionGroup[] }[];
}

/** In a cycle, the edge with the weakest evidence gives way. */
export function order(groups: readonly DeletionGroup[], relations: readonly Relation[]): Order {
  let edges = lift(groups, relations);
  const broken: Order["broken"][number][] = [];
  for (;;) {
    const depths = depthsOf(groups, edges);
    if (depths.size === groups.length) return { depths, edges, broken };
    for (const nodes of cyclesAmong(
      groups.filter((deletionGroup) => !depths.has(deletionGroup)),
      edges,
    )) {
      const cycle = groups.filter((deletionGroup) => nodes.has(deletionGroup));
      const inside = edges.filter((edge) => nodes.has(edge));
      const weakest = inside.reduce((least, { strength }) => Math.min(least, strength), Infinity);
      // Guesses are many and cheap to lose. Of real evidence, as much as possible stays.
      const cut = inside.filter(({ strength }) => strength === weakest).slice(weakest === Strength.guess ? 0 : -1);
      edges = edges.flatMap((edge) =>
        cut.includes(edge) ? without(edge, (deletionGroup) => nodes.has(deletionGroup)) : [edge],
      );
      for (const edge of cut) broken.push({ edge, cycle });
    }
  }
}

/** Relations between objects, as edges between the units that hold them. */
function lift(groups: readonly DeletionGroup[], relations: readonly Relation[]): Edge[] {
  const groupOfUid = new Map<string | undefined, DeletionGroup>();
  for (const deletionGroup of groups)
    for (const { object } of deletionGroup.members) groupOfUid.set(object.uid, deletionGroup);
  return relations.flatMap(({ users, needed, evidence, strength }) => {
    const after = distinct(needed.map((object) => groupOfUid.get(object?.uid)));
    if (after.length === 0) return [];
    const before = new Set(distinct(users.map(({ uid }) => groupOfUid.get(uid))));
    const both = new Set(after.filter((deletionGroup) => before.has(deletionGroup)));
    return without({ before: [...before], after, evidence, strength }, (deletionGroup) => both.has(deletionGroup));
  });
}

/** The edge without those of its pairs that have both ends in the set. */
function without(edge: Edge, isIn: (deletionGroup: DeletionGroup) => boolean): Edge[] {
  const parts = [
    { ...edge, before: edge.before.filter((deletionGroup) => !isIn(deletionGroup)) },
    { ...edge, before: edge.before.filter(isIn), after: edge.after.filter((deletionGroup) => !isIn(deletionGroup)) },
  ];
  return parts.filter(({ before, after }) => before.length > 0 && after.length > 0);
}

function index(edges: readonly Edge[], end: "before" | "after"): Map<DeletionGroup, Edge[]> {
  const byGroup = new Map<DeletionGroup, Edge[]>();
  for (const edge of edges) for (const deletionGroup of edge[end]) append(byGroup, deletionGroup, edge);
  return byGroup;
}

/** Units in or behind a cycle get none. */
function depthsOf(groups: readonly DeletionGroup[], edges: readonly Edge[]): Map<DeletionGroup, number> {
  const [outgoing, incoming] = [index(edges, "before"), index(edges, "after")];
  const open = new Map<DeletionGroup | Edge, number>(edges.map((edge) => [edge, edge.before.length]));
  const closesLast = (node: DeletionGroup | Edge, initially = 0): boolean => {
    const count = (open.get(node) ?? initially) - 1;
    open.set(node, count);
    return count === 0;
  };
  const depths = new Map(
    groups.filter((deletionGroup) => !incoming.has(deletionGroup)).map((deletionGroup) => [deletionGroup, 0]),
  );
  // The map is the queue, in which depths never fall, so that the last edge to close is the deepest.
  for (const [deletionGroup, depth] of depths) {
    for (const edge of outgoing.get(deletionGroup)?.filter((one) => closesLast(one)) ?? []) {
      for (const next of edge.after) if (closesLast(next, incoming.get(next)?.length)) depths.set(next, depth + 1);
    }
  }
  return depths;
}

function cyclesAmong(groups: readonly DeletionGroup[], edges: readonly Edge[]): Set<DeletionGroup | Edge>[] {
  const [outgoing, incoming] = [index(edges, "before"), index(edges, "after")];
  return cyclesIn<DeletionGroup | Edge>(
    groups,
    (node) => ("root" in node ? (outgoing.get(node) ?? []) : node.after),
    (node) => ("root" in node ? (incoming.get(node) ?? []) : node.before),
  );
}
