import type { Consent } from "../../contract/request";
import { isKind } from "../../objects/bodies";
import { KIND } from "../../objects/kinds";
import { nameOf, type LiveObject } from "../../objects/object";
import { isDeletionPending } from "../../relations/cascade";
import { ownerChain } from "../../relations/owners";
import {
  dataOf,
  isClaimOrSnapshot,
  isEphemeralClaim,
  isVolumeOrContent,
  lastingUsersOf,
  podsHolding,
  podsUsing,
} from "../../relations/volumes";
import type { Context } from "./context";
import { needsDraining } from "./guarded";
import { contentsToDrain } from "./own";
import { isReclaimedKind } from "./reclaimed";
import { isOwn, rootOf, type SelectedObject } from "./selected-object";
import type { Dependent } from "./served";
import { topOwnerOf, wouldRecreate } from "./top-owner";

/** The policy that decides about the object. */
export function consentFor({ world, policy }: Context, object: LiveObject): Consent {
  return isClaimOrSnapshot(object) && !isEphemeralClaim(world, object) ? policy.volumes : policy.dependents;
}

/** Enters an object that needs the target as a member, or as one that is left or ignored. */
export function addDependent(context: Context, { object, reason, weak, contained }: Dependent): void {
  const { world, builder, deletionScope, guarded } = context;
  const entry = { role: "dependent", reason } as const;
  if (builder.has(object)) return void (weak || builder.add(object, entry));
  if (builder.left.has(object.uid)) return;
  if (isDeletionPending(world, object)) return addDeparting(context, object, reason);
  if (weak === "await") return;
  if (guarded.install.has(object) || guarded.workloads.has(object)) return addInstalled(context, object, reason);
  if (weak === "warn") {
    if (!deletionScope.ignores(object))
      builder.leave(object, `it ${reason}. That is too little to select it: name it in another guard`);
    return;
  }

  const { top, doubt } = weak
    ? { top: object, doubt: "weak-evidence" as const }
    : topOwnerOf(
        world,
        object,
        (owner) => guarded.controllerAndOwners.has(owner) || (contained === true && owner.namespace === undefined),
      );
  if (deletionScope.ignores(object) && deletionScope.ignores(top)) {
    const user = lastingUsersOf(world, object).find((one) => !deletionScope.ignores(one));
    // A StatefulSet's claims carry only the labels of its selector.
    if (user !== undefined)
      builder.leave(object, `${nameOf(user)} uses it, but it is outside ${deletionScope.describe()}`);
    return void builder.ignored.add(object.uid);
  }
  const why = whyLeft(context, object, top);
  if (why !== undefined) return builder.leave(object, `it ${reason}, but ${why}`);
  if (top !== object) builder.add(top, { role: "owner", reason: `owns ${nameOf(object)}, which ${reason}`, doubt });
  builder.add(object, top === object ? { ...entry, doubt } : entry);
}

/** Its owners that are going too are part of the wait. One that stays is not ours to delete for its sake. */
function addDeparting({ world, builder, deletionScope, guarded }: Context, object: LiveObject, reason: string): void {
  const chain = ownerChain(
    world,
    object,
    (owner) => isDeletionPending(world, owner) && !guarded.controllerAndOwners.has(owner),
  );
  const end = chain.findIndex((one, index) => index > 0 && !wouldRecreate(one, chain[index - 1] as LiveObject));
  const top = chain.at(end < 0 ? -1 : end - 1) as LiveObject;
  if (
    deletionScope.ignores(object) &&
    deletionScope.ignores(topOwnerOf(world, object, (owner) => guarded.controllerAndOwners.has(owner)).top)
  ) {
    return void builder.ignored.add(object.uid);
  }
  if (top !== object) builder.add(top, { role: "owner", reason: `owns ${nameOf(object)}, which ${reason}` });
  builder.add(object, { role: "dependent", reason });
}

function addInstalled({ world, builder, guarded, target }: Context, object: LiveObject, reason: string): void {
  if (target.drainInstall && needsDraining(world, guarded, object)) {
    builder.add(object, { role: "target", reason: `is part of the controller's install, and ${reason}` });
  } else if (isClaimOrSnapshot(object)) {
    builder.leave(object, `it ${reason}, but is part of the controller's install`);
  }
}

function whyLeft(context: Context, object: LiveObject, top: LiveObject): string | undefined {
  const { world, builder, guarded, deletionScope } = context;
  const abandoned = ownerChain(world, object).find(({ uid }) => builder.left.get(uid)?.abandoned);
  if (abandoned !== undefined) return `${nameOf(abandoned)} is kept`;
  if (consentFor(context, object) === "keep")
    return `${isClaimOrSnapshot(object) ? "volumes" : "dependents"} is "keep"`;
  if (consentFor(context, top) === "keep") return 'dependents is "keep"';
  const holder = lastingUsersOf(world, object).find((user) => {
    if (builder.has(user) || isDeletionPending(world, user)) return false;
    const userTop = topOwnerOf(world, user, (owner) => guarded.controllerAndOwners.has(owner)).top;
    if (userTop === top) return false;
    return (
      guarded.workloads.has(user) ||
      (deletionScope.ignores(user) && deletionScope.ignores(userTop)) ||
      !!whyLeft(context, user, userTop)
    );
  });
  return holder && `${nameOf(holder)} stays and mounts it`;
}

/** What Kubernetes would delete with the member, or would make it wait for. */
export function* dependentsOfMember(context: Context, member: SelectedObject): Iterable<Dependent> {
  const { world } = context;
  const { object } = member;
  const isHeld = isReclaimedKind(object) ? isOwn(member) : isKind(object, KIND.namespace, KIND.crd, KIND.claim);
  if (!isHeld || member.tombstone) return;
  const root = rootOf(member);
  const willGo = isOwn(root) || isDeletionPending(world, object) || consentFor(context, root.object) === "delete";
  if (!willGo) return;
  const contained = isKind(object, KIND.namespace);
  const within = contained ? `is in namespace ${object.name}` : `is an instance of ${object.name}`;
  for (const content of contentsToDrain(context, object)) yield { object: content, reason: within, contained };
  for (const pod of podsUsing(world, object)) yield { object: pod, reason: `mounts claim ${object.name}` };
  for (const pod of podsHolding(world, object)) yield { object: pod, reason: `uses ${nameOf(object)}` };
  const data = isVolumeOrContent(object) ? dataOf(world, object) : undefined;
  if (data !== undefined) yield { object: data, reason: `is bound to ${nameOf(object)}` };
}
