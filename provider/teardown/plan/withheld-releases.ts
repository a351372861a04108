import type { Notice } from "../../contract/notices";
import type { FinalizerRelease } from "../../contract/policy-text";
import { isTerminating, nameOf, type LiveObject } from "../../objects/object";
import { liveMembers, type DeletionGroup } from "../select/selected-object";
import type { Plan } from "./plan";

/** Why the finalizer is not released from this member of the group, although the policy names it. */
export function whyWithheld(
  { deletionScope }: Plan,
  { hazards: [hazard] }: DeletionGroup,
  object: LiveObject,
  finalizer: string,
): Notice | undefined {
  const notice = (why: string): Notice => ({
    code: "release-withheld",
    text: `Finalizer ${finalizer} is not released from ${nameOf(object)}. ${why}.`,
  });
  if (!deletionScope.contains(object)) return notice(`It is outside ${deletionScope.describe()}`);
  // Once the object is gone, the garbage collector deletes all that it owns.
  return hazard && notice(`${nameOf(hazard.object)} would go. ${hazard.cause}`);
}

/** The releases that the plan can already see will not happen. */
export function withheldReleases(plan: Plan, releases: readonly FinalizerRelease[] = []): Notice[] {
  return releases.flatMap(({ name }) =>
    plan.groups.flatMap((deletionGroup) =>
      liveMembers(deletionGroup)
        .filter(({ object }) => isTerminating(object) && object.finalizers.includes(name))
        .flatMap(({ object }) => whyWithheld(plan, deletionGroup, object, name) ?? []),
    ),
  );
}
