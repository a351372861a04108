import { isKind } from "../../objects/bodies";
import { isCustom, KIND } from "../../objects/kinds";
import { isTerminating, nameOf, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { cascadeOf, losesAllOwners } from "../../relations/cascade";
import { containersOf } from "../../relations/containment";
import { controllerFinalizers, ORPHAN } from "../../relations/finalizers";
import { sparesChildren } from "../../relations/owners";
import { rootOf, type Left, type Membership, type SelectedObject } from "./selected-object";
import { wouldRecreate } from "./top-owner";

type Entry = Pick<SelectedObject, "role" | "reason" | "missingProof" | "tombstone">;

/** A later role says more about a member than an earlier one. */
const ROLES: readonly Membership[] = ["cascade", "reclaimed", "owner", "dependent", "content", "target"];

/** The members of one teardown as they are found, each with all that Kubernetes would delete with it. */
export class SelectionBuilder {
  /** By UID. A loop over it also meets the members that are added on the way. */
  readonly members = new Map<string, SelectedObject>();
  /** What stays, and is reported. */
  readonly left = new Map<string, Left>();
  /** The UIDs of objects that are passed by because they are outside `namespaces` and `labelSelector`. */
  readonly ignored = new Set<string>();
  /** Members that take their children along. */
  private readonly cascading = new Set<string>();

  constructor(private readonly world: World) {}

  has(object: LiveObject): boolean {
    return this.members.has(object.uid);
  }

  /** Whether it is a member, or goes with a Namespace or CRD that is one. */
  covers(object: LiveObject): boolean {
    return [object, ...containersOf(this.world, object)].some((one) => this.has(one));
  }

  add(object: LiveObject, entry: Entry): SelectedObject {
    const member = this.enter(object, entry);
    if (!sparesChildren(object)) this.spread(member);
    else for (const taken of this.takeUnowned(member)) this.spread(taken);
    return member;
  }

  /** Enters an object that gets no DELETE of its own, because Kubernetes deletes it with that member. */
  addUnder(parent: SelectedObject, object: LiveObject): SelectedObject {
    const member = this.take(parent, object);
    this.spread(member);
    return member;
  }

  leave(object: LiveObject, reason: string, abandoned = false): void {
    if (!this.left.has(object.uid)) this.left.set(object.uid, { object, reason, abandoned });
  }

  /** Gives a DELETE of its own to each child that must go before its owner. Returns them with that owner. */
  detachDeletedBeforeOwner(): [child: SelectedObject, owner: SelectedObject][] {
    const pairs: [SelectedObject, SelectedObject][] = [];
    for (const child of this.members.values()) {
      const { parent, object, role } = child;
      if (parent === undefined || role === "cascade" || role === "reclaimed" || isTerminating(object)) continue;
      if (parent.tombstone || isTerminating(parent.object) || wouldRecreate(parent.object, object)) continue;
      if (!object.owners.some(({ uid }) => uid === parent.object.uid)) continue;
      const isServed = isCustom(object) || controllerFinalizers(object).length > 0;
      if (isServed || isKind(parent.object, KIND.namespace, KIND.crd)) pairs.push([child, parent]);
    }
    for (const [child] of pairs) child.parent = undefined;
    for (const parent of new Set(pairs.map(([, owner]) => owner))) {
      parent.children = parent.children.filter((child) => child.parent === parent);
    }
    return pairs;
  }

  private enter(object: LiveObject, entry: Entry): SelectedObject {
    const known = this.members.get(object.uid);
    if (known === undefined) {
      const member = { ...entry, object, children: [] };
      this.members.set(object.uid, member);
      return member;
    }
    const isStronger = ROLES.indexOf(entry.role) > ROLES.indexOf(known.role);
    return isStronger ? Object.assign(known, { missingProof: undefined }, entry) : known;
  }

  /** Follows the garbage collector, which honours the `orphan` finalizer but no annotation. */
  private spread(start: SelectedObject): void {
    const queue = new Set([start]);
    for (const member of queue) {
      const { object } = member;
      if (this.cascading.has(object.uid)) continue;
      if (!object.finalizers.includes(ORPHAN)) this.cascading.add(object.uid);
      for (const { object: child } of cascadeOf(this.world, object, ["owner"])) {
        if (losesAllOwners(this.world, child, this.cascading)) queue.add(this.take(member, child));
      }
      for (const taken of this.takeUnowned(member)) queue.add(taken);
    }
  }

  /** Takes what goes with the member, although no owner reference says so. */
  private takeUnowned(member: SelectedObject): SelectedObject[] {
    if (member.tombstone) return [];
    return cascadeOf(this.world, member.object, ["prune", "retention", "controller"])
      .filter(({ object }) => object !== rootOf(member).object)
      .map(({ object, by }) => {
        const taken = this.take(member, object);
        if (by === "prune") taken.prunedBy = member.object;
        if (by === "controller") taken.isPresumed = true;
        return taken;
      });
  }

  private take(parent: SelectedObject, object: LiveObject): SelectedObject {
    const child = this.enter(object, { role: "cascade", reason: `goes with ${nameOf(parent.object)}` });
    // In a cycle of owners, the first one found stays the root.
    const closesCycle = (): boolean => child === parent || (child.children.length > 0 && rootOf(parent) === child);
    if (child.parent === undefined && !closesCycle()) {
      child.parent = parent;
      parent.children.push(child);
    }
    return child;
  }
}
