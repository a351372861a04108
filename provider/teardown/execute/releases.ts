import { protectedFinalizerProblem } from "../../contract/policy-checks";
import type { FinalizerRelease } from "../../contract/request";
import { isTerminating, nameOf } from "../../objects/object";
import { leakOf } from "../../relations/known-finalizers";
import type { Plan } from "../plan/plan";
import { liveMembers, type DeletionGroup } from "../select/selected-object";
import type { Write } from "./move";

/** The API cuts a deletionTimestamp down to whole seconds. */
const ROUNDING_MS = 1000;

/** The finalizers of a unit that are due for release, by the cluster's clock, and why some never will be. */
export function releasesOf(
  { deletionScope }: Plan,
  deletionGroup: DeletionGroup,
  releases: readonly FinalizerRelease[],
  clusterNow: number,
): { writes: Write[]; withheld: string[] } {
  const writes: Write[] = [];
  const withheld: string[] = [];
  for (const member of releases.length === 0 ? [] : liveMembers(deletionGroup)) {
    const { object } = member;
    const due = releases.find(
      ({ name, afterSeconds }) =>
        isTerminating(object) &&
        object.finalizers.includes(name) &&
        protectedFinalizerProblem(name) === undefined &&
        clusterNow - (object.deletedAt ?? Infinity) >= afterSeconds * 1000 + ROUNDING_MS,
    );
    if (due === undefined) continue;
    // Its going would set off the deletion of all that it owns.
    const [hazard] = deletionGroup.hazards;
    const why = !deletionScope.contains(object)
      ? `It is outside the bound of ${deletionScope.describe()}`
      : hazard && `${nameOf(hazard.object)} would go. ${hazard.cause}`;
    if (why === undefined) writes.push({ step: "release", member, finalizer: due.name });
    else withheld.push(`Finalizer ${due.name} is not released from ${nameOf(object)}. ${why}.`);
  }
  return { writes, withheld };
}

export function releaseWarning({ member, finalizer }: Extract<Write, { step: "release" }>): string {
  const leak = leakOf(finalizer);
  return `Released finalizer ${finalizer} from ${nameOf(member.object)}.${leak ? ` This may have leaked: ${leak}.` : ""}`;
}
