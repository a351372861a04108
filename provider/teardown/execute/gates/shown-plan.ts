import { isKind } from "../../../objects/bodies";
import { isCustom, KIND } from "../../../objects/kinds";
import { isTerminating, nameOf } from "../../../objects/object";
import { listed } from "../../../objects/text";
import { isData } from "../../../relations/data";
import { isEphemeralClaim } from "../../../relations/storage/volumes";
import type { Plan } from "../../plan/plan";
import type { Round } from "../../plan/planner";
import { liveMembers, type SelectedObject } from "../../select/selected-object";
import type { Gate, Delay } from "./gate";

/** Kubernetes' own controllers replace these all the time, and they hold nothing of their own. */
const CHURNING_KINDS = [KIND.pod, KIND.replicaSet, KIND.job, KIND.revision, KIND.endpointSlice];

/** A prompt can stay open for hours. Stops the teardown before it deletes an object that the prompt did not show. */
export class ShownPlan implements Gate {
  private readonly shown: ReadonlySet<string>;

  constructor(shownUids: readonly string[]) {
    this.shown = new Set(shownUids);
  }

  check({ plan, tracker }: Round): Delay {
    const unshown = plan.groups
      .filter(({ action }) => action !== "stay")
      .flatMap(liveMembers)
      .filter(({ object }) => !this.shown.has(object.uid) && !isTerminating(object) && !tracker.wasDeleted(object))
      .filter((member) =>
        tracker.hasDeleted || tracker.hasRunHooks
          ? tracker.timesChased(member.object) === undefined
            ? isNewLoss(plan, member)
            : isLastingData(plan, member)
          : !isChurn(plan, member),
      );
    if (unshown.length === 0) return {};
    const names = listed(unshown.map(({ object }) => nameOf(object)));
    const text = `The cluster has changed, and the plan now deletes what was not shown: ${names}.`;
    return { notices: [{ code: "not-shown", text }], end: { result: "interrupted", findings: [] } };
  }
}

function isChurn({ world }: Plan, { object, parent }: SelectedObject): boolean {
  if (isKind(object, KIND.attachment) || (isKind(object, KIND.claim) && isEphemeralClaim(world, object))) return true;
  return isKind(object, ...CHURNING_KINDS) && parent !== undefined && !isCustom(parent.object);
}

/** Once deletion has begun, late children and a namespace's clean-up jobs must go. A new user of the target need not. */
function isNewLoss(plan: Plan, member: SelectedObject): boolean {
  const { role, parent } = member;
  return isLastingData(plan, member) || (parent === undefined && (role === "dependent" || role === "owner"));
}

/** A volume, or a driver's record of one, only follows its claim, and may appear after that was shown. */
function isLastingData({ world }: Plan, { object, role }: SelectedObject): boolean {
  return role !== "reclaimed" && isData(world, object);
}
