import type { Notice } from "../../contract/notices";
import type { TeardownRequest } from "../../contract/request";
import { isKind } from "../../objects/bodies";
import { distinct } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { toRef } from "../../objects/object";
import { claimStem } from "../../relations/claim-templates";
import { publishersOf } from "../../relations/publishers";
import { workloadsUsing } from "../../relations/volumes";
import { notVerified } from "../select/list-failures";
import type { Plan } from "./plan";
import { describeTarget } from "./target-notes";

/** What the reader of a plan should know, although it stops nothing. */
export function warningsOf(plan: Plan, request: TeardownRequest): Notice[] {
  return distinct([
    ...describeTarget(plan.world, request.target).warnings,
    ...strandedWarnings(plan, request),
    ...ownerlessClaimWarnings(plan, request),
    ...publisherWarnings(plan, request),
    ...cycleWarnings(plan),
    notVerified(plan.world),
  ]);
}

export function cycleWarnings({ broken }: Plan): Notice[] {
  return broken.map(({ edge, cycle }) => ({
    type: "cycle",
    objects: cycle.map(({ root }) => toRef(root.object)),
    evidence: edge.evidence,
  }));
}

/** A publisher syncs on a timer of its own, and the API does not show when it has removed a record. */
function publisherWarnings({ world, groups }: Plan, { policy }: TeardownRequest): Notice[] {
  if (policy.settleSeconds !== undefined) return [];
  const going = new Set(groups.flatMap(({ members }) => members.map(({ object }) => object)));
  return distinct([...going].flatMap((object) => publishersOf(world, object)))
    .filter((publisher) => going.has(publisher))
    .map((publisher) => ({ type: "publisher", workload: toRef(publisher) }));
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
