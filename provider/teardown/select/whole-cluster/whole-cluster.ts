import type { Notice } from "../../../contract/notices";
import type { Consent } from "../../../contract/policy-table";
import type { WholeCluster } from "../../../contract/request";
import { isKind } from "../../../objects/bodies";
import { groupBy } from "../../../objects/collections";
import { isCustom, KIND } from "../../../objects/kinds";
import type { ListFailure, LiveObject } from "../../../objects/object";
import { servesBlock } from "../../../relations/admission/block";
import { controllerFinalizers } from "../../../relations/finalizers";
import { GITOPS_KINDS, gitOpsParentOf, healersOf } from "../../../relations/gitops/gitops";
import { keepMarkerOf } from "../../../relations/keep-markers";
import { isLoadBalancer } from "../../../relations/network/load-balancers";
import { isAutoscaled, isControlPlane, mayWaitForNodes, nodeOfMachine } from "../../../relations/nodes";
import { livingOwners, withAncestors } from "../../../relations/owners";
import { isInNodesResourceGroup, platformsOf } from "../../../relations/platform";
import { claimOrSnapshotOf } from "../../../relations/storage/volumes";
import type { Exceptions, Phase } from "../exceptions";
import type { Dependent } from "../finders/finder";
import { rootOf, type DeletionGroup, type Left, type Refusal, type SelectedObject } from "../selected-object";
import { inUse, kept, type RefusalReason } from "../wording";
import {
  blockersOfDrain,
  callersLosingTheirBackend,
  deadEndsOfConnection,
  deadEndsOfNodes,
  Shutdown,
  strandedForPulumi,
  usersOfKeptDisks,
} from "./clearing";
import {
  dataAtRiskWithCluster,
  dataLostWithCluster,
  isUnserved,
  reportLaterLosses,
  serversLeftBehind,
  unreadApis,
  withDataDecision,
} from "./decisions";
import { Fates, type Parts } from "./fates";
import { nodesFollowedBy } from "./followers";
import { otherClusterWarnings, parentsInTheWay, releaseWarnings } from "./gitops-parents";
import * as say from "./refusals";
import { LiveStack } from "./stack-objects";

/** The phases of a whole cluster's teardown in their order, each with the reason why it waits for those before it. */
const PHASES = {
  users: "",
  operands: "a part of the cluster runs on it, and may be needed until its users have gone",
  marked: "its finalizer may only protect it for the objects that use it",
  clearing: "it is only in the way of the nodes or of Pulumi, and may still be needed until then",
  nodes: "nodes go last, because controllers may run on them",
  "after nodes": "its finalizer waits for the nodes that were launched from it, or that it was made for",
};

/** Finds all that holds something outside the cluster, and adds the rules that only a whole cluster has. */
export class ClusterSelection implements Exceptions {
  readonly coversAllUsers = true;
  readonly stopsAllWorkloads = true;
  readonly preventsReturn: boolean;
  private readonly stack: LiveStack;
  private readonly fates: Fates;
  private readonly cleared = new Set<LiveObject>();
  private deadEnds?: RefusalReason[];

  constructor(
    private readonly parts: Parts,
    { stack }: WholeCluster,
  ) {
    this.stack = new LiveStack(parts.world, stack);
    this.fates = new Fates(parts, this.stack);
    this.preventsReturn = servesBlock(parts.world.kinds) && !parts.earlier.cannotBlock;
  }

  goesWithStack(object: LiveObject): boolean {
    return this.stack.takesAlong(object);
  }

  parentsToRelease(): LiveObject[] {
    const { world, builder, deletionScope } = this.parts;
    return parentsInTheWay(world, this.stack, new Shutdown(world, builder)).filter((one) =>
      deletionScope.contains(one),
    );
  }

  warnings(): Notice[] {
    const { world } = this.parts;
    return [...releaseWarnings(this.stack, this.parentsToRelease()), ...otherClusterWarnings(world, this.stack)];
  }

  get partsOfCluster(): readonly Pick<Left, "object" | "reason">[] {
    return this.fates.partsOfCluster;
  }

  get outliving(): readonly LiveObject[] {
    return this.parts.world.all(...GITOPS_KINDS);
  }

  get platforms(): string[] {
    return platformsOf(this.parts.world).map(({ name }) => name);
  }

  leaveKept(): void {
    this.fates.leaveKept();
  }

  isOffLimits(owner: LiveObject): boolean {
    return this.fates.mustStay(owner);
  }

  /** Storage, nodes and objects with a finalizer. Load balancers have a finder. */
  *dependents(): Iterable<Dependent> {
    const { world } = this.parts;
    // A volume that has a claim shares that claim's fate.
    const unclaimed = world
      .all(KIND.volume, KIND.snapshotContent)
      .filter((one) => claimOrSnapshotOf(world, one) === undefined);
    for (const object of [...world.all(KIND.claim, KIND.snapshot), ...unclaimed]) {
      const isAtRisk = isInNodesResourceGroup(world, object);
      const where = isAtRisk ? "in the nodes' resource group" : "that would outlive the cluster";
      yield { object, reason: `holds storage ${where}` };
    }
    for (const object of world.objects) {
      const reason = this.fates.whyGoes(object);
      if (reason !== undefined) yield this.withOwners({ object, reason });
    }
  }

  /** What is in the way of the nodes or of Pulumi, given what has been selected so far. */
  *obstacles(): Iterable<Dependent> {
    const { world, builder, earlier } = this.parts;
    const shutdown = new Shutdown(world, builder);
    const callers = [...callersLosingTheirBackend(world, shutdown)];
    // A controller puts these back for as long as it runs, so they are left. Once the nodes are gone, so is that
    // controller, and a webhook or an APIService with no backend is deleted one more time.
    const lastChance = new Set(shutdown.nodes.size > 0 ? [] : callers.map(({ object }) => object));
    const putBack = world
      .all(KIND.disruptionBudget, KIND.validatingWebhooks, KIND.mutatingWebhooks, KIND.apiService)
      .filter((one) => earlier.timesChased(one) !== undefined && !(lastChance.has(one) && one.owners.length === 0));
    for (const object of putBack) builder.leave(object, "its controller has put it back");
    for (const obstacle of [
      ...callers,
      ...blockersOfDrain(world, shutdown.nodes.values()),
      ...usersOfKeptDisks(world, shutdown, builder),
      ...strandedForPulumi(world, this.stack, shutdown),
    ]) {
      if (builder.has(obstacle.object)) continue;
      this.cleared.add(obstacle.object);
      yield this.withOwners(obstacle);
    }
  }

  addLast(): void {
    this.fates.awaitFollowers();
    this.addBudgetsOfFixedNodes();
    reportLaterLosses(this.parts.world, this.parts.builder, this.stack);
  }

  /** `usual` is the `dependents` or `volumes` policy, whichever applies to the object. */
  consentFor(object: LiveObject, usual: Consent): Consent {
    const type = this.fates.roleOf(object)?.type;
    if (type === "external") return this.fates.externalConsentFor(object);
    const consent = type === "data" ? this.parts.policy.volumes : usual;
    return consent === "wait" && this.stack.deleted.has(object) ? "delete" : consent;
  }

  asksConsentFor(object: LiveObject): boolean {
    const type = this.fates.roleOf(object)?.type;
    return type === "external" || type === "data";
  }

  *refusalsFor(member: SelectedObject): Iterable<RefusalReason> {
    const { world, builder } = this.parts;
    const { object, reason } = member;
    const left = builder.left.get(object.uid);
    const role = this.fates.roleOf(object);
    if (left !== undefined && (left.abandoned || role?.type === "cluster"))
      yield say.keptInCascade(object, reason, left.reason);
    else yield* this.fates.lackingConsent(object);
    if (this.asksConsentFor(rootOf(member).object)) yield* this.againstDependents(member);
    if (gitOpsParentOf(world, object) !== undefined) yield say.gitOpsParent(object, reason);
    if (isKind(object, KIND.node))
      yield* (this.deadEnds ??= [...deadEndsOfNodes(world, this.stack, new Shutdown(world, builder))]);
  }

  allRefusals(usual: Refusal[]): Refusal[] {
    const { world, builder, policy, earlier } = this.parts;
    const lost = policy.volumes === "delete" ? [] : [...dataLostWithCluster(world, builder)];
    const others = [
      ...lost.map(([object, platform]) => say.lostWithCluster(object, platform)),
      ...dataAtRiskWithCluster(world, builder, policy),
      ...this.fates.undecided(),
      ...this.fates.lostWithStack(),
      ...serversLeftBehind(world, policy),
      ...deadEndsOfConnection(world, new Shutdown(world, builder)),
      // Every API was read before the first deletion, and the teardown itself may have stopped one since.
      ...(earlier.hasDeleted ? [] : unreadApis(world, policy)),
    ].map((reason) => ({ ...reason, root: reason.object, patient: reason.code === "unreadable" }));
    return withDataDecision(world, [...usual, ...others], this.stack);
  }

  isDeclared(object: LiveObject): boolean {
    return this.fates.isDeclared(object);
  }

  managerOf(object: LiveObject): string | undefined {
    return this.stack.otherManagerOf(object);
  }

  /** Nothing else is being deleted when a whole cluster's teardown begins. */
  othersMayBeDeleting(): boolean {
    return this.parts.earlier.goneKeys.size > 0;
  }

  /** An object of any kind may hold something outside the cluster. An API that is not served has a refusal of its own. */
  requiredLists(): ListFailure[] {
    return this.parts.world.listFailuresIn().filter((listFailure) => !isUnserved(listFailure));
  }

  /** The nodes go only after every kind was read, and they take the conversion webhooks on them along. */
  causes({ cause }: ListFailure, groups: readonly DeletionGroup[]): boolean {
    if (cause.type !== "conversion-webhook") return false;
    const { world, earlier } = this.parts;
    const pools = groups.filter(({ members }) => members.some(({ object }) => isAutoscaled(world, object)));
    const hasLostOne = [...earlier.goneKeys].some((key) => key.startsWith(`${KIND.node}/`));
    return (pools.length > 0 || hasLostOne) && pools.every(({ action }) => action === "wait");
  }

  phasesOf(groups: readonly DeletionGroup[]): Phase[] {
    const byPhase = groupBy(groups, ({ members }): string => this.phaseOf(members.map(({ object }) => object)));
    return Object.entries(PHASES).map(([phase, evidence]) => ({
      roots: (byPhase.get(phase) ?? []).map(({ root }) => root.object),
      evidence,
      isForNodes: ["clearing", "nodes", "after nodes"].includes(phase),
    }));
  }

  /** The phase of the objects that one DELETE takes. */
  private phaseOf(objects: readonly LiveObject[]): keyof typeof PHASES {
    const { world } = this.parts;
    if (objects.some((one) => isAutoscaled(world, one) || nodeOfMachine(world, one))) return "nodes";
    const waitsForNodes = (one: LiveObject): boolean =>
      controllerFinalizers(one).length > 0 && (mayWaitForNodes(world, one) || nodesFollowedBy(world, one).length > 0);
    if (objects.some(waitsForNodes)) return "after nodes";
    if (objects.some((one) => this.cleared.has(one))) return "clearing";
    // A finalizer on one of Kubernetes' own kinds often only protects it, and goes when the objects that use it do.
    const external = objects.filter((one) => this.asksConsentFor(one));
    if (external.length > 0 && external.every((one) => isKind(one, KIND.secret, KIND.configMap))) return "marked";
    return objects.some((one) => this.isOperand(one)) ? "operands" : "users";
  }

  /** Whether it is a pod or a claim that a part of the cluster runs on, such as a storage system's own disk. */
  private isOperand(object: LiveObject): boolean {
    const { world } = this.parts;
    if (!isKind(object, KIND.pod, KIND.claim)) return false;
    return [...withAncestors(world, [object])].some((one) => isCustom(one) && this.fates.whyPartOfCluster(one));
  }

  /**
   * The tool that deletes the cluster drains the other nodes, and a budget would block that for ever. Nothing leaks if
   * such a budget stays, so one that may not be deleted is reported and is no refusal. Its owner is never deleted for it.
   */
  private addBudgetsOfFixedNodes(): void {
    const { world, builder, policy, deletionScope } = this.parts;
    const nodes = world.all(KIND.node).filter((node) => !isControlPlane(node));
    for (const { object, reason } of blockersOfDrain(world, nodes)) {
      if (!isKind(object, KIND.disruptionBudget) || builder.has(object) || builder.left.has(object.uid)) continue;
      if (this.stack.takesAlong(object) || deletionScope.ignores(object)) continue;
      const mayGo =
        policy.dependents === "delete" &&
        deletionScope.contains(object) &&
        (this.preventsReturn || healersOf(world, object).length === 0) &&
        (policy.evenManaged.dependents || this.managerOf(object) === undefined) &&
        (policy.keepMarkers === "ignore" || keepMarkerOf(object) === undefined) &&
        ![...withAncestors(world, [object])].some((one) => this.stack.retained.has(one));
      this.cleared.add(object);
      if (mayGo) builder.add(object, { role: "dependent", reason });
      else builder.leave(object, `it ${reason} when the nodes are drained, but it may not be deleted here`);
    }
  }

  /** In a cluster that is going, every owner may be deleted to remove the object for good, unless it must stay. */
  private withOwners(dependent: Dependent): Dependent {
    const { world, served } = this.parts;
    for (const owner of withAncestors(world, livingOwners(world, dependent.object))) served.add(owner);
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
