import type { Consent, Policy, WholeCluster } from "../../../contract/request";
import { isKind } from "../../../objects/bodies";
import { groupBy } from "../../../objects/collections";
import { KIND } from "../../../objects/kinds";
import { isTerminating, nameOf, type ListFailure, type LiveObject } from "../../../objects/object";
import type { World } from "../../../objects/world";
import { servesBlock } from "../../../relations/admission/block";
import { controllerFinalizers } from "../../../relations/finalizers";
import { gitOpsParentOf } from "../../../relations/gitops/gitops";
import { isLoadBalancer } from "../../../relations/network/load-balancers";
import { isAutoscaled, isNodeClass } from "../../../relations/nodes";
import { livingOwners } from "../../../relations/owners";
import { dataOf } from "../../../relations/storage/volumes";
import type { Exceptions, Phase } from "../exceptions";
import type { Dependent } from "../finders/finder";
import { rootOf, type DeletionGroup, type Left, type SelectedObject, type TrackerView } from "../selected-object";
import type { SelectionBuilder } from "../selection-builder";
import { inUse, kept, type RefusalReason } from "../wording";
import {
  blockingBudgets,
  blockingPods,
  callersLosingTheirBackend,
  deadEndsOfNodes,
  Losses,
  strandedForPulumi,
} from "./clearing";
import { controllerPartIn, dispensableOwnersOf, externalFinalizerOf } from "./external";
import * as say from "./refusals";
import { LiveStack } from "./stack-objects";

/** The phases of a whole cluster's teardown in their order, each with the reason why it waits for those before it. */
const PHASES = {
  users: "",
  marked: "its finalizer may only protect it for the objects that use it",
  clearing: "it is only in the way of the nodes or of Pulumi, and may still be needed until then",
  nodes: "nodes go last, because controllers may run on them",
  "node classes": "its finalizer waits for the nodes that were launched from it",
};

interface Parts {
  world: World;
  policy: Policy;
  earlier: TrackerView;
  builder: SelectionBuilder;
  served: Set<LiveObject>;
}

/** Finds all that holds something outside the cluster, and adds the rules that only a whole cluster has. */
export class ClusterSelection implements Exceptions {
  readonly coversAllUsers = true;
  readonly preventsReturn: boolean;
  readonly stack: LiveStack;
  /** The objects with a finalizer that stay because the cluster's controllers need them. */
  readonly partsOfCluster: Pick<Left, "object" | "reason">[] = [];
  private readonly cleared = new Set<LiveObject>();
  private deadEnds?: RefusalReason[];

  constructor(
    private readonly parts: Parts,
    { stack }: WholeCluster,
  ) {
    this.stack = new LiveStack(parts.world, stack);
    this.preventsReturn = servesBlock(parts.world.kinds) && !parts.earlier.cannotBlock;
  }

  goesWithStack(object: LiveObject): boolean {
    return this.stack.takesAlong(object);
  }

  /** Call it before anything is selected. Whatever these objects own or mount then stays with them. */
  leaveKept(): void {
    const { world, builder } = this.parts;
    for (const [object, why] of this.stack.retainedWithData()) builder.leave(object, why, true);
    for (const object of this.external === "keep" ? world.objects : []) {
      const finalizer = externalFinalizerOf(world, object);
      if (finalizer !== undefined && !this.stack.deletesNext(object))
        builder.leave(object, `it holds finalizer ${finalizer}, but external is "keep"`, true);
    }
  }

  /** Storage, nodes and external objects. Load balancers have a finder. */
  *dependents(): Iterable<Dependent> {
    const { world, builder, earlier } = this.parts;
    // A volume that has a claim shares that claim's fate.
    const unclaimed = world.all(KIND.volume, KIND.snapshotContent).filter((one) => dataOf(world, one) === undefined);
    for (const object of [...world.all(KIND.claim, KIND.snapshot), ...unclaimed])
      yield { object, reason: "holds storage that would outlive the cluster" };
    for (const object of world.objects) {
      const finalizer = externalFinalizerOf(world, object);
      const reason = finalizer === undefined ? whyHoldsNodes(world, object) : `holds finalizer ${finalizer}`;
      if (reason === undefined) continue;
      // A controller is recognised by its users, so it must be remembered once those have gone.
      const why =
        finalizer && !isTerminating(object) && (earlier.whyNeeded(object) ?? whyNeeded(world, object, reason));
      if (why) this.partsOfCluster.push({ object, reason: why });
      else yield this.withOwners({ object, reason });
    }
    for (const { object, reason } of this.partsOfCluster) builder.leave(object, reason);
  }

  /** What is in the way of the nodes or of Pulumi, given what has been selected so far. */
  *obstacles(): Iterable<Dependent> {
    const { world, builder, earlier } = this.parts;
    const losses = this.losses();
    const callers = [...callersLosingTheirBackend(world, losses)];
    const budgets = [...blockingBudgets(world, losses)].filter(({ object }) =>
      livingOwners(world, object).every((owner) => controllerPartIn(world, owner) === undefined),
    );
    // A controller puts these back for as long as it runs. A caller is deleted again once the nodes have taken it along.
    const lastChance = new Set(losses.nodes.size > 0 ? [] : callers.map(({ object }) => object));
    const putBack = world
      .all(KIND.disruptionBudget, KIND.validatingWebhooks, KIND.mutatingWebhooks, KIND.apiService)
      .filter((one) => earlier.timesChased(one) !== undefined && !(lastChance.has(one) && one.owners.length === 0));
    for (const object of putBack) builder.leave(object, "its controller has put it back");
    for (const obstacle of [
      ...callers,
      ...budgets,
      ...blockingPods(world, losses),
      ...strandedForPulumi(world, this.stack, losses),
    ]) {
      if (builder.has(obstacle.object)) continue;
      this.cleared.add(obstacle.object);
      yield this.withOwners(obstacle);
    }
  }

  /** `usual` is the `dependents` or `volumes` policy, whichever applies to the object. */
  consentFor(object: LiveObject, usual: Consent): Consent {
    if (this.asksConsentFor(object)) return this.stack.deletesNext(object) ? "delete" : this.external;
    return usual === "wait" && this.stack.deleted.has(object) ? "delete" : usual;
  }

  /** Whether `refusalsFor` words the lack of consent for this object. */
  asksConsentFor(object: LiveObject): boolean {
    return externalFinalizerOf(this.parts.world, object) !== undefined;
  }

  /** Why this member may not go, whatever selected it. */
  *refusalsFor(member: SelectedObject): Iterable<RefusalReason> {
    const { world, builder } = this.parts;
    const { object, reason } = member;
    const left = builder.left.get(object.uid);
    const finalizer = externalFinalizerOf(world, object);
    if (left?.abandoned)
      yield say.keptInCascade(object, reason, left.reason, !this.stack.retainedWithData().has(object));
    else if (finalizer !== undefined && this.consentFor(object, "wait") !== "delete")
      yield say.external(object, finalizer);
    if (this.asksConsentFor(rootOf(member).object)) yield* this.againstDependents(member);
    if (gitOpsParentOf(world, object) !== undefined) yield say.gitOpsParent(object, reason);
    if (isKind(object, KIND.node)) yield* (this.deadEnds ??= [...deadEndsOfNodes(world, this.stack, this.losses())]);
  }

  isDeclared(object: LiveObject): boolean {
    return this.stack.deleted.has(object) && this.parts.policy.volumes !== "keep";
  }

  managerOf(object: LiveObject): string | undefined {
    return this.stack.otherHolderOf(object);
  }

  /** Nothing else is being deleted when a whole cluster's teardown begins. */
  othersMayBeDeleting(): boolean {
    return this.parts.earlier.departed.size > 0;
  }

  /** An object of any kind may hold something outside the cluster. An API that has lost its backend cannot be asked. */
  requiredLists(): ListFailure[] {
    return this.parts.world
      .listFailuresIn()
      .filter(({ cause }) => cause.type !== "api-service" && cause.type !== "not-served");
  }

  /** The nodes go only after every kind was read, and they take the conversion webhooks on them along. */
  causes({ cause }: ListFailure, groups: readonly DeletionGroup[]): boolean {
    if (cause.type !== "conversion-webhook") return false;
    const { world, earlier } = this.parts;
    const pools = groups.filter(({ members }) => members.some(({ object }) => isAutoscaled(world, object)));
    const hasLostOne = [...earlier.departed].some((key) => key.startsWith(`${KIND.node}/`));
    return (pools.length > 0 || hasLostOne) && pools.every(({ action }) => action === "wait");
  }

  phasesOf(groups: readonly DeletionGroup[]): Phase[] {
    const byPhase = groupBy(groups, ({ members }): string => this.phaseOf(members.map(({ object }) => object)));
    return Object.entries(PHASES).map(([phase, evidence]) => ({
      roots: (byPhase.get(phase) ?? []).map(({ root }) => root.object),
      evidence,
    }));
  }

  /** The phase of the objects that one DELETE takes. */
  private phaseOf(objects: readonly LiveObject[]): keyof typeof PHASES {
    const { world } = this.parts;
    if (objects.some((one) => isAutoscaled(world, one))) return "nodes";
    if (objects.some((one) => isNodeClass(world, one) && controllerFinalizers(one).length > 0)) return "node classes";
    if (objects.some((one) => this.cleared.has(one))) return "clearing";
    // A finalizer on one of Kubernetes' own kinds often only protects it, and goes when the objects that use it do.
    const external = objects.filter((one) => this.asksConsentFor(one));
    return external.length > 0 && external.every((one) => isKind(one, KIND.secret, KIND.configMap))
      ? "marked"
      : "users";
  }

  private get external(): Consent {
    return this.parts.policy.external ?? "wait";
  }

  private losses(): Losses {
    const { world, builder } = this.parts;
    return new Losses(world, (object) => builder.has(object));
  }

  private withOwners(dependent: Dependent): Dependent {
    const { world, served } = this.parts;
    for (const owner of dispensableOwnersOf(world, dependent.object)) served.add(owner);
    return dependent;
  }

  /** Consent to delete an external object does not reach the load balancers and nodes that it owns. */
  private *againstDependents({ object, reason }: SelectedObject): Iterable<RefusalReason> {
    const { world, policy } = this.parts;
    if (!isLoadBalancer(object) && !isAutoscaled(world, object)) return;
    if (policy.dependents === "keep") yield kept(object, reason, 'dependents is "keep"');
    else if (policy.dependents === "wait" && !this.stack.deletesNext(object))
      yield inUse(world, object, reason, policy);
  }
}

function whyHoldsNodes(world: World, object: LiveObject): string | undefined {
  const isHeld = controllerFinalizers(object).length > 0;
  if (isAutoscaled(world, object))
    return isHeld || isKind(object, KIND.node)
      ? "holds a machine that would outlive the cluster"
      : "would launch more nodes";
  return isHeld && isNodeClass(world, object) ? "holds the settings of launched nodes" : undefined;
}

function whyNeeded(world: World, object: LiveObject, reason: string): string | undefined {
  const part = controllerPartIn(world, object);
  return part && `it ${reason}, but the cluster's controllers need ${part === object ? "it" : `its ${nameOf(part)}`}`;
}
