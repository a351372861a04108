import type { PlannedStep } from "../contract/events";
import { kindKey, qualifiedName } from "../objects/object";
import { abridged, groupsOf } from "./words";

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
  const names = fold.slice(0, limit).map(({ object }) => qualifiedName(abridged(object)));
  return names.join(", ") + (fold.length > limit ? ` and ${fold.length - limit} more` : "");
}

/** `with 3 Pod, 1 ReplicaSet`, if anything goes with them. */
export function cascadeText(fold: Fold): string[] {
  const kinds = groupsOf(
    fold.flatMap(({ cascade }) => cascade),
    ({ kind }) => kind,
  );
  return kinds.length === 0 ? [] : [`with ${kinds.map((like) => `${like.length} ${like[0].kind}`).join(", ")}`];
}
