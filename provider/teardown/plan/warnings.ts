import type { Notice } from "../../contract/notices";
import { elapsed } from "../../contract/policy-text";
import type { TeardownRequest } from "../../contract/request";
import { isKind } from "../../objects/bodies";
import { distinct, groupBy } from "../../objects/collections";
import { isCustom, KIND } from "../../objects/kinds";
import { isTerminating, nameOf, qualifiedName, toRef } from "../../objects/object";
import { listed } from "../../objects/text";
import { perWorld, type World } from "../../objects/world";
import { claimStem } from "../../relations/storage/claim-templates";
import { possiblePlugins } from "../../relations/storage/csi-plugins";
import { driversOf, driversOnNode, handleOf } from "../../relations/storage/drivers";
import { controllerFinalizers } from "../../relations/finalizers";
import { claimsAtRiskWith } from "../../relations/finalizer-deletes";
import { annotationThatKeepsBalancer, isLoadBalancer } from "../../relations/network/load-balancers";
import { BEING_DELETED, isDestroyedWithClaim, leaksItsDisk } from "../../relations/storage/reclaim";
import { workloadsUsing } from "../../relations/storage/volumes";
import { isControllerUnseen, judgeBeforeDeletion } from "../diagnose/controllers";
import { isStorageFinalizer } from "../diagnose/storage";
import { notVerified } from "./required-lists";
import { liveMembers } from "../select/selected-object";
import { isDueToBeMarked, type Plan } from "./plan";
import { recordWarnings } from "./records";
import { describeTarget } from "./target-notes";

/** What the reader of a plan should know, although it stops nothing. */
export function warningsOf(plan: Plan, request: TeardownRequest): Notice[] {
  return distinct([
    ...describeTarget(plan.world, request.target).warnings,
    ...strandedWarnings(plan, request),
    ...ownerlessClaimWarnings(plan, request),
    ...recordWarnings(plan, request),
    ...dataWarnings(plan, request),
    ...keptBalancerWarnings(plan),
    ...absentControllerWarnings(plan, request),
    ...otherWriteWarnings(plan, request),
    ...plan.exceptions.warnings(),
    ...cycleWarnings(plan),
    notVerified(plan.world),
  ]);
}

export function cycleWarnings({ broken }: Plan): Notice[] {
  const notices = new Map<string, Notice>();
  for (const { edge, cycle } of broken) {
    const objects = cycle.map(({ root }) => root.object);
    // Several edges of one cycle may give way for the same reason, which is worth saying once.
    const key = [edge.evidence, ...objects.map(({ uid }) => uid).sort()].join("\n");
    notices.set(key, {
      code: "cycle",
      text: `These need each other in a cycle: ${objects.map(nameOf).sort().join(", ")}. The weakest relation gives way: ${edge.evidence}.`,
    });
  }
  return [...notices.values()];
}

function strandedWarnings({ world }: Plan, { target }: TeardownRequest): Notice[] {
  return (target.objects ?? [])
    .filter((ref) => isKind(ref, KIND.namespace) && !world.at(ref) && !world.listFailureAt(ref))
    .flatMap(({ name }) => {
      const names = world.inNamespace(name).map(nameOf);
      const text = `Namespace ${name} is gone, but left ${listed(names, 1)} stranded. See k8s-teardown why.`;
      return names.length === 0 ? [] : [{ code: "stranded", text }];
    });
}

/** Once a StatefulSet is gone, only names tie its claims to it, which is too little to delete on. */
function ownerlessClaimWarnings({ world, groups }: Plan, { target, policy }: TeardownRequest): Notice[] {
  if (policy.volumes !== "delete" || target.claimTemplates !== undefined) return [];
  return (target.objects ?? [])
    .filter((ref) => isKind(ref, KIND.statefulSet) && !world.at(ref))
    .flatMap((ref) => {
      const claims = world
        .allIn([ref.namespace], KIND.claim)
        .filter((claim) => claimStem(claim)?.endsWith(`-${ref.name}`))
        .filter(
          (claim) => workloadsUsing(world, claim).length === 0 && !groups.some(({ root }) => root.object === claim),
        );
      const names = claims.map(({ name }) => name);
      const text = `${nameOf(ref)} is gone. Claims that may have been its own stay, unless you name them: ${names.join(", ")}.`;
      return names.length === 0 ? [] : [{ code: "ownerless-claims", text }];
    });
}

/** What a refusal would have said, had the user not consented or deleted the claim already. */
function dataWarnings({ world, groups }: Plan, { policy }: TeardownRequest): Notice[] {
  const selected = new Set(groups.flatMap(liveMembers).map(({ object }) => object));
  return [...selected].flatMap((object): Notice[] => {
    if (leaksItsDisk(world, object)) {
      const text = `${nameOf(object)} was deleted before its claim and has no provisioner finalizer, so its driver will never delete ${handleOf(object) ?? "its disk"}. Remove that disk yourself.`;
      return [{ code: "disk-leaks", text }];
    }
    const atRisk = policy.volumes === "delete" ? claimsAtRiskWith(world, object) : [];
    const unselected = atRisk.filter((claim) => !selected.has(claim.object));
    return [...groupBy(unselected, ({ reason }) => reason)].map(([reason, like]) => {
      const objects = like.map((claim) => toRef(claim.object));
      const text = `These claims are at risk: ${listed(objects.map(qualifiedName))}. Each ${reason}.`;
      return { code: "claims-at-risk", text, objects };
    });
  });
}

function keptBalancerWarnings({ groups }: Plan): Notice[] {
  return groups.flatMap(liveMembers).flatMap(({ object }) => {
    const annotation = isLoadBalancer(object) ? annotationThatKeepsBalancer(object) : undefined;
    if (annotation === undefined) return [];
    const text = `The load balancer of ${nameOf(object)} stays and goes on billing, as annotation ${annotation} asks.`;
    return [{ code: "balancer-stays", text }];
  });
}

/** A controller that is surely stopped or uninstalled is a refusal. One that may run outside the cluster draws a warning. */
function absentControllerWarnings({ world, groups }: Plan, { policy }: TeardownRequest): Notice[] {
  const notices = new Map<string, Notice>();
  for (const { object } of groups.filter(({ action }) => action !== "stay").flatMap(liveMembers)) {
    const warn = (key: string, text: string): unknown => notices.set(key, { code: "controller-absent", text });
    const unseen = (what: string): string =>
      `No controller for ${what} is visible. Unless one runs outside the cluster, the delete will not finish.`;
    for (const driver of isDestroyedWithClaim(world, object) ? driversOf(world, object) : [])
      if (isDriverUnseen(world, driver)) warn(driver, unseen(`CSI driver ${driver}`));
    // Looking for the controller of a built-in kind has every pod read, which is worth it only once the object is stuck.
    const isAskedAbout = isCustom(object) || isLoadBalancer(object) || isTerminating(object);
    for (const finalizer of isAskedAbout ? controllerFinalizers(object) : []) {
      const cause = judgeBeforeDeletion(world, object, finalizer)?.cause;
      if (cause !== undefined) warn(finalizer, `Finalizer ${finalizer} may never be removed. ${cause}.`);
      else if (!isStorageFinalizer(finalizer) && isControllerUnseen(world, object, finalizer))
        warn(finalizer, unseen(`finalizer ${finalizer}`));
    }
  }
  for (const { name } of policy.releaseFinalizers) notices.delete(name);
  return [...notices.values()];
}

/** The writes of a run that are no deletions. Those for hooks, the block and GitOps parents are said with those. */
function otherWriteWarnings(plan: Plan, { policy }: TeardownRequest): Notice[] {
  const finalizers = new Set(plan.groups.flatMap(liveMembers).flatMap(({ object }) => object.finalizers));
  const releases = policy.releaseFinalizers
    .filter(({ name }) => finalizers.has(name))
    .map(({ name, afterSeconds }) => ({
      code: "will-release",
      text: `Finalizer ${name} will be released from each object that has been terminating for ${elapsed(afterSeconds)}.`,
    }));
  const marked = plan.groups.filter((group) => isDueToBeMarked(plan, group, policy)).map(({ root }) => root.object);
  const text = `${listed(marked.map(nameOf))} will get the annotation ${BEING_DELETED}, without which a driver ignores the deletion of a content whose snapshot is gone.`;
  return marked.length === 0 ? releases : [...releases, { code: "will-mark", text }];
}

/** A driver that the cloud runs has no workload either, but it has a CSIDriver object or is registered on a node. */
function isDriverUnseen(world: World, driver: string): boolean {
  if (driver.includes("/") || world.listFailures.length > 0 || world.find(KIND.csiDriver, driver)) return false;
  return !registeredDrivers(world).has(driver) && possiblePlugins(world, driver).length === 0;
}

const registeredDrivers = perWorld(
  (world) => new Set(world.all(KIND.csiNode).flatMap(({ name }) => driversOnNode(world, name))),
);
