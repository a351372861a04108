import type { Notice } from "../../contract/notices";
import type { TeardownRequest } from "../../contract/request";
import { isKind } from "../../objects/bodies";
import { distinct } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { toRef } from "../../objects/object";
import { claimStem } from "../../relations/claim-templates";
import { workloadsUsing } from "../../relations/volumes";
import { Strength } from "../order/relation";
import { notVerified } from "../select/list-failures";
import type { Plan } from "./plan";
import { describeTarget } from "./target-notes";

/** What the reader of a plan should know, although it stops nothing. */
export function warningsOf(plan: Plan, request: TeardownRequest): Notice[] {
  return distinct([
    ...describeTarget(plan.world, request.target).warnings,
    ...strandedWarnings(plan, request),
    ...ownerlessClaimWarnings(plan, request),
    ...cycleWarnings(plan),
    notVerified(plan.world),
  ]);
}

export function cycleWarnings({ broken }: Plan): Notice[] {
  return broken
    .filter(({ edge }) => edge.strength !== Strength.guess)
    .map(({ edge, cycle }) => ({
      type: "cycle",
      objects: cycle.map(({ root }) => toRef(root.object)),
      evidence: edge.evidence,
    }));
}

function strandedWarnings({ world }: Plan, { target }: TeardownRequest): Notice[] {
  return (target.objects ?? [])
    .filter((ref) => isKind(ref, KIND.namespace) && !world.at(ref) && !world.listFailureAt(ref))
    .flatMap(({ name }) => {
      const objects = world.inNamespace(name).map(toRef);
      return objects.length === 0 ? [] : [{ type: "stranded", namespace: name, objects }];
    });
}

/** Once a StatefulSet is gone, only names tie its claims to it, which is too little to delete on. */
function ownerlessClaimWarnings({ world, groups }: Plan, { target, policy }: TeardownRequest): Notice[] {
  if (policy.volumes !== "delete" || target.claimTemplates !== undefined) return [];
  return (target.objects ?? [])
    .filter((ref) => isKind(ref, KIND.statefulSet) && !world.at(ref))
    .flatMap((ref) => {
      const claims = world
        .all(KIND.claim)
        .filter((claim) => claim.namespace === ref.namespace && claimStem(claim)?.endsWith(`-${ref.name}`))
        .filter(
          (claim) => workloadsUsing(world, claim).length === 0 && !groups.some(({ root }) => root.object === claim),
        );
      const names = claims.map(({ name }) => name);
      return names.length === 0 ? [] : [{ type: "ownerless-claims", statefulSet: toRef(ref), claims: names }];
    });
}
