// What becomes of each object with a controller's finalizer, by its role, the policies and the earlier reads.
import { externalConsentOf, externalKeyOf, type Consent } from "../../../contract/policy-table";
import { isKind } from "../../../objects/bodies";
import { distinct } from "../../../objects/collections";
import { isCustom, KIND } from "../../../objects/kinds";
import { isTerminating, kindKey, nameOf, type LiveObject } from "../../../objects/object";
import { isData } from "../../../relations/data";
import { controllerFinalizers } from "../../../relations/finalizers";
import { isAutoscaled, mayWaitForNodes } from "../../../relations/nodes";
import { livingOwners, withDescendants } from "../../../relations/owners";
import { isPlatformsOwn } from "../../../relations/platform";
import { backingsNamedAfter } from "../../../relations/storage/stores";
import {
  backingOf,
  claimsOf,
  claimOrSnapshotOf,
  isClaimOrSnapshot,
  isEphemeralClaim,
} from "../../../relations/storage/volumes";
import type { Context } from "../context";
import type { Left } from "../selected-object";
import { data, type RefusalReason } from "../wording";
import { whyPartOfCluster } from "./cluster-parts";
import { keptForTheSakeOf } from "./kept";
import { isOwnBalancer, OWN_BALANCER } from "./own-balancers";
import * as say from "./refusals";
import { roleOf, type FinalizedRole } from "./roles";
import type { LiveStack } from "./stack-objects";

export type Parts = Pick<Context, "world" | "policy" | "earlier" | "builder" | "served" | "deletionScope">;

const NODE_CLASS = "holds the settings of launched nodes";

export class Fates {
  readonly partsOfCluster: Pick<Left, "object" | "reason">[] = [];
  private readonly roles = new Map<LiveObject, FinalizedRole>();
  /** What an earlier read found to go by itself. Its load balancer or volume may be gone by now. */
  private readonly awaited: ReadonlyMap<LiveObject, string>;
  /** The node classes of an earlier read. Only their pools may have shown what they are, and those go first. */
  private readonly nodeClasses: ReadonlySet<LiveObject>;
  private readonly kept = new Set<LiveObject>();

  constructor(
    private readonly parts: Parts,
    private readonly stack: LiveStack,
  ) {
    const { world, earlier } = parts;
    this.nodeClasses = new Set(
      earlier.former.filter(({ reason }) => reason === NODE_CLASS).map(({ object }) => object),
    );
    for (const object of world.objects) {
      const role = roleOf(world, object);
      if (role === undefined || this.nodeClasses.has(object)) continue;
      // A controller is recognised by its users, so it must be remembered once those have gone.
      const why = role.type === "cluster" ? undefined : earlier.whyNeeded(object);
      this.roles.set(object, why === undefined ? role : { type: "cluster", finalizer: role.finalizer, why });
    }
    const awaited = earlier.former.filter(({ object, role }) => role === "reclaimed" && this.roles.has(object));
    this.awaited = new Map(awaited.map(({ object, reason }) => [object, reason]));
    for (const [object, { finalizer }] of this.roles)
      if (this.awaited.has(object)) this.roles.set(object, { type: "follows", finalizer, leaders: [] });
  }

  roleOf(object: LiveObject): FinalizedRole | undefined {
    return this.roles.get(object);
  }

  externalConsentFor(object: LiveObject): Consent {
    if (this.stack.deletesNext(object)) return "delete";
    return externalConsentOf(this.parts.policy, this.namedByKey(object) ?? object);
  }

  /** Why `external` does not let this selected object go. */
  *lackingConsent(object: LiveObject): Iterable<RefusalReason> {
    const role = this.roles.get(object);
    const outside = role?.type === "external" || role?.type === "data" ? role.outside : undefined;
    const asked = outside === undefined ? this.namedByKey(object) : object;
    if (asked === undefined || this.externalConsentFor(object) === "delete") return;
    const { policy } = this.parts;
    const refusal = say.external(asked, role?.finalizer, outside ?? { removes: "it and all that it holds" }, policy);
    const destroyer = this.stack.destroyerOf(object);
    yield destroyer ? say.lostWithStack(refusal, destroyer) : refusal;
  }

  whyPartOfCluster(object: LiveObject): string | undefined {
    const role = this.roles.get(object);
    if (role !== undefined) return role.type === "cluster" ? role.why : undefined;
    return isCustom(object) && !isAutoscaled(this.parts.world, object)
      ? whyPartOfCluster(this.parts.world, object)
      : undefined;
  }

  /** Whether the owner is part of the cluster, or is a custom resource that something kept needs. */
  mustStay(owner: LiveObject): boolean {
    return (isCustom(owner) && this.kept.has(owner)) || this.whyPartOfCluster(owner) !== undefined;
  }

  leaveKept(): void {
    const { world, builder, policy } = this.parts;
    const chosen = new Map(this.stack.retainedWithData());
    for (const object of world.objects) {
      const role = this.roles.get(object);
      const isAskedFor = role?.type === "external" || (role?.type === "data" && !this.isRemovedByDriver(object));
      if (chosen.has(object) || !(isAskedFor || this.namedByKey(object))) continue;
      if (this.externalConsentFor(object) !== "keep") continue;
      const key = externalKeyOf(policy, this.namedByKey(object) ?? object);
      const despite = role === undefined ? "" : `it has finalizer ${role.finalizer}, but `;
      chosen.set(object, `${despite}external is "keep"${key ? ` for ${key}` : ""}`);
    }
    // Whatever these objects own or mount stays with them.
    for (const [object, why] of chosen) builder.leave(object, why, true);

    const custom = [...this.roles].flatMap(([object, { type }]) => (type === "data" ? [object] : []));
    const claims = world.all(KIND.claim, KIND.snapshot).filter((one) => !isEphemeralClaim(world, one));
    const keptData = policy.volumes === "keep" ? [...claims, ...custom] : [];
    for (const object of policy.volumes === "keep" ? custom : [])
      builder.leave(object, 'it holds data, but volumes is "keep"');

    const isMeantToGo = (object: LiveObject): boolean => policy.externalKinds?.[kindKey(object)] === "delete";
    for (const [object, why] of keptForTheSakeOf(world, [...chosen.keys(), ...keptData], isMeantToGo)) {
      if (this.stack.deletesNext(object) || isTerminating(object) || this.roles.get(object)?.type === "cluster")
        continue;
      this.kept.add(object);
      if (this.roles.has(object)) builder.leave(object, why);
    }
    for (const object of world.objects) {
      const role = this.roles.get(object);
      if (isTerminating(object)) continue;
      if (object.deletionDenial !== undefined)
        builder.leave(object, `admission protects it, so it is not deleted: ${object.deletionDenial}`);
      if (role === undefined && isOwnBalancer(world, object)) builder.leave(object, OWN_BALANCER);
      if (role?.type !== "cluster") continue;
      this.partsOfCluster.push({ object, reason: role.why });
      builder.leave(object, `it has finalizer ${role.finalizer}, but ${role.why}`);
    }
  }

  /** Why this teardown must delete the object, or wait for the deletion that has begun. */
  whyGoes(object: LiveObject): string | undefined {
    const role = this.roles.get(object);
    if (role === undefined) return this.whyGoesWithNodes(object);
    const goesByItself =
      role.type === "follows" ? this.leadersOf(object) !== undefined : this.isRemovedByDriver(object);
    return goesByItself && !isTerminating(object) ? undefined : `has finalizer ${role.finalizer}`;
  }

  /** Enters what a controller removes after the selected objects. Neither it nor its owner is deleted. */
  awaitFollowers(): void {
    const { builder } = this.parts;
    for (const object of this.roles.keys()) {
      const leaders = builder.has(object) || builder.left.has(object.uid) ? undefined : this.leadersOf(object);
      if (leaders === undefined || !leaders.every((leader) => builder.has(leader))) continue;
      const [leader] = leaders;
      const reason = leader ? `goes after ${nameOf(leader)}` : "was made for a load balancer that is gone";
      builder.add(object, { role: "reclaimed", reason: this.awaited.get(object) ?? reason });
    }
  }

  /** Objects that stay in any case, although nobody has said that what they stand for outside the cluster may stay. */
  *undecided(): Iterable<RefusalReason> {
    const { builder, policy, deletionScope } = this.parts;
    for (const [object, role] of this.roles) {
      if (builder.has(object) || deletionScope.ignores(object) || this.stack.deletesNext(object)) continue;
      const consent = builder.left.get(object.uid)?.abandoned ? "keep" : externalConsentOf(policy, object);
      if (role.type === "cluster" && role.outside !== undefined && consent !== "keep")
        yield say.mustBeKept(object, role.why, role.outside);
      if (role.type === "external" && this.kept.has(object) && consent === "wait") yield* this.lackingConsent(object);
    }
  }

  /** The data and the external objects that the drain leaves, and that Pulumi would then destroy without consent. */
  *lostWithStack(): Iterable<RefusalReason> {
    const { world, builder, policy } = this.parts;
    const retained = this.stack.retainedWithData();
    for (const { object } of builder.left.values()) {
      const destroyer = builder.has(object) || isTerminating(object) ? undefined : this.stack.destroyerOf(object);
      const type = this.roles.get(object)?.type;
      if (destroyer === undefined || type === "cluster") continue;
      if (type !== "external" && !isData(world, object) && !this.namedByKey(object)) continue;
      const why = retained.get(object);
      if (why !== undefined) {
        yield say.lostWithStack(say.keptInCascade(object, `is kept, because ${why}`, why), destroyer);
        continue;
      }
      yield* this.lackingConsent(object);
      // An external object that stays with kept data may have its part of that, as a queue has on its broker's disk.
      const holdsData = isData(world, object) || (this.kept.has(object) && policy.volumes === "keep");
      if (holdsData && policy.volumes !== "delete" && !this.isDeclared(object))
        yield data(object, `would go with ${nameOf(destroyer)}`, policy);
    }
  }

  isDeclared(object: LiveObject): boolean {
    return this.stack.deleted.has(object) && this.parts.policy.volumes !== "keep";
  }

  /**
   * The object, or the volume that it takes along, if a key of `externalKinds` spares that whatever `volumes` and
   * `dependents` say. A group's key reaches only data and databases, since a group also has balancers and node pools.
   */
  private namedByKey(object: LiveObject): LiveObject | undefined {
    const { world, policy } = this.parts;
    const both = distinct([object, isClaimOrSnapshot(object) ? backingOf(world, object) : undefined]);
    const named = both.find((one) => externalKeyOf(policy, one) !== undefined);
    if (named === undefined || claimOrSnapshotOf(world, object) || this.isRemovedByDriver(object)) return undefined;
    if (isData(world, object)) return named;
    if (!isCustom(object) || this.roles.has(object)) return undefined;
    const hasData = (one: LiveObject): boolean => [one, ...claimsOf(world, one)].some((part) => isData(world, part));
    const isMeant =
      externalKeyOf(policy, object) === kindKey(object) || [...withDescendants(world, [object])].some(hasData);
    return isMeant ? object : undefined;
  }

  private whyGoesWithNodes(object: LiveObject): string | undefined {
    const { world } = this.parts;
    const hasFinalizer = controllerFinalizers(object).length > 0;
    if (isAutoscaled(world, object))
      return hasFinalizer || isKind(object, KIND.node)
        ? "holds a machine that would outlive the cluster"
        : "would launch more nodes";
    return hasFinalizer && (this.nodeClasses.has(object) || mayWaitForNodes(world, object)) ? NODE_CLASS : undefined;
  }

  private isRemovedByDriver(object: LiveObject): boolean {
    const role = this.roles.get(object);
    // A volume's backups may be named after it, but they outlive it.
    return role?.type === "data" && !role.outside && backingsNamedAfter(this.parts.world, object).length > 0;
  }

  /** The objects after which it goes by itself. Undefined if it does not, as with a binding that a user wrote. */
  private leadersOf(object: LiveObject): readonly LiveObject[] | undefined {
    const { world } = this.parts;
    const role = this.roles.get(object);
    if (this.isRemovedByDriver(object)) return backingsNamedAfter(world, object);
    if (role?.type !== "follows") return undefined;
    const isMade =
      role.leaders.length > 0 || this.awaited.has(object) || livingOwners(world, object).some(isPlatformsOwn);
    return isMade ? role.leaders : undefined;
  }
}
