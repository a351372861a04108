import type { PlainRef, StackObjects } from "../../../contract/request";
import { bodyOf, isKind } from "../../../objects/bodies";
import { distinct } from "../../../objects/collections";
import { KIND } from "../../../objects/kinds";
import { nameOf, type LiveObject } from "../../../objects/object";
import type { World } from "../../../objects/world";
import { goneWith } from "../../../relations/cascade";
import { isData } from "../../../relations/data";
import { claimsAtRiskWith } from "../../../relations/finalizer-deletes";
import { GITOPS_KINDS } from "../../../relations/gitops/gitops";
import { helmReleaseOf } from "../../../relations/gitops/helm";
import { managingStackOf } from "../../../relations/gitops/managers";
import { withAncestors, withDescendants } from "../../../relations/owners";
import { isDestroyedWithClaim } from "../../../relations/storage/reclaim";
import {
  backingOf,
  claimsOf,
  claimOrSnapshotOf,
  isClaimOrSnapshot,
  isVolumeOrContent,
} from "../../../relations/storage/volumes";
import { liveObjectsAt, objectAt } from "../own";

type Gone = ReadonlyMap<LiveObject, LiveObject>;

/** The live objects of the stack that is being destroyed. That stack may have objects of other clusters too. */
export class LiveStack {
  /** Pulumi deletes these as soon as the guard has returned. */
  readonly deleted: ReadonlySet<LiveObject>;
  readonly retained: ReadonlySet<LiveObject>;
  /** Also those that Pulumi only forgets, and those that Helm or a set spares. */
  private readonly own: ReadonlySet<LiveObject>;
  private readonly goneByOwner: Gone;
  /** No GitOps parent prunes anything here, because the drain removes the finalizer of one that goes with the stack. */
  private readonly gone: Gone;
  /** Also what a controller may delete. That is enough for a refusal, and too little to select anything. */
  private readonly atRisk: Gone;

  constructor(
    private readonly world: World,
    { deleted = [], retained = [], forgotten = [] }: Partial<StackObjects> = {},
  ) {
    const objectsAt = (refs: readonly PlainRef[]): LiveObject[] => distinct(refs.map((ref) => objectAt(world, ref)));
    const own = [...deleted, ...forgotten].filter((ref) => isProven(world, ref));
    const proven = new Set(deleted.map(({ uid }) => uid));
    this.own = new Set(objectsAt(own));
    this.retained = new Set([
      // A name is enough to spare an object, unless its UID shows that it is another resource of this stack.
      ...distinct(retained.map((ref) => world.at(ref))).filter(({ uid }) => !proven.has(uid)),
      ...objectsAt(own.filter(({ set }) => set?.volumes === "keep")).filter((object) => isData(world, object)),
    ]);
    const going = liveObjectsAt(
      world,
      deleted.filter((ref) => isProven(world, ref)),
    );
    this.deleted = new Set(going.filter((object) => !this.retained.has(object)));
    this.goneByOwner = goneWith(world, this.deleted, ["owner"]);
    this.gone = goneWith(world, this.deleted, ["owner", "container", "retention"]);
    const likely = [...goneWith(world, this.deleted, ["owner", "container", "retention", "controller"])];
    const doubtful = likely
      .filter(([object]) => !isKind(object, ...GITOPS_KINDS))
      .flatMap(([object, root]) => claimsAtRiskWith(world, object).map((claim) => [claim.object, root] as const));
    this.atRisk = new Map([...doubtful, ...likely]);
  }

  /** What the stack retains, the claims of that, and their snapshots. Each comes with the reason why it stays. */
  retainedWithData(): ReadonlyMap<LiveObject, string> {
    const { world } = this;
    const spared = new Map<LiveObject, string>();
    for (const object of this.retained) {
      const data = [...withDescendants(world, [object])].flatMap((one) => [
        claimOrSnapshotOf(world, one),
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
    return [...withAncestors(this.world, [object])].some((one) => this.own.has(one));
  }

  /** Whether Pulumi's own deletes are sure to delete it: it is the stack's, or all its owners go that way. */
  deletesNext(object: LiveObject): boolean {
    return this.goneByOwner.has(object);
  }

  /** The other stack or set that manages the object. Only this package's components record their stack's name. */
  otherManagerOf(object: LiveObject): string | undefined {
    const manager = managingStackOf(this.world, object);
    if (manager === undefined || this.owns(object)) return undefined;
    const stack = object.annotations["pulumi-kubernetes-teardown/stack"];
    return stack === undefined ? manager : `stack ${stack}`;
  }

  /** Whether Pulumi is about to delete it or something that takes it along, and the stack does not retain it. */
  takesAlong(object: LiveObject): boolean {
    return this.gone.has(object) && !this.retained.has(object);
  }

  /** The stack's object whose deletion may destroy this one. A claim is not lost as long as its disk stays. */
  destroyerOf(object: LiveObject): LiveObject | undefined {
    const { world } = this;
    const root = this.atRisk.get(object);
    if (root === undefined || !(isClaimOrSnapshot(object) || isVolumeOrContent(object))) return root;
    const backing = isVolumeOrContent(object) ? object : backingOf(world, object);
    return backing !== undefined && isDestroyedWithClaim(world, backing) ? root : undefined;
  }
}

/** Without a UID, a name counts only if the object bears the mark of a stack, and not that of another Helm release. */
function isProven(world: World, ref: PlainRef): boolean {
  const object = objectAt(world, ref);
  if (object === undefined || ref.uid !== undefined) return object !== undefined;
  const isOthers = ref.release !== undefined && (helmReleaseOf(object)?.name ?? ref.release) !== ref.release;
  return !isOthers && managingStackOf(world, object) !== undefined;
}
