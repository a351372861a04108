import type { Consent } from "../../contract/request";
import { isKind } from "../../objects/bodies";
import { KIND } from "../../objects/kinds";
import { nameOf,type LiveObject } from "../../objects/object";
import { isOnItsWayOut } from "../../relations/cascade";
import { ownerChain } from "../../relations/owners";
import {
dataOf,
isBacking,
isData,
isEphemeralClaim,
lastingUsersOf,
podsHolding,
podsUsing,
} from "../../relations/volumes";
import type { Context } from "./context";
import { needsDraining } from "./guarded";
import { contentsToDrain } from "./own";
import { isFollowerKind } from "./reclaimed";
import { isOwn,rootOf,type Member } from "./selected-object";
import type { Dependent } from "./served";
import { topOf,wouldRecreate } from "./top-owner";

/** The policy that decides about the object. */
export function consentFor({ world, policy }: Context, object: LiveObject): Consent {
  return isData(object) && !isEphemeralClaim(world, object) ? policy.volumes : policy.dependents;
}

/** Enters an object that needs the target as a member, or as one that is left or ignored. */
export function addDependent(context: Context, { object, reason, weak, contained }: Dependent): void {
  const { world, roster, bound, guarded } = context;
  const entry = { role: "dependent", reason } as const;
  if (roster.has(object)) return void (weak || roster.add(object, entry));
  if (roster.left.has(object.uid)) return;
  if (isOnItsWayOut(world, object)) return addDeparting(context, object, reason);
  if (weak === "await") return;
  if (guarded.install.has(object) || guarded.workloads.has(object)) return addInstalled(context, object, reason);
  if (weak === "warn") {
    if (!bound.ignores(object))
      roster.leave(object, `it ${reason}. That is too little to select it: name it in another guard`);
    return;
  }

  const { top, doubt } = weak
    ? { top: object, doubt: "weak-evidence" as const }
    : topOf(
        world,
        object,
        (owner) => guarded.ceiling.has(owner) || (contained === true && owner.namespace === undefined),
      );
  if (bound.ignores(object) && bound.ignores(top)) {
    const user = lastingUsersOf(world, object).find((one) => !bound.ignores(one));
    // A StatefulSet's claims carry only the labels of its selector.
    if (user !== undefined) roster.leave(object, `${nameOf(user)} uses it, but it is outside ${bound.describe()}`);
    return void roster.ignored.add(object.uid);
  }
  const why = whyLeft(context, object, top);
  if (why !== undefined) return roster.leave(object, `it ${reason}, but ${why}`);
  if (top !== object) roster.add(top, { role: "owner", reason: `owns ${nameOf(object)}, which ${reason}`, doubt });
  roster.add(object, top === object ? { ...entry, doubt } : entry);
}

/** Its owners that are going too are part of the wait. One that stays is not ours to delete for its sake. */
function addDeparting({ world, roster, bound, guarded }: Context, object: LiveObject, reason: string): void {
  const chain = ownerChain(world, object, (owner) => isOnItsWayOut(world, owner) && !guarded.ceiling.has(owner));
  const end = chain.findIndex((one, index) => index > 0 && !wouldRecreate(one, chain[index - 1] as LiveObject));
  const top = chain.at(end < 0 ? -1 : end - 1) as LiveObject;
  if (bound.ignores(object) && bound.ignores(topOf(world, object, (owner) => guarded.ceiling.has(owner)).top)) {
    return void roster.ignored.add(object.uid);
  }
  if (top !== object) roster.add(top, { role: "owner", reason: `owns ${nameOf(object)}, which ${reason}` });
  roster.add(object, { role: "dependent", reason });
}

function addInstalled({ world, roster, guarded, target }: Context, object: LiveObject, reason: string): void {
  if (target.drainInstall && needsDraining(world, guarded, object)) {
    roster.add(object, { role: "target", reason: `is part of the controller's install, and ${reason}` });
  } else if (isData(object)) {
    roster.leave(object, `it ${reason}, but is part of the controller's install`);
  }
}

function whyLeft(context: Context, object: LiveObject, top: LiveObject): string | undefined {
  const { world, roster, guarded, bound } = context;
  const abandoned = ownerChain(world, object).find(({ uid }) => roster.left.get(uid)?.abandoned);
  if (abandoned !== undefined) return `${nameOf(abandoned)} is kept`;
  if (consentFor(context, object) === "keep") return `${isData(object) ? "volumes" : "dependents"} is "keep"`;
  if (consentFor(context, top) === "keep") return 'dependents is "keep"';
  const holder = lastingUsersOf(world, object).find((user) => {
    if (roster.has(user) || isOnItsWayOut(world, user)) return false;
    const userTop = topOf(world, user, (owner) => guarded.ceiling.has(owner)).top;
    if (userTop === top) return false;
    return (
      guarded.workloads.has(user) ||
      (bound.ignores(user) && bound.ignores(userTop)) ||
      !!whyLeft(context, user, userTop)
    );
  });
  return holder && `${nameOf(holder)} stays and mounts it`;
}

/** What Kubernetes would delete with the member, or would make it wait for. */
export function* dependentsOfMember(context: Context, member: Member): Iterable<Dependent> {
  const { world } = context;
  const { object } = member;
  const isHeld = isFollowerKind(object) ? isOwn(member) : isKind(object, KIND.namespace, KIND.crd, KIND.claim);
  if (!isHeld || member.ghost) return;
  const root = rootOf(member);
  const willGo = isOwn(root) || isOnItsWayOut(world, object) || consentFor(context, root.object) === "delete";
  if (!willGo) return;
  const contained = isKind(object, KIND.namespace);
  const within = contained ? `is in namespace ${object.name}` : `is an instance of ${object.name}`;
  for (const content of contentsToDrain(context, object)) yield { object: content, reason: within, contained };
  for (const pod of podsUsing(world, object)) yield { object: pod, reason: `mounts claim ${object.name}` };
  for (const pod of podsHolding(world, object)) yield { object: pod, reason: `uses ${nameOf(object)}` };
  const data = isBacking(object) ? dataOf(world, object) : undefined;
  if (data !== undefined) yield { object: data, reason: `is bound to ${nameOf(object)}` };
}
