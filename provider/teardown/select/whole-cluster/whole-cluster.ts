import type { Consent, Policy, WholeCluster } from "../../../contract/request";
import { bodyOf, isKind } from "../../../objects/bodies";
import { isCustom, KIND } from "../../../objects/kinds";
import { isTerminating, nameOf, type LiveObject } from "../../../objects/object";
import type { World } from "../../../objects/world";
import { isDeletionPending } from "../../../relations/cascade";
import { crdOf } from "../../../relations/containment";
import { controllerFinalizers } from "../../../relations/finalizers";
import { gitOpsControllersOf, gitOpsParentOf, GITOPS_KINDS } from "../../../relations/gitops";
import { autoscalersOf, finalizersOf, isAutoscaled, isNodeClass } from "../../../relations/nodes";
import { livingOwners } from "../../../relations/owners";
import { dataOf } from "../../../relations/volumes";
import type { Dependent } from "../finders/finder";
import type { SelectedObject, TrackerView } from "../selected-object";
import type { SelectionBuilder } from "../selection-builder";
import type { RefusalReason } from "../wording";
import { blockingBudgets, blockingPods, callersLosingTheirBackend, Losses } from "./clearing";
import { controllerPartIn, dispensableOwnersOf, externalFinalizerOf } from "./external";
import * as say from "./refusals";
import { LiveStack } from "./stack-objects";

/** The phases of a whole cluster's teardown, in their order. */
export const PHASES = ["users", "marked", "clearing", "nodes", "node classes"] as const;
export type Phase = (typeof PHASES)[number];

interface Parts {
  world: World;
  policy: Policy;
  earlier: TrackerView;
  builder: SelectionBuilder;
  served: Set<LiveObject>;
}

/** Finds all that holds something outside the cluster, and adds the rules that only a whole cluster has. */
export class ClusterSelection {
  readonly stack: LiveStack;
  private readonly cleared = new Set<LiveObject>();
  private deadEnds?: RefusalReason[];

  constructor(
    private readonly parts: Parts,
    { stack }: WholeCluster,
  ) {
    this.stack = new LiveStack(parts.world, stack);
  }

  /** Call it before anything is selected. Whatever these objects own or mount then stays with them. */
  leaveKept(): void {
    const { world, builder } = this.parts;
    for (const object of this.stack.retained) {
      builder.leave(object, "the stack retains it", true);
      const data = dataOf(world, object);
      if (data !== undefined) builder.leave(data, `the stack retains its ${nameOf(object)}`, true);
    }
    for (const object of this.external === "keep" ? world.objects : []) {
      const finalizer = externalFinalizerOf(world, object);
      // One that Pulumi deletes next may yet have to go before its controller.
      if (finalizer !== undefined && !this.stack.deleted.has(object))
        builder.leave(object, `it holds finalizer ${finalizer}, but external is "keep"`, true);
    }
  }

  /** Storage, nodes and external objects. Load balancers have a finder. */
  *holders(): Iterable<Dependent> {
    const { world, builder } = this.parts;
    for (const object of world.all(KIND.claim, KIND.snapshot, KIND.volume, KIND.snapshotContent))
      yield { object, reason: "holds storage that would outlive the cluster" };
    for (const object of world.objects) {
      const finalizer = externalFinalizerOf(world, object);
      if (finalizer === undefined) {
        const isLaunched = isKind(object, KIND.node) || controllerFinalizers(object).length > 0;
        const reason = isLaunched ? "holds a machine that would outlive the cluster" : "would launch more nodes";
        if (isAutoscaled(world, object)) yield { object, reason };
        else if (controllerFinalizers(object).length > 0 && isNodeClass(world, object))
          yield { object, reason: "holds the settings of launched nodes" };
      } else if (this.external !== "keep") {
        const part = isTerminating(object) ? undefined : controllerPartIn(world, object);
        const reason = `holds finalizer ${finalizer}`;
        if (part === undefined) yield this.withOwners({ object, reason });
        else
          builder.leave(
            object,
            `it ${reason}, but the cluster's controllers need ${part === object ? "it" : `its ${nameOf(part)}`}`,
          );
      }
    }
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
      ...this.strandedForPulumi(losses),
    ]) {
      if (builder.has(obstacle.object)) continue;
      this.cleared.add(obstacle.object);
      yield this.withOwners(obstacle);
    }
  }

  /** `usual` is the `dependents` or `volumes` policy, whichever applies to the object. */
  consentFor(object: LiveObject, usual: Consent): Consent {
    const isExternal = externalFinalizerOf(this.parts.world, object) !== undefined;
    const isOwn = this.stack.deleted.has(object);
    if (isExternal) return isOwn ? "delete" : this.external;
    return isOwn && usual === "wait" ? "delete" : usual;
  }

  /** Whether `refusalsFor` words the lack of consent for this object. */
  isExternal(object: LiveObject): boolean {
    return externalFinalizerOf(this.parts.world, object) !== undefined;
  }

  /** Why this member may not go, whatever selected it. */
  *refusalsFor({ object, reason }: SelectedObject): Iterable<RefusalReason> {
    const { world, builder } = this.parts;
    const left = builder.left.get(object.uid);
    const finalizer = externalFinalizerOf(world, object);
    if (left?.abandoned)
      yield say.keptInCascade(object, reason, left.reason, finalizer !== undefined && !this.stack.retained.has(object));
    else if (finalizer !== undefined && this.consentFor(object, "wait") !== "delete")
      yield say.external(object, finalizer);
    if (gitOpsParentOf(world, object) !== undefined) yield say.gitOpsParent(object, reason);
    if (isKind(object, KIND.node)) yield* (this.deadEnds ??= [...this.deadEndsOfNodes()]);
  }

  /** The phase of the objects that one DELETE takes. */
  phaseOf(objects: readonly LiveObject[]): Phase {
    const { world } = this.parts;
    if (objects.some((one) => isAutoscaled(world, one))) return "nodes";
    if (objects.some((one) => isNodeClass(world, one) && controllerFinalizers(one).length > 0)) return "node classes";
    if (objects.some((one) => this.cleared.has(one))) return "clearing";
    // A finalizer on one of Kubernetes' own kinds often only protects it, and goes when the objects that use it do.
    const external = objects.filter((one) => this.isExternal(one));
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

  /** Objects that Pulumi is about to delete, and would then wait for in vain. */
  private *strandedForPulumi(losses: Losses): Iterable<Dependent> {
    const { world } = this.parts;
    for (const object of this.stack.deleted.size === 0 ? [] : world.objects) {
      if (!isCustom(object) || isKind(object, ...GITOPS_KINDS) || !this.stack.takesAlong(object)) continue;
      const [finalizer] = controllerFinalizers(object);
      const isOwn = this.stack.deleted.has(object);
      const conversion = bodyOf(crdOf(world, object), KIND.crd).spec?.conversion?.webhook?.clientConfig?.service;
      if (isOwn && losses.stopsBackendOf(conversion)) {
        yield { object, reason: "is the stack's, and could not be read once its conversion webhook has stopped" };
      } else if (finalizer !== undefined && losses.stopsAll(finalizersOf(world, object))) {
        yield { object, reason: `goes with the stack, and holds finalizer ${finalizer}, whose controller stops` };
      } else if (
        finalizer !== undefined &&
        !this.stack.holds(object) &&
        !this.isExternal(object) &&
        !isDeletionPending(world, object)
      ) {
        // Pulumi does not know of the object, and may delete its controller first.
        yield { object, reason: `holds finalizer ${finalizer}, and would hold a namespace or CRD of the stack` };
      }
    }
  }

  private *deadEndsOfNodes(): Iterable<RefusalReason> {
    const { world } = this.parts;
    const losses = this.losses();
    const autoscalers = autoscalersOf(world);
    if (world.all(KIND.node).every(losses.has) && losses.stopsAll(autoscalers))
      yield say.autoscalerOnItsNodes(autoscalers[0] as LiveObject);
    for (const parent of world.all(...GITOPS_KINDS)) {
      const remote = gitOpsParentOf(world, parent)?.remote;
      const isHeld = controllerFinalizers(parent).length > 0 && this.stack.takesAlong(parent);
      if (remote !== undefined && isHeld && losses.stopsAll(gitOpsControllersOf(world, parent)))
        yield say.remoteParentStranded(parent, remote);
    }
  }
}
