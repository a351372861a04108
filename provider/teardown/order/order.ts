import { append, distinct, reach } from "../../objects/collections";
import type { DeletionGroup } from "../select/selected-object";
import { Strength, type Relation } from "./relation";

/** Each of `before` is gone before any of `after` is deleted. One edge stands for all those pairs. */
export interface Edge extends Pick<Relation, "evidence" | "strength"> {
  before: readonly DeletionGroup[];
  after: readonly DeletionGroup[];
}

export interface Order {
  /** How many steps of other groups must finish first. Those at 0 may go now. */
  depths: ReadonlyMap<DeletionGroup, number>;
  edges: readonly Edge[];
  /** The edges with firm evidence that had to give way, each with its cycle. */
  broken: readonly { edge: Edge; cycle: readonly DeletionGroup[] }[];
}

/** Sorts the groups so that each goes before what it needs. In a cycle, the edge with the weakest evidence gives way. */
export function order(groups: readonly DeletionGroup[], relations: readonly Relation[]): Order {
  let edges = lift(groups, relations);
  const broken: Order["broken"][number][] = [];
  for (;;) {
    const depths = depthsOf(groups, edges);
    if (depths.size === groups.length) return { depths, edges, broken };
    const unplaced = groups.filter((group) => !depths.has(group));
    const replacements = new Map<Edge, Edge[]>();
    for (const nodes of cyclesAmong(unplaced, edges)) {
      const cycle = new Set([...nodes].filter((node) => "root" in node));
      const inside = [...nodes].filter((node): node is Edge => !("root" in node));
      for (const [edge, rest] of loosen(cycle, inside, edges)) {
        replacements.set(edge, rest);
        if (edge.strength > Strength.reference) broken.push({ edge, cycle: [...cycle] });
      }
    }
    edges = edges.flatMap((edge) => replacements.get(edge) ?? [edge]);
  }
}

/** Chooses the edges of a cycle that give way, and says what is left of each. */
function loosen(cycle: ReadonlySet<DeletionGroup>, inside: readonly Edge[], all: readonly Edge[]): [Edge, Edge[]][] {
  const least = inside.reduce((lowest, { strength }) => Math.min(lowest, strength), Infinity);
  const weakest = inside.filter(({ strength }) => strength === least);
  const cut = (edge: Edge): [Edge, Edge[]] => [edge, without(edge, cycle, cycle)];
  // Firm evidence is cut one edge at a time, so that as much of it as possible stays.
  if (least > Strength.reference) return [cut(all.findLast((edge) => weakest.includes(edge)) as Edge)];
  // One weak edge may stand for thousands of pairs, so it first loses only those that stronger edges contradict.
  const stronger = inside.filter(({ strength }) => strength > least);
  const [outgoing, incoming] = [index(stronger, "before"), index(stronger, "after")];
  const narrowed = weakest.flatMap((edge): [Edge, Edge[]][] => {
    const earlier = groupsReached(edge.before, incoming, "before");
    const contradicted = edge.after.filter((group) => earlier.has(group));
    if (contradicted.length === 0) return [];
    return [[edge, without(edge, groupsReached(contradicted, outgoing, "after"), new Set(contradicted))]];
  });
  return narrowed.length > 0 ? narrowed : weakest.map(cut);
}

/** The starts, and the groups that the indexed edges lead to from them in one direction. */
function groupsReached(
  starts: readonly DeletionGroup[],
  edgesAt: ReadonlyMap<DeletionGroup, Edge[]>,
  towards: "before" | "after",
): ReadonlySet<DeletionGroup | Edge> {
  return reach<DeletionGroup | Edge>(starts, (node) => ("root" in node ? (edgesAt.get(node) ?? []) : node[towards]));
}

/** Turns relations between objects into edges between the groups that they are in. */
function lift(groups: readonly DeletionGroup[], relations: readonly Relation[]): Edge[] {
  const groupOfUid = new Map<string | undefined, DeletionGroup>();
  for (const group of groups) for (const { object } of group.members) groupOfUid.set(object.uid, group);
  return relations.flatMap(({ users, needed, evidence, strength }) => {
    const after = distinct(needed.map((object) => groupOfUid.get(object?.uid)));
    if (after.length === 0) return [];
    const before = new Set(distinct(users.map(({ uid }) => groupOfUid.get(uid))));
    const both = new Set(after.filter((group) => before.has(group)));
    return without({ before: [...before], after, evidence, strength }, both, both);
  });
}

/** The edge without its pairs that lead from one of `from` to one of `to`. */
function without(edge: Edge, from: ReadonlySet<unknown>, to: ReadonlySet<unknown>): Edge[] {
  const parts = [
    { ...edge, before: edge.before.filter((group) => !from.has(group)) },
    {
      ...edge,
      before: edge.before.filter((group) => from.has(group)),
      after: edge.after.filter((group) => !to.has(group)),
    },
  ];
  return parts.filter(({ before, after }) => before.length > 0 && after.length > 0);
}

function index(edges: readonly Edge[], end: "before" | "after"): Map<DeletionGroup, Edge[]> {
  const byGroup = new Map<DeletionGroup, Edge[]>();
  for (const edge of edges) for (const group of edge[end]) append(byGroup, group, edge);
  return byGroup;
}

/** A group that is in a cycle, or waits for one, gets no depth. */
function depthsOf(groups: readonly DeletionGroup[], edges: readonly Edge[]): Map<DeletionGroup, number> {
  const [outgoing, incoming] = [index(edges, "before"), index(edges, "after")];
  const open = new Map<DeletionGroup | Edge, number>(edges.map((edge) => [edge, edge.before.length]));
  const closesLast = (node: DeletionGroup | Edge, initially = 0): boolean => {
    const count = (open.get(node) ?? initially) - 1;
    open.set(node, count);
    return count === 0;
  };
  const depths = new Map(groups.filter((group) => !incoming.has(group)).map((group) => [group, 0]));
  // The map doubles as the queue. Depths never fall along it, so the last edge to close sets the right depth.
  for (const [group, depth] of depths) {
    for (const edge of outgoing.get(group)?.filter((one) => closesLast(one)) ?? []) {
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

/** The sets of two or more nodes in which each can reach every other. Kosaraju's method, without recursion. */
function cyclesIn<Node>(
  nodes: Iterable<Node>,
  next: (node: Node) => Iterable<Node>,
  previous: (node: Node) => Iterable<Node>,
): Set<Node>[] {
  const unplaced = new Set<Node>();
  const finished: Node[] = [];
  for (const start of nodes) {
    if (unplaced.has(start)) continue;
    unplaced.add(start);
    const path = [{ node: start, rest: next(start)[Symbol.iterator]() }];
    for (let top = path.at(-1); top !== undefined; top = path.at(-1)) {
      const step = top.rest.next();
      if (step.done) {
        finished.push(top.node);
        path.pop();
      } else if (!unplaced.has(step.value)) {
        unplaced.add(step.value);
        path.push({ node: step.value, rest: next(step.value)[Symbol.iterator]() });
      }
    }
  }
  const cycles: Set<Node>[] = [];
  for (const start of finished.reverse()) {
    if (!unplaced.delete(start)) continue;
    const cycle = new Set([start]);
    for (const node of cycle) for (const other of previous(node)) if (unplaced.delete(other)) cycle.add(other);
    if (cycle.size > 1) cycles.push(cycle);
  }
  return cycles;
}
