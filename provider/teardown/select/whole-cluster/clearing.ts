// What holds nothing outside the cluster, but would block the nodes' drain or the rest of the destroy.
import { bodyOf, isKind, type ServiceRef } from "../../../objects/bodies";
import { isCustom, KIND } from "../../../objects/kinds";
import { isTerminating, nameOf, type LiveObject } from "../../../objects/object";
import { matchesSelector } from "../../../objects/selector";
import type { World } from "../../../objects/world";
import { isDeletionPending } from "../../../relations/cascade";
import { crdOf } from "../../../relations/containment";
import { evictionBlockerOf } from "../../../relations/facts";
import { controllerFinalizers } from "../../../relations/finalizers";
import { gitOpsControllersOf, gitOpsParentOf, GITOPS_KINDS } from "../../../relations/gitops/gitops";
import { autoscalersOf, finalizersOf, nodesUnder } from "../../../relations/nodes";
import { backendsOf, findService, WEBHOOK_KINDS, webhooksOf } from "../../../relations/admission/webhooks";
import { isFinished, nodeOf } from "../../../relations/workloads";
import type { Dependent } from "../finders/finder";
import type { RefusalReason } from "../wording";
import { externalFinalizerOf } from "./external";
import * as say from "./refusals";
import type { LiveStack } from "./stack-objects";

/** What one selection is about to remove. */
export class Losses {
  readonly nodes: ReadonlySet<string | undefined>;

  constructor(
    private readonly world: World,
    readonly has: (object: LiveObject) => boolean,
  ) {
    this.nodes = new Set(
      world
        .all(KIND.node)
        .filter(has)
        .map(({ name }) => name),
    );
  }

  /** Whether there are such workloads, and none will have a pod left. An evicted pod may find another node, or may not. */
  stopsAll(workloads: readonly LiveObject[]): boolean {
    const stops = (one: LiveObject): boolean =>
      this.has(one) || nodesUnder(this.world, one).every((node) => this.nodes.has(node));
    return workloads.length > 0 && workloads.every(stops);
  }

  stopsBackendOf(ref: ServiceRef | null | undefined): boolean {
    const service = findService(this.world, ref);
    return service !== undefined && (this.has(service) || this.stopsAll(backendsOf(this.world, service)));
  }
}

/** The APIServices and fail-closed webhooks that would refuse requests, Pulumi's among them. */
export function* callersLosingTheirBackend(world: World, losses: Losses): Iterable<Dependent> {
  const reason = "is left with no backend, and would block requests";
  for (const object of world.all(...WEBHOOK_KINDS)) {
    const closed = webhooksOf(object).filter(({ failurePolicy }) => failurePolicy !== "Ignore");
    if (closed.some(({ clientConfig }) => losses.stopsBackendOf(clientConfig?.service))) yield { object, reason };
  }
  for (const object of world.all(KIND.apiService)) {
    if (losses.stopsBackendOf(bodyOf(object, KIND.apiService).spec?.service)) yield { object, reason };
  }
}

/** The disruption budgets that the remaining nodes could not satisfy. */
export function* blockingBudgets(world: World, losses: Losses): Iterable<Dependent> {
  for (const object of world.all(KIND.disruptionBudget)) {
    if (losses.nodes.size === 0) return;
    const { spec: { selector } = {}, status } = bodyOf(object, KIND.disruptionBudget);
    const pods = world
      .inNamespace(object.namespace ?? "")
      .filter(
        (one) => nodeOf(one) !== undefined && isEvictable(one) && selector && matchesSelector(selector, one.labels),
      );
    const evicted = pods.filter((pod) => losses.nodes.has(nodeOf(pod)));
    const [first] = evicted;
    if (first !== undefined && pods.length - evicted.length < (status?.desiredHealthy ?? Infinity))
      yield { object, reason: `would block the eviction of ${nameOf(first)} from its node` };
  }
}

/** The pods that an autoscaler has been told never to evict. */
export function* blockingPods(world: World, losses: Losses): Iterable<Dependent> {
  for (const object of world.all(KIND.pod)) {
    const annotation = isEvictable(object) && losses.nodes.has(nodeOf(object)) && evictionBlockerOf(object);
    const isNodeAgent = object.owners.some(({ kind }) => kind === "DaemonSet" || kind === "Node");
    if (annotation && !isNodeAgent) yield { object, reason: `holds its node with annotation ${annotation}` };
  }
}

/** Objects that Pulumi is about to delete, and would then wait for in vain. */
export function* strandedForPulumi(world: World, stack: LiveStack, losses: Losses): Iterable<Dependent> {
  for (const object of world.objects) {
    if (!isCustom(object) || isKind(object, ...GITOPS_KINDS) || !stack.takesAlong(object)) continue;
    const [finalizer] = controllerFinalizers(object);
    const conversion = bodyOf(crdOf(world, object), KIND.crd).spec?.conversion?.webhook?.clientConfig?.service;
    if (losses.stopsBackendOf(conversion)) {
      yield { object, reason: "goes with the stack, and could not be read once its conversion webhook has stopped" };
    } else if (finalizer === undefined || externalFinalizerOf(world, object) !== undefined) {
      continue;
    } else if (losses.stopsAll(finalizersOf(world, object))) {
      yield { object, reason: `goes with the stack, and holds finalizer ${finalizer}, whose controller stops` };
    } else if (!stack.holds(object) && !isDeletionPending(world, object)) {
      // Pulumi does not know of the object, and may delete its controller first.
      yield { object, reason: `holds finalizer ${finalizer}, and would hold a namespace or CRD of the stack` };
    }
  }
}

/** Why the nodes may not go at all. */
export function* deadEndsOfNodes(world: World, stack: LiveStack, losses: Losses): Iterable<RefusalReason> {
  const autoscalers = autoscalersOf(world);
  if (world.all(KIND.node).every(losses.has) && losses.stopsAll(autoscalers))
    yield say.autoscalerOnItsNodes(autoscalers[0] as LiveObject);
  for (const pod of stack.retained)
    if (losses.nodes.has(nodeOf(pod))) yield say.retainedPod(pod, nodeOf(pod) as string);
  for (const parent of world.all(...GITOPS_KINDS)) {
    const remote = gitOpsParentOf(world, parent)?.remote;
    const isHeld = controllerFinalizers(parent).length > 0 && stack.takesAlong(parent);
    if (remote !== undefined && isHeld && losses.stopsAll(gitOpsControllersOf(world, parent)))
      yield say.remoteParentStranded(parent, remote);
  }
}

function isEvictable(pod: LiveObject): boolean {
  return !isFinished(pod) && !isTerminating(pod);
}
