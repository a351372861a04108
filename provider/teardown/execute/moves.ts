import { isCustom } from "../../objects/kinds";
import { kindKey } from "../../objects/object";
import { isLoadBalancer } from "../../relations/load-balancers";
import type { History } from "../history";
import type { Plan } from "../plan";
import type { Policy } from "../request";
import { isOwn, type Unit } from "../selection/member";
import { readyUnits } from "./front";
import type { Move } from "./move";
import { collectorMoves, rootPolicy } from "./propagation";
import { releasesOf } from "./releases";

export interface Circumstances {
  policy: Policy;
  history: History;
  /** Whether a unit that is ready must wait a little longer. */
  isHeldBack: (unit: Unit) => boolean;
  clusterNow: number;
}

/** The writes that the plan calls for now, and why some releases are not among them. */
export function movesOf(plan: Plan, circumstances: Circumstances): { moves: Move[]; withheld: string[] } {
  const { policy, history, isHeldBack, clusterNow } = circumstances;
  const { world, units, objections, unknowns } = plan;
  if (unknowns.length > 0) return { moves: [], withheld: [] };
  const ready = readyUnits(plan);
  const mayStart = startFilter(plan);
  const deletes = ready
    .filter((unit) => unit.action === "delete" && mayStart(unit) && !isHeldBack(unit))
    .map(({ root }): Move => ({ step: "delete", member: root, policy: rootPolicy(world, root, policy) }));
  const releasable = objections.length === 0 && policy.releaseFinalizers.length > 0 ? ready : [];
  const releases = releasable.map((unit) => releasesOf(plan, unit, policy.releaseFinalizers, clusterNow));
  const collection = units.flatMap((unit) => [...collectorMoves(world, unit, policy, history)]);
  return {
    moves: [...collection, ...deletes, ...releases.flatMap(({ moves }) => moves)],
    withheld: releases.flatMap(({ withheld }) => withheld),
  };
}

/**
 * An objection holds every deletion, with one exception. What merely stays may have been generated, with no owner
 * reference, for one of the target's own custom resources or load balancers, and go when that does.
 */
function startFilter({ objections }: Plan): (unit: Unit) => boolean {
  if (objections.length === 0) return () => true;
  if (objections.some(({ code, patient }) => code !== "in-use" || !patient)) return () => false;
  const staying = new Set(objections.map(({ root }) => kindKey(root)));
  return ({ root }) =>
    isOwn(root) && (isCustom(root.object) || isLoadBalancer(root.object)) && !staying.has(kindKey(root.object));
}
