import type { Notice } from "../../contract/notices";
import { protectedFinalizerProblem } from "../../contract/policy-checks";
import type { FinalizerRelease } from "../../contract/policy-text";
import { isTerminating, nameOf } from "../../objects/object";
import { finalizerRowOf } from "../../relations/facts";
import type { Plan } from "../plan/plan";
import { whyWithheld } from "../plan/withheld-releases";
import { liveMembers, type DeletionGroup } from "../select/selected-object";
import { DELAY } from "./timing";
import type { Write } from "./write";

/** The finalizers of a group that are due for release, by the cluster's clock, and why some never will be. */
export function dueReleasesOf(
  plan: Plan,
  deletionGroup: DeletionGroup,
  releases: readonly FinalizerRelease[],
  clusterNow: number,
): { writes: Write[]; withheld: Notice[] } {
  const writes: Write[] = [];
  const withheld: Notice[] = [];
  for (const member of releases.length === 0 ? [] : liveMembers(deletionGroup)) {
    const { object } = member;
    const due = releases.find(
      ({ name, afterSeconds }) =>
        isTerminating(object) &&
        object.finalizers.includes(name) &&
        protectedFinalizerProblem(name) === undefined &&
        clusterNow - (object.deletedAt ?? Infinity) >= afterSeconds * 1000 + DELAY.timestampRoundingMs,
    );
    if (due === undefined) continue;
    const notice = whyWithheld(plan, deletionGroup, object, due.name);
    if (notice !== undefined) withheld.push(notice);
    else {
      const leak = finalizerRowOf(plan.world, object, due.name)?.removes;
      writes.push({ step: "release", member, finalizer: due.name, leak });
    }
  }
  return { writes, withheld };
}

export function releaseWarning({ member, finalizer, leak }: Extract<Write, { step: "release" }>): Notice {
  return {
    code: "released",
    text: `Released finalizer ${finalizer} from ${nameOf(member.object)}.${leak ? ` This may have leaked: ${leak}.` : ""}`,
  };
}
