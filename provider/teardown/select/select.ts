import type { TeardownRequest } from "../../contract/request";
import { reach } from "../../objects/collections";
import { isTerminating, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { servedBy } from "../../relations/install";
import { NOTHING_SERVED, type Served } from "../../relations/served";
import { strandedCallers } from "../../relations/webhooks";
import type { Context } from "./context";
import { DeletionScope } from "./deletion-scope";
import { addDependent, dependentsOfMember } from "./dependents";
import { guardedBy } from "./guarded";
import { addOwn, claimsOfTarget } from "./own";
import { addReclaimed, isReclaimedKind } from "./reclaimed";
import {
  isOwn,
  type DeletionGroup,
  type Left,
  type Refusal,
  type SelectedObject,
  type TrackerView,
} from "./selected-object";
import { SelectionBuilder } from "./selection-builder";
import { dependentsOf, suspectsOf, type Dependent } from "./served";
import { judge } from "./verdict";

/** What a teardown answers for, and what it may do to each. */
export interface Selection {
  groups: DeletionGroup[];
  /** Members that go before their owner, and not with it. */
  deletedBeforeOwner: [child: SelectedObject, owner: SelectedObject][];
  refusals: Refusal[];
  left: Left[];
  /** How many objects outside the bound were passed by. */
  ignored: number;
  /** What the guarded controller serves, and what the controllers among the target's own objects do. */
  served: { guarded: Served; own: Served };
  deletionScope: DeletionScope;
}

export function select(world: World, request: TeardownRequest, earlier: TrackerView): Selection {
  const { target, policy } = request;
  const builder = new SelectionBuilder(world);
  const deletionScope = new DeletionScope(world, policy, earlier);
  const guarded = guardedBy(world, target);
  const context: Context = { target, policy, world, earlier, builder, deletionScope, guarded };
  const reclaimed: LiveObject[] = [];
  const admit = (dependents: Iterable<Dependent>): void => {
    for (const dependent of dependents) {
      if (!isReclaimedKind(dependent.object)) addDependent(context, dependent);
      else if (!guarded.install.has(dependent.object)) reclaimed.push(dependent.object);
    }
  };

  addOwn(context);
  const own = new Set([...builder.members.values()].filter(isOwnOrBelow).map(({ object }) => object));
  addRemembered(context, reclaimed);
  const servedByOwn = own.size === 0 ? NOTHING_SERVED : servedBy(world, own, { leaving: true });
  admit(dependentsOf(world, guarded.served, earlier.departed));
  admit(dependentsOf(world, servedByOwn, earlier.departed));
  if (guarded.install.size > 0) admit(suspectsOf(world, guarded.install, { leaving: false }));
  if (own.size > 0) {
    admit(suspectsOf(world, own, { leaving: true }));
    const stranded = strandedCallers(world, (object) => own.has(object));
    admit(stranded.map((object) => ({ object, reason: "would be left with no backend, and block requests" })));
  }
  const claims = [...claimsOfTarget(context)];
  if (policy.volumes === "delete") admit(claims.map(([object, of]) => ({ object, reason: `is a claim of ${of}` })));
  for (const member of builder.members.values()) admit(dependentsOfMember(context, member));
  for (const [claim, of] of claims) builder.leave(claim, `it is a claim of ${of}, and holds data`);
  addReclaimed(context, reclaimed);

  const deletedBeforeOwner = builder.detachDeletedBeforeOwner();
  const roots = [...builder.members.values()].filter(({ parent }) => parent === undefined);
  const verdicts = roots.map((root) => judge(context, root, [...reach([root], ({ children }) => children)]));
  return {
    groups: verdicts.map(({ deletionGroup }) => deletionGroup),
    deletedBeforeOwner,
    refusals: verdicts.flatMap(({ refusals }) => refusals),
    left: [...builder.left.values()].filter(({ object }) => !builder.has(object)),
    ignored: builder.ignored.size,
    served: { guarded: guarded.served, own: servedByOwn },
    deletionScope,
  };
}

function isOwnOrBelow(member: SelectedObject): boolean {
  return isOwn(member) || (member.parent !== undefined && isOwnOrBelow(member.parent));
}

/** What selected a member may be gone before the member is. */
function addRemembered({ builder, earlier }: Context, reclaimed: LiveObject[]): void {
  for (const tombstone of earlier.tombstones)
    builder.add(tombstone.object, { role: tombstone.role, reason: "is gone", tombstone });
  for (const { object, role, reason } of earlier.former) {
    if (isTerminating(object)) builder.add(object, { role, reason });
    else if (role === "reclaimed") reclaimed.push(object);
  }
}
