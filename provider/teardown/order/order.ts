import { append,distinct } from "../../objects/collections";
import type { Unit } from "../select/selected-object";
import { cyclesIn } from "./cycles";
import { Strength,type Relation } from "./relation";

/** Each of `before` is gone before any of `after` is deleted. One edge stands for all those pairs. */
export interface Edge extends Pick<Relation, "evidence" | "strength"> {
  before: readonly Unit[];
  after: readonly Unit[];
}

export interface Order {
  /** How many steps of other units must finish first. Those at 0 may go now. */
  depths: ReadonlyMap<Unit, number>;
  edges: readonly Edge[];
  /** Edges that gave way, each with its cycle. */
  broken: readonly { edge: Edge; cycle: readonly Unit[] }[];
}

/** In a cycle, the edge with the weakest evidence gives way. */
export function order(units: readonly Unit[], relations: readonly Relation[]): Order {
  let edges = lift(units, relations);
  const broken: Order["broken"][number][] = [];
  for (;;) {
    const depths = depthsOf(units, edges);
    if (depths.size === units.length) return { depths, edges, broken };
    for (const nodes of cyclesAmong(
      units.filter((unit) => !depths.has(unit)),
      edges,
    )) {
      const cycle = units.filter((unit) => nodes.has(unit));
      const inside = edges.filter((edge) => nodes.has(edge));
      const weakest = inside.reduce((least, { strength }) => Math.min(least, strength), Infinity);
      // Guesses are many and cheap to lose. Of real evidence, as much as possible stays.
      const cut = inside.filter(({ strength }) => strength === weakest).slice(weakest === Strength.guess ? 0 : -1);
      edges = edges.flatMap((edge) => (cut.includes(edge) ? without(edge, (unit) => nodes.has(unit)) : [edge]));
      for (const edge of cut) broken.push({ edge, cycle });
    }
  }
}

/** Relations between objects, as edges between the units that hold them. */
function lift(units: readonly Unit[], relations: readonly Relation[]): Edge[] {
  const unitOf = new Map<string | undefined, Unit>();
  for (const unit of units) for (const { object } of unit.members) unitOf.set(object.uid, unit);
  return relations.flatMap(({ users, needed, evidence, strength }) => {
    const after = distinct(needed.map((object) => unitOf.get(object?.uid)));
    if (after.length === 0) return [];
    const before = new Set(distinct(users.map(({ uid }) => unitOf.get(uid))));
    const both = new Set(after.filter((unit) => before.has(unit)));
    return without({ before: [...before], after, evidence, strength }, (unit) => both.has(unit));
  });
}

/** The edge without those of its pairs that have both ends in the set. */
function without(edge: Edge, isIn: (unit: Unit) => boolean): Edge[] {
  const parts = [
    { ...edge, before: edge.before.filter((unit) => !isIn(unit)) },
    { ...edge, before: edge.before.filter(isIn), after: edge.after.filter((unit) => !isIn(unit)) },
  ];
  return parts.filter(({ before, after }) => before.length > 0 && after.length > 0);
}

function index(edges: readonly Edge[], end: "before" | "after"): Map<Unit, Edge[]> {
  const byUnit = new Map<Unit, Edge[]>();
  for (const edge of edges) for (const unit of edge[end]) append(byUnit, unit, edge);
  return byUnit;
}

/** Units in or behind a cycle get none. */
function depthsOf(units: readonly Unit[], edges: readonly Edge[]): Map<Unit, number> {
  const [outgoing, incoming] = [index(edges, "before"), index(edges, "after")];
  const open = new Map<Unit | Edge, number>(edges.map((edge) => [edge, edge.before.length]));
  const closesLast = (node: Unit | Edge, initially = 0): boolean => {
    const count = (open.get(node) ?? initially) - 1;
    open.set(node, count);
    return count === 0;
  };
  const depths = new Map(units.filter((unit) => !incoming.has(unit)).map((unit) => [unit, 0]));
  // The map is the queue, in which depths never fall, so that the last edge to close is the deepest.
  for (const [unit, depth] of depths) {
    for (const edge of outgoing.get(unit)?.filter((one) => closesLast(one)) ?? []) {
      for (const next of edge.after) if (closesLast(next, incoming.get(next)?.length)) depths.set(next, depth + 1);
    }
  }
  return depths;
}

function cyclesAmong(units: readonly Unit[], edges: readonly Edge[]): Set<Unit | Edge>[] {
  const [outgoing, incoming] = [index(edges, "before"), index(edges, "after")];
  return cyclesIn<Unit | Edge>(
    units,
    (node) => ("root" in node ? (outgoing.get(node) ?? []) : node.after),
    (node) => ("root" in node ? (incoming.get(node) ?? []) : node.before),
  );
}
