import type { PlannedStep } from "../contract/events";
import { kindKey, qualifiedName } from "../objects/object";
import { listed } from "../objects/text";
import { abridged, counted, groupsOf } from "./words";

/** Steps of one stage, kind and action, shown as one. */
export type Fold = [PlannedStep, ...PlannedStep[]];

/** From the finest likeness to the coarsest. */
const LIKENESSES: readonly ((step: PlannedStep) => string)[] = [
  ({ object, reason }) => `${object.namespace}/${reason}`,
  ({ object }) => object.namespace ?? "",
  () => "",
];

/** Folds a stage no further than it takes to get down to `limit` entries. Kinds and actions are never mixed. */
export function foldStage(stage: readonly PlannedStep[], limit: number, { byReason = true } = {}): Fold[] {
  let folds: Fold[] = [];
  for (const likeness of LIKENESSES.slice(byReason ? 0 : 1)) {
    folds = groupsOf(stage, (step) => `${step.action}/${kindKey(step.object)}/${likeness(step)}`);
    if (folds.length <= limit) break;
  }
  return folds;
}

/** `shop/a, shop/b and 7 more`. */
export function foldNames(fold: Fold, limit: number): string {
  return listed(
    fold.map(({ object }) => qualifiedName(abridged(object))),
    limit,
  );
}

/** `with 3 Pods, 1 ReplicaSet`, if anything goes with them. */
export function cascadeText(fold: Fold): string[] {
  const kinds = groupsOf(
    fold.flatMap(({ cascade }) => cascade),
    ({ kind }) => kind,
  );
  return kinds.length === 0 ? [] : [`with ${kinds.map((like) => counted(like.length, like[0].kind)).join(", ")}`];
}
