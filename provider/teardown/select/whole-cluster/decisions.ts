// The refusals that a choice of the user's lifts, other than those about one selected object.
import type { Advice } from "../../../contract/events";
import { externalConsentOf } from "../../../contract/policy-table";
import type { Policy } from "../../../contract/request";
import { bodyOf, isKind } from "../../../objects/bodies";
import { distinct } from "../../../objects/collections";
import { KIND } from "../../../objects/kinds";
import { groupOfCrd, nameOf, type ListFailure, type LiveObject } from "../../../objects/object";
import type { World } from "../../../objects/world";
import { cloudIdOf } from "../../../relations/cloud-ids";
import { hidesInstances } from "../../../relations/containment";
import { isData } from "../../../relations/data";
import { namesInProfiles } from "../../../relations/facts";
import { matchesPattern } from "../../../relations/controllers/served";
import { isInNodesResourceGroup, platformThatDeletes, ungroupedNodesOf } from "../../../relations/platform";
import { handleOf } from "../../../relations/storage/drivers";
import { backingOf, claimOrSnapshotOf } from "../../../relations/storage/volumes";
import type { Refusal } from "../selected-object";
import type { SelectionBuilder } from "../selection-builder";
import type { RefusalReason } from "../wording";
import * as say from "./refusals";
import type { LiveStack } from "./stack-objects";

const KEEP_DATA: Advice = { text: "To keep this data, which goes on billing:", remedy: { volumes: "keep" } };

/** Makes one decision of all the refusals about data. */
export function withDataDecision(world: World, refusals: readonly Refusal[], stack: LiveStack): Refusal[] {
  const data = refusals.filter(({ code }) => code === "data");
  // The stack's own data is not among the refusals, but `keep` would be refused over it too.
  const declared = [...stack.deleted].filter((object) => isData(world, object));
  const [ofDeclared] = distinct(declared.map((object) => stack.destroyerOf(object)));
  // One policy decides about all data, so `keep` is offered only if it keeps all of it.
  const lost = data.flatMap((refusal) => {
    const platform = platformThatDeletes(world, refusal.object);
    if (platform !== undefined) return [{ ...refusal, ...say.lostWithCluster(refusal.object, platform) }];
    const { root, object } = refusal;
    // The drain deletes such a root under any policy, and with it the claim, even if the disk stays.
    const isDoomed = stack.deletesNext(root) && !isData(world, root);
    const destroyer = stack.destroyerOf(object) ?? (isDoomed ? stack.destroyerOf(root) : undefined);
    return destroyer ? [say.lostWithStack(refusal, destroyer)] : [];
  });
  if (lost.length === 0 && ofDeclared) lost.push(...data.map((refusal) => say.lostWithStack(refusal, ofDeclared)));
  const named = new Set(lost.map(({ object }) => object));
  const decided = [...lost, ...data.filter(({ object }) => !named.has(object))].map((refusal): Refusal => {
    const { object } = refusal;
    const backing = backingOf(world, object) ?? object;
    const choices = lost.length > 0 ? (["delete"] as const) : (["keep", "delete"] as const);
    const id = handleOf(backing) ?? cloudIdOf(object);
    const advice = lost.length > 0 ? refusal.advice : [KEEP_DATA, ...refusal.advice];
    return { ...refusal, advice, decision: { policy: "volumes", choices, id, bytes: bytesOf(backing) } };
  });
  return [...decided, ...refusals.filter(({ code }) => code !== "data")];
}

function bytesOf(object: LiveObject): number | undefined {
  const size =
    bodyOf(object, KIND.volume).spec?.capacity?.storage ??
    bodyOf(object, KIND.claim).spec?.resources?.requests?.storage;
  const [, digits, prefix, binary] = /^([\d.]+)([kKMGTPE]?)(i?)$/.exec(size ?? "") ?? [];
  const power = prefix ? "KMGTPE".indexOf(prefix.toUpperCase()) + 1 : 0;
  return digits === undefined ? undefined : Number(digits) * (binary ? 1024 : 1000) ** power;
}

/** The disks and snapshots that this teardown would leave, and that the platform then deletes with the cluster. */
export function* dataLostWithCluster(
  world: World,
  builder: SelectionBuilder,
): Iterable<[LiveObject, platform: string]> {
  for (const backing of world.all(KIND.volume, KIND.snapshotContent)) {
    const platform = builder.has(backing) ? undefined : platformThatDeletes(world, backing);
    if (platform === undefined) continue;
    const data = claimOrSnapshotOf(world, backing);
    yield [data === undefined || builder.left.has(backing.uid) ? backing : data, platform];
  }
}

/** Says of each object that the drain leaves, and that does not outlast the destroy, what deletes it. */
export function reportLaterLosses(world: World, builder: SelectionBuilder, stack: LiveStack): void {
  for (const left of builder.left.values()) {
    const destroyer = stack.destroyerOf(left.object);
    if (destroyer === left.object) left.reason += ". Pulumi deletes it next";
    else if (destroyer) left.reason += `. Pulumi deletes ${nameOf(destroyer)} next, which may take it along`;
  }
  for (const [object, platform] of dataLostWithCluster(world, builder)) {
    const reason = `it is not deleted here, but ${platform} deletes its storage together with the cluster`;
    builder.left.set(object.uid, { object, reason, abandoned: false });
  }
}

/** What this teardown would leave in a resource group that nobody knows to outlive the cluster. */
export function* dataAtRiskWithCluster(
  world: World,
  builder: SelectionBuilder,
  policy: Policy,
): Iterable<RefusalReason> {
  for (const backing of policy.volumes === "delete" ? [] : world.all(KIND.volume, KIND.snapshotContent)) {
    if (builder.has(backing) || externalConsentOf(policy, backing) === "keep") continue;
    if (isInNodesResourceGroup(world, backing) && platformThatDeletes(world, backing) === undefined)
      yield say.inNodesResourceGroup(backing, handleOf(backing));
  }
}

export function* serversLeftBehind(world: World, policy: Policy): Iterable<RefusalReason> {
  for (const { node, autoscaler } of ungroupedNodesOf(world)) {
    if (externalConsentOf(policy, node) !== "keep")
      yield say.ungroupedServer(node, bodyOf(node, KIND.node).spec?.providerID, autoscaler);
  }
}

/** Whether no right and no retry makes this list succeed, because nothing serves its kind. */
export function isUnserved({ cause }: ListFailure): boolean {
  return cause.type === "api-service" || cause.type === "not-served";
}

/** The aggregated APIs that are down and the CRDs that are not served, unless they are known to store nothing. */
export function* unreadApis(world: World, policy: Policy): Iterable<RefusalReason> {
  const hidden = world.all(KIND.crd).filter((crd) => hidesInstances(world, crd));
  const failures = world.listFailuresIn().filter(isUnserved);
  for (const source of [...world.all(KIND.apiService), ...hidden]) {
    const group = groupOfCrd(source.name);
    const isApi = isKind(source, KIND.apiService);
    const failure = failures.find((one) => one.group === group && (one.cause.type === "api-service") === isApi);
    if (isApi && failure === undefined) continue;
    const isKept = externalConsentOf(policy, { group, kind: "" }) === "keep";
    if (!isKept && !matchesPattern(namesInProfiles("statelessApis"), group))
      yield say.unreadApi(source, group, failure?.reason ?? "no version of it is served");
  }
}
