import type { Policy } from "../../contract/request";
import { distinct } from "../../objects/collections";
import { isCustom } from "../../objects/kinds";
import { refKey,type LiveObject } from "../../objects/object";
import { generatedFor,isLoadBalancer } from "../../relations/load-balancers";
import type { Plan } from "../plan/plan";
import type { History } from "../plan/tracker";
import { isOwn,type Unit } from "../select/selected-object";
import { readyUnits } from "./awaited";
import type { Move } from "./move";
import { collectorMoves,rootPolicy } from "./propagation";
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
 * An objection holds every deletion, with one exception. If all that stays was generated, with no owner reference, for
 * the target's own objects, those go first: their controller then removes the rest.
 */
function startFilter({ objections, units }: Plan): (unit: Unit) => boolean {
  if (objections.length === 0) return () => true;
  if (objections.some(({ code, patient }) => code !== "in-use" || !patient)) return () => false;
  const own = units
    .map(({ root }) => root)
    .filter((root) => isOwn(root) && (isCustom(root.object) || isLoadBalancer(root.object)));
  const parents = distinct(objections.map(({ root }) => root)).map((staying) =>
    own.filter(({ object }) => mayHaveGenerated(object, staying)),
  );
  const mayStart = new Set(parents.every((some) => some.length > 0) ? parents.flat() : []);
  return ({ root }) => mayStart.has(root);
}

/** A label names the parent, or the parent's controller wrote the object, and others only added finalizers. */
function mayHaveGenerated(parent: LiveObject, object: LiveObject): boolean {
  const named = generatedFor(object);
  if (named !== undefined) return refKey(named) === refKey(parent);
  const controllers = Object.values(parent.finalizerManagers);
  // A manager that wrote the whole parent is its user's tool.
  const isControllers = (manager: string): boolean => controllers.includes(manager) && parent.managers.length > 1;
  const finalizing = Object.values(object.finalizerManagers);
  return (
    object.managers.some(isControllers) &&
    object.managers.every((one) => isControllers(one) || finalizing.includes(one))
  );
}
