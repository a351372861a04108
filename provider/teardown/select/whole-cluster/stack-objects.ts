import type { StackObjects, TargetRef } from "../../../contract/request";
import { bodyOf } from "../../../objects/bodies";
import { distinct } from "../../../objects/collections";
import { KIND } from "../../../objects/kinds";
import { nameOf, type LiveObject } from "../../../objects/object";
import type { World } from "../../../objects/world";
import { containersOf } from "../../../relations/containment";
import { managingStackOf } from "../../../relations/gitops/managers";
import { ownerChain, sparesChildren, withAncestors, withDescendants } from "../../../relations/owners";
import { claimsOf, dataOf } from "../../../relations/storage/volumes";

/** The live objects of the stack that is being destroyed. That stack may have objects of other clusters too. */
export class LiveStack {
  /** Pulumi deletes these as soon as the guard has returned. */
  readonly deleted: ReadonlySet<LiveObject>;
  readonly retained: ReadonlySet<LiveObject>;
  private readonly forgotten: ReadonlySet<LiveObject>;

  constructor(
    private readonly world: World,
    { deleted = [], retained = [], forgotten = [] }: Partial<StackObjects> = {},
  ) {
    const find = (ref: TargetRef): LiveObject | undefined => {
      if (ref.uid !== undefined) return world.byUid(ref.uid);
      // Without a UID, a name counts only if the object also bears the mark of a stack.
      const object = world.at(ref);
      return object && managingStackOf(world, object) !== undefined ? object : undefined;
    };
    const proven = new Set(deleted.map(({ uid }) => uid));
    // A name is enough to spare an object, unless its UID shows that it is another resource of this stack.
    this.retained = new Set(distinct(retained.map((ref) => world.at(ref))).filter(({ uid }) => !proven.has(uid)));
    this.deleted = new Set(distinct(deleted.map(find)).filter((object) => !this.retained.has(object)));
    this.forgotten = new Set(distinct(forgotten.map(find)));
  }

  /** What the stack retains, the claims of that, and their snapshots. Each comes with the reason why it stays. */
  retainedWithData(): ReadonlyMap<LiveObject, string> {
    const { world } = this;
    const spared = new Map<LiveObject, string>();
    for (const object of this.retained) {
      const data = [...withDescendants(world, [object])].flatMap((one) => [
        dataOf(world, one),
        ...claimsOf(world, one),
      ]);
      for (const one of distinct(data)) spared.set(one, `it holds data of ${nameOf(object)}, which the stack retains`);
    }
    for (const object of this.retained) spared.set(object, "the stack retains it");
    for (const snapshot of world.all(KIND.snapshot)) {
      const source = bodyOf(snapshot, KIND.snapshot).spec?.source?.persistentVolumeClaimName;
      const claim = world.find(KIND.claim, source, snapshot.namespace);
      if (claim !== undefined && spared.has(claim) && !this.deleted.has(snapshot))
        spared.set(snapshot, `it is a snapshot of ${nameOf(claim)}, which is kept`);
    }
    return spared;
  }

  /** Whether it is this stack's. A controller may copy the stack's marks to what it makes for one of its objects. */
  owns(object: LiveObject): boolean {
    return [...withAncestors(this.world, [object])].some((one) => this.deleted.has(one) || this.forgotten.has(one));
  }

  /** Whether Pulumi's own deletes are sure to delete it: it is the stack's, or its only owner goes that way. */
  deletesNext(object: LiveObject): boolean {
    const chain = ownerChain(this.world, object, (owner) => !sparesChildren(owner));
    const end = chain.findIndex((one) => this.deleted.has(one));
    return end >= 0 && chain.slice(0, end).every(({ owners }) => owners.length === 1);
  }

  /** The other stack or set that manages the object. Only this package's components record their stack's name. */
  otherManagerOf(object: LiveObject): string | undefined {
    const manager = managingStackOf(this.world, object);
    if (manager === undefined || this.owns(object)) return undefined;
    const stack = object.annotations["pulumi-kubernetes-teardown/stack"];
    return stack === undefined ? manager : `stack ${stack}`;
  }

  /** Whether Pulumi is about to delete it, one of its owners, its namespace or its CRD. */
  takesAlong(object: LiveObject): boolean {
    if (this.retained.has(object)) return false;
    const above = [...withAncestors(this.world, [object]), ...containersOf(this.world, object)];
    return above.some((one) => this.deleted.has(one));
  }
}
