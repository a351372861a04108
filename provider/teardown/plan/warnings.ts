import type { TeardownRequest } from "../../contract/request";
import { isKind } from "../../objects/bodies";
import { distinct } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { nameOf } from "../../objects/object";
import { claimStem } from "../../relations/claim-templates";
import { workloadsUsing } from "../../relations/volumes";
import { Strength } from "../order/relation";
import { notVerified } from "../select/list-failures";
import type { Plan } from "./plan";
import { describeTarget } from "./target-notes";

/** What the reader of a plan should know, although it stops nothing. */
export function warningsOf(plan: Plan, request: TeardownRequest): string[] {
  return distinct([
    ...describeTarget(plan.world, request.target).warnings,
    ...strandedWarnings(plan, request),
    ...ownerlessClaimWarnings(plan, request),
    ...cycleWarnings(plan),
    notVerified(plan.world),
  ]);
}

export function cycleWarnings({ broken }: Plan): string[] {
  return broken
    .filter(({ edge }) => edge.strength !== Strength.guess)
    .map(({ edge, cycle }) => {
      const names = cycle
        .map(({ root }) => nameOf(root.object))
        .sort()
        .join(", ");
      return `These need each other in a cycle: ${names}. The weakest relation gives way: ${edge.evidence}.`;
    });
}

function strandedWarnings({ world }: Plan, { target }: TeardownRequest): string[] {
  return (target.objects ?? [])
    .filter((ref) => isKind(ref, KIND.namespace) && !world.at(ref) && !world.listFailureAt(ref))
    .flatMap(({ name }) => {
      const [first, ...rest] = world.inNamespace(name);
      if (first === undefined) return [];
      const others = rest.length > 0 ? ` and ${rest.length} more` : "";
      return [`Namespace ${name} is gone, but left ${nameOf(first)}${others} stranded. See k8s-teardown why.`];
    });
}

/** Once a StatefulSet is gone, only names tie its claims to it, which is too little to delete on. */
function ownerlessClaimWarnings({ world, groups }: Plan, { target, policy }: TeardownRequest): string[] {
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
      const names = claims.map(({ name }) => name).join(", ");
      return names
        ? [`${nameOf(ref)} is gone. Claims that may have been its own stay, unless you name them: ${names}.`]
        : [];
    });
}
