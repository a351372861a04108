import type { TeardownRequest } from "../../contract/request";
import { reach } from "../../objects/collections";
import { isTerminating,type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { dutiesOf } from "../../relations/install";
import { NO_DUTIES,type Duties } from "../../relations/served";
import { strandedCallers } from "../../relations/webhooks";
import type { Context } from "./context";
import { Bound } from "./deletion-scope";
import { addDependent,dependentsOfMember } from "./dependents";
import { guardedBy } from "./guarded";
import { addOwn,claimsOfTarget } from "./own";
import { addFollowers,isFollowerKind } from "./reclaimed";
import { isOwn,type Left,type Member,type Memory,type Objection,type Unit } from "./selected-object";
import { Roster } from "./selection-builder";
import { dependentsOf,suspectsOf,type Dependent } from "./served";
import { judge } from "./verdict";

/** What a teardown answers for, and what it may do to each. */
export interface Selection {
  units: Unit[];
  /** Members that go before their owner, and not with it. */
  earlyGoers: [child: Member, owner: Member][];
  objections: Objection[];
  left: Left[];
  /** How many objects outside the bound were passed by. */
  ignored: number;
  /** What the guarded controller serves, and what the controllers among the target's own objects do. */
  duties: { guarded: Duties; own: Duties };
  bound: Bound;
}

export function select(world: World, request: TeardownRequest, memory: Memory): Selection {
  const { target, policy } = request;
  const roster = new Roster(world);
  const bound = new Bound(world, policy, memory);
  const guarded = guardedBy(world, target);
  const context: Context = { target, policy, world, memory, roster, bound, guarded };
  const followers: LiveObject[] = [];
  const admit = (dependents: Iterable<Dependent>): void => {
    for (const dependent of dependents) {
      if (!isFollowerKind(dependent.object)) addDependent(context, dependent);
      else if (!guarded.install.has(dependent.object)) followers.push(dependent.object);
    }
  };

  addOwn(context);
  const own = new Set([...roster.members.values()].filter(isOwnOrBelow).map(({ object }) => object));
  addRemembered(context, followers);
  const ownDuties = own.size === 0 ? NO_DUTIES : dutiesOf(world, own, { leaving: true });
  admit(dependentsOf(world, guarded.duties, memory.departed));
  admit(dependentsOf(world, ownDuties, memory.departed));
  if (guarded.install.size > 0) admit(suspectsOf(world, guarded.install, { leaving: false }));
  if (own.size > 0) {
    admit(suspectsOf(world, own, { leaving: true }));
    const stranded = strandedCallers(world, (object) => own.has(object));
    admit(stranded.map((object) => ({ object, reason: "would be left with no backend, and block requests" })));
  }
  const claims = [...claimsOfTarget(context)];
  if (policy.volumes === "delete") admit(claims.map(([object, of]) => ({ object, reason: `is a claim of ${of}` })));
  for (const member of roster.members.values()) admit(dependentsOfMember(context, member));
  for (const [claim, of] of claims) roster.leave(claim, `it is a claim of ${of}, and holds data`);
  addFollowers(context, followers);

  const earlyGoers = roster.detachEarlyGoers();
  const roots = [...roster.members.values()].filter(({ parent }) => parent === undefined);
  const verdicts = roots.map((root) => judge(context, root, [...reach([root], ({ children }) => children)]));
  return {
    units: verdicts.map(({ unit }) => unit),
    earlyGoers,
    objections: verdicts.flatMap(({ objections }) => objections),
    left: [...roster.left.values()].filter(({ object }) => !roster.has(object)),
    ignored: roster.ignored.size,
    duties: { guarded: guarded.duties, own: ownDuties },
    bound,
  };
}

function isOwnOrBelow(member: Member): boolean {
  return isOwn(member) || (member.parent !== undefined && isOwnOrBelow(member.parent));
}

/** What selected a member may be gone before the member is. */
function addRemembered({ roster, memory }: Context, followers: LiveObject[]): void {
  for (const ghost of memory.ghosts) roster.add(ghost.object, { role: ghost.role, reason: "is gone", ghost });
  for (const { object, role, reason } of memory.former) {
    if (isTerminating(object)) roster.add(object, { role, reason });
    else if (role === "follower") followers.push(object);
  }
}
