import type { Notice } from "../../contract/notices";
import { isKind } from "../../objects/bodies";
import { KIND } from "../../objects/kinds";
import type { LiveObject } from "../../objects/object";
import { controllerFinalizers } from "../../relations/finalizers";
import type { Plan } from "../plan/plan";
import type { Tracker } from "../plan/tracker";
import { liveMembers } from "../select/selected-object";

/**
 * A role that is bound inside a namespace goes with it, and then cannot see it go. If all that the plan has left is
 * namespaces that we have drained and deleted, this is the warning with which to end.
 */
export function lostAccessWarning({ groups }: Plan, tracker: Tracker): Notice | undefined {
  const left = groups.flatMap(liveMembers).map(({ object }) => object);
  const isAsGoodAsGone = (one: LiveObject): boolean =>
    isKind(one, KIND.namespace) && tracker.wasDeleted(one) && controllerFinalizers(one).length === 0;
  if (left.length === 0 || !left.every(isAsGoodAsGone)) return undefined;
  return { type: "access-lost", namespaces: left.map(({ name }) => name) };
}
