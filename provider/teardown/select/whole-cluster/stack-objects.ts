import type { StackObjects, TargetRef } from "../../../contract/request";
import { distinct } from "../../../objects/collections";
import type { LiveObject } from "../../../objects/object";
import type { World } from "../../../objects/world";
import { containersOf } from "../../../relations/containment";
import { stateHolderOf } from "../../../relations/managers";
import { withAncestors } from "../../../relations/owners";

/** The live objects of the stack that is being destroyed. That stack may hold objects of other clusters too. */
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
      return object && stateHolderOf(world, object) !== undefined ? object : undefined;
    };
    const proven = new Set(deleted.map(({ uid }) => uid));
    // A name is enough to spare an object, unless its UID shows that it is another resource of this stack.
    this.retained = new Set(distinct(retained.map((ref) => world.at(ref))).filter(({ uid }) => !proven.has(uid)));
    this.deleted = new Set(distinct(deleted.map(find)).filter((object) => !this.retained.has(object)));
    this.forgotten = new Set(distinct(forgotten.map(find)));
  }

  /** Whether it is this stack's. A controller may copy the stack's marks to what it makes for one of its objects. */
  holds(object: LiveObject): boolean {
    return [...withAncestors(this.world, [object])].some((one) => this.deleted.has(one) || this.forgotten.has(one));
  }

  /** The other stack or set that manages the object. Only this package's components record their stack's name. */
  otherHolderOf(object: LiveObject): string | undefined {
    const holder = stateHolderOf(this.world, object);
    if (holder === undefined || this.holds(object)) return undefined;
    const stack = object.annotations["pulumi-kubernetes-teardown/stack"];
    return stack === undefined ? holder : `stack ${stack}`;
  }

  /** Whether Pulumi is about to delete it, one of its owners, its namespace or its CRD. */
  takesAlong(object: LiveObject): boolean {
    if (this.deleted.size === 0 || this.retained.has(object)) return false;
    const above = [...withAncestors(this.world, [object]), ...containersOf(this.world, object)];
    return above.some((one) => this.deleted.has(one));
  }
}
