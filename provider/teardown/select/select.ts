import { isKind } from "../../objects/bodies";
import { distinct, reach } from "../../objects/collections";
import { isCustom, KIND } from "../../objects/kinds";
import { isTerminating, nameOf, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { cascadeOf } from "../../relations/cascade";
import { installOf } from "../../relations/controllers/install";
import { isDataKind, isUndeletable } from "../../relations/facts";
import { gitOpsParentOf } from "../../relations/gitops/gitops";
import { isCsiPlugin } from "../../relations/storage/csi-plugins";
import { isReclaimedKind } from "../../relations/storage/reclaim";
import { backingsNamedAfter, isOfDriversProject } from "../../relations/storage/stores";
import { claimOrSnapshotOf } from "../../relations/storage/volumes";
import { topWorkloadsAmong, WORKLOAD_KINDS } from "../../relations/workloads";
import type { Context, SelectionRequest } from "./context";
import { DeletionScope } from "./deletion-scope";
import {
  addDependent,
  addFinalizedVolume,
  backendsLostWith,
  claimsLeftEarlier,
  dependentsOfMember,
  goingUsersOfParts,
  leaveRetained,
  usersOfParts,
} from "./dependents";
import type { Exceptions } from "./exceptions";
import type { Dependent } from "./finders/finder";
import { dependentsOf, FINDERS, servedBy, usersOfNearNames, type Specs } from "./finders/index";
import { guardedBy } from "./guarded";
import { addOwn, addStranded, claimsOfTarget } from "./own";
import { addGenerated, addReclaimed } from "./reclaimed";
import {
  isLeftToController,
  isOwn,
  isTakenByController,
  type DeletionGroup,
  type Left,
  type Membership,
  type Refusal,
  type Remembered,
  type SelectedObject,
  type TrackerView,
} from "./selected-object";
import { SelectionBuilder } from "./selection-builder";
import { exceptionsFor } from "./target-exceptions";
import { judge } from "./verdict";

/** What a teardown answers for, and what it may do to each. */
export interface Selection {
  groups: DeletionGroup[];
  /** Members that go before their owner, and not with it. */
  deletedBeforeOwner: [child: SelectedObject, owner: SelectedObject][];
  refusals: Refusal[];
  left: Left[];
  /** How many objects outside the policy's namespaces and labels were passed by. */
  ignored: number;
  /** What the finders were asked for. The selection is complete only if all that they need could be listed. */
  specs: readonly Partial<Specs>[];
  /** What the finders found, whatever became of it. */
  dependents: readonly Dependent[];
  deletionScope: DeletionScope;
  exceptions: Exceptions;
}

export function select(world: World, request: SelectionRequest, earlier: TrackerView): Selection {
  const { target, policy, isPlain } = request;
  const builder = new SelectionBuilder(world);
  const deletionScope = new DeletionScope(world, policy, earlier);
  const parts = { policy, world, earlier, builder, deletionScope, served: new Set<LiveObject>() };
  const exceptions = exceptionsFor(target).on(parts);
  const guarded = guardedBy(world, target, exceptions.outliving);
  const context: Context = { ...parts, target, isPlain, guarded, exceptions };
  const reclaimed: LiveObject[] = [];
  const add = (dependent: Dependent): void => {
    if (!isReclaimedKind(dependent.object)) addDependent(context, dependent);
    else if (!guarded.install.has(dependent.object)) reclaimed.push(dependent.object);
  };
  /** What only a sign points at comes last, so that it never stands in the way of proof. */
  const unproven = new Map<string, Dependent>();
  const admit = (found: Iterable<Dependent>): void => {
    for (const dependent of isPlain ? [] : found) {
      if (dependent.weak === undefined) add(dependent);
      else if (unproven.get(dependent.object.uid)?.weak !== "refuse") unproven.set(dependent.object.uid, dependent);
    }
  };
  const specs: Partial<Specs>[] = [];
  const dependents: Dependent[] = [];
  const find = (...more: Partial<Specs>[]): void => {
    const found = dependentsOf(world, more);
    specs.push(...more);
    for (const dependent of found) {
      dependents.push(dependent);
      if (dependent.weak === undefined) context.served.add(dependent.object);
    }
    admit(found);
  };

  exceptions.leaveKept();
  leaveRetained(context);
  addOwn(context);
  if (isPlain) {
    addGenerated(context);
    addContainerContents(context);
  }
  const own = new Set([...ownAndBelow(builder)].map(({ object }) => object));
  addRemembered(context, reclaimed, false);
  const inferred = own.size > 0 ? servedBy(world, installOf(world, own, { leaving: true })) : guarded.inferred;
  find(...distinct([target.served, inferred]));
  const deprived = usersOfParts(context, own);
  dependents.push(...deprived);
  admit(deprived);
  admit(usersOfNearNames(world, target.served ?? {}));
  if (exceptions.coversAllUsers) find({ classes: "all" });
  admit(exceptions.dependents());
  admit(exceptions.obstacles());
  admit(callersLeftWithNoBackend(context));
  admit(claimsLeftEarlier(context));
  const claims = [...claimsOfTarget(context)];
  if (policy.volumes === "delete") admit(claims.map(([object, of]) => ({ object, reason: `is a claim of ${of}` })));
  const visited = new Set<SelectedObject>();
  const controllers = inferred?.controllers ?? { workloads: new Set(), leaving: true };
  while (visited.size < builder.members.size) {
    for (const member of builder.members.values()) {
      if (visited.has(member)) continue;
      visited.add(member);
      const found = [...dependentsOfMember(context, member), ...claimsInTheWayOf(world, member)];
      if (found.length > 0 && !isLeftToController(member)) admit(found);
    }
    admit(exceptions.obstacles());
    admit(callersLeftWithNoBackend(context));
    if (exceptions.coversAllUsers) continue;
    const drivers = driversOfServed(context);
    if (drivers.length > 0) find({ drivers });
    // A dependent may itself be a controller, and the last that could remove some finalizer.
    const others = [...builder.members.values()].map(({ object }) => object).filter((one) => !own.has(one));
    const alsoGoing = new Set(topWorkloadsAmong(world, others));
    if (alsoGoing.size > 0) find({ controllers: { ...controllers, alsoGoing } });
  }
  if (!exceptions.coversAllUsers) admit(goingUsersOfParts(context));
  // What is only awaited enters after the search for dependents, so that nothing is selected for its sake.
  addRemembered(context, reclaimed, true);
  addContainerContents(context);
  addGenerated(context);
  addStranded(context);
  for (const dependent of unproven.values()) add(dependent);
  for (const [claim, of] of claims) builder.leave(claim, `it is a claim of ${of}, and holds data`);
  addReclaimed(context, reclaimed);
  for (const dependent of unproven.values()) addFinalizedVolume(context, dependent);
  leaveUnpruned(context);
  exceptions.addLast();

  const deletedBeforeOwner = builder.detachDeletedBeforeOwner();
  const roots = [...builder.members.values()].filter(({ parent }) => parent === undefined);
  const verdicts = roots.map((root) => judge(context, root, [...reach([root], ({ children }) => children)]));
  return {
    groups: verdicts.map(({ deletionGroup }) => deletionGroup),
    deletedBeforeOwner,
    refusals: exceptions.allRefusals(verdicts.flatMap(({ refusals }) => refusals)),
    left: [...builder.left.values()].filter(({ object }) => !builder.has(object)),
    ignored: builder.ignored.size,
    specs,
    dependents,
    deletionScope,
    exceptions,
  };
}

/** A configuration with other, working webhooks is not deleted. The audit refuses over it. */
function callersLeftWithNoBackend(context: Context): Dependent[] {
  return backendsLostWith(context, context.builder.members.values())
    .filter(({ user, isPartial }) => !isPartial && !context.builder.has(user))
    .map(({ user }) => ({ object: user, reason: "would be left with no backend, and block requests" }));
}

/** The CSI drivers that go with the custom resources which the target serves. */
function driversOfServed({ world, builder, served }: Context): readonly string[] {
  const roots = [...builder.members.values()].filter(({ object }) => served.has(object) && isCustom(object));
  const plugins = [...reach(roots, ({ children }) => children)]
    .filter((member) => !isLeftToController(member))
    .map(({ object }) => object)
    .filter((object) => isKind(object, ...WORKLOAD_KINDS) && isCsiPlugin(object));
  return plugins.length === 0
    ? []
    : FINDERS.drivers.inferFrom(world, installOf(world, new Set(plugins), { leaving: true }));
}

/** The target's own members, with their cascades, but not what a controller is left to delete. */
function ownAndBelow({ members }: SelectionBuilder): Set<SelectedObject> {
  const isTakenAlong = (child: SelectedObject): boolean => !isTakenByController(child);
  return reach([...members.values()].filter(isOwn), ({ children }) => children.filter(isTakenAlong));
}

/**
 * Keeps the objects that an earlier read selected and that are still terminating. The evidence for selecting them, such
 * as a deleted CRD or claim, may no longer be in the cluster.
 */
function addRemembered({ builder, earlier }: Context, reclaimed: LiveObject[], onlyAwaited: boolean): void {
  const isDue = ({ isOnlyAwaited }: Remembered): boolean => isOnlyAwaited === onlyAwaited;
  // Someone else's deletion does not supply the proof that a dependent lacked.
  const roleOf = ({ role }: Remembered): Membership => (onlyAwaited && role !== "cascade" ? "reclaimed" : role);
  for (const tombstone of earlier.tombstones.filter(isDue))
    builder.add(tombstone.object, { role: roleOf(tombstone), reason: "is gone", tombstone });
  for (const member of earlier.former.filter(isDue)) {
    const { object, role, reason } = member;
    if (isTerminating(object)) builder.add(object, { role: roleOf(member), reason });
    else if (role === "reclaimed" && isReclaimedKind(object)) reclaimed.push(object);
  }
}

/** The claims that must go before this member, because it is their disk. A matching name alone is too little. */
function claimsInTheWayOf(world: World, { object }: SelectedObject): { object: LiveObject; reason: string }[] {
  // A driver may keep helper objects under the disk's name. The disk owns them.
  const isHelper = object.owners.some(({ name }) => name === object.name);
  return distinct(backingsNamedAfter(world, object).map((backing) => claimOrSnapshotOf(world, backing)))
    .filter((claim) => isDataKind(world, object) || (!isHelper && isOfDriversProject(world, object, claim)))
    .map((claim) => ({ object: claim, reason: `is stored in ${nameOf(object)}` }));
}

/** Adds the contents of each Namespace or CRD that is not drained first, and the instances that only go with their CRD. */
function addContainerContents({ world, builder, deletionScope, isPlain }: Context): void {
  for (const member of builder.members.values()) {
    if (member.tombstone) continue;
    for (const { object: content } of cascadeOf(world, member.object, ["container"])) {
      const isNew = !builder.has(content);
      if (isKind(member.object, KIND.crd) && isUndeletable(world, content))
        builder.addUnder(member, content).isForeignContent ||= isNew;
      else if (!(isPlain || isLeftToController(member)) || !isNew || builder.left.has(content.uid)) continue;
      else if (deletionScope.ignores(content)) builder.ignored.add(content.uid);
      else builder.addUnder(member, content).isForeignContent = content.owners.length === 0;
    }
  }
}

/** Reports what a pruning GitOps parent will leave behind. */
function leaveUnpruned({ world, builder }: Context): void {
  for (const { object: parent, tombstone } of builder.members.values()) {
    const gitOps = tombstone ? undefined : gitOpsParentOf(world, parent);
    if (!gitOps?.prunes) continue;
    for (const object of gitOps.managed) {
      if (!builder.covers(object)) builder.leave(object, `${nameOf(parent)} does not prune it`);
    }
  }
}
