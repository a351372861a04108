// What holds nothing outside the cluster, but would block the nodes' drain or the rest of the destroy.
import { bodyOf, isKind } from "../../../objects/bodies";
import { isCustom, KIND } from "../../../objects/kinds";
import { nameOf, type LiveObject } from "../../../objects/object";
import type { World } from "../../../objects/world";
import { isDeletionPending } from "../../../relations/cascade";
import { crdOf } from "../../../relations/containment";
import { blockedEvictionsOn } from "../../../relations/admission/eviction";
import { controllerFinalizers } from "../../../relations/finalizers";
import { gitOpsControllersOf, gitOpsParentOf, GITOPS_KINDS } from "../../../relations/gitops/gitops";
import { needsLostWith } from "../../../relations/needs";
import { autoscalersOf, finalizingWorkloadsOf, nodesGoingWith, nodesUnder } from "../../../relations/nodes";
import { backendsOf, servicesCalledFor, WEBHOOK_KINDS } from "../../../relations/admission/webhooks";
import { possiblePlugins } from "../../../relations/storage/csi-plugins";
import { claimOrSnapshotOf, podsKeepingAttached, volumeOf } from "../../../relations/storage/volumes";
import { nodeOf } from "../../../relations/workloads";
import type { Dependent } from "../finders/finder";
import type { SelectionBuilder } from "../selection-builder";
import type { RefusalReason } from "../wording";
import { proxiesOfConnection } from "./own-balancers";
import * as say from "./refusals";
import { roleOf } from "./roles";
import type { LiveStack } from "./stack-objects";

/** The nodes that one selection removes, and what stops with them or with its other members. */
export class Shutdown {
  readonly nodes: ReadonlyMap<string | undefined, LiveObject>;

  constructor(
    private readonly world: World,
    private readonly builder: SelectionBuilder,
  ) {
    const members = [...builder.members.values()].filter(({ tombstone }) => tombstone === undefined);
    this.nodes = nodesGoingWith(
      world,
      members.map(({ object }) => object),
    );
  }

  /** Whether there are such workloads, and none will have a pod left. An evicted pod may find another node, or may not. */
  stopsAll(workloads: readonly LiveObject[]): boolean {
    const stops = (one: LiveObject): boolean =>
      this.builder.has(one) || nodesUnder(this.world, one).every((node) => this.nodes.has(node));
    return workloads.length > 0 && workloads.every(stops);
  }

  stopsService(service: LiveObject): boolean {
    return this.builder.has(service) || this.stopsAll(backendsOf(this.world, service));
  }
}

/** The APIServices and fail-closed webhooks that would refuse requests, Pulumi's among them. */
export function* callersLosingTheirBackend(world: World, shutdown: Shutdown): Iterable<Dependent> {
  const services = world.all(...WEBHOOK_KINDS, KIND.apiService).flatMap((caller) => servicesCalledFor(world, caller));
  const going = new Set(services.filter((service) => shutdown.stopsService(service)));
  for (const { user } of needsLostWith(world, going, { via: ["backend"] }))
    yield { object: user, reason: "is left with no backend, and would block requests" };
}

/** The disruption budgets and the pods that would keep these nodes from being drained. */
export function* blockersOfDrain(world: World, nodes: Iterable<LiveObject>): Iterable<Dependent> {
  for (const { pod, budgets, annotation } of blockedEvictionsOn(world, [...nodes])) {
    if (annotation !== undefined)
      yield { object: pod, reason: `blocks its node's drain with annotation ${annotation}` };
    for (const object of budgets) yield { object, reason: `would block the eviction of ${nameOf(pod)} from its node` };
  }
}

/**
 * The pods whose disks are kept, and their attachments. An autoscaler ends a machine only once its disks are detached,
 * so these must go while the CSI controller still has a node.
 */
export function* usersOfKeptDisks(world: World, shutdown: Shutdown, builder: SelectionBuilder): Iterable<Dependent> {
  for (const attachment of world.all(KIND.attachment)) {
    const { attacher = "", nodeName } = bodyOf(attachment, KIND.attachment).spec ?? {};
    const volume = volumeOf(world, attachment);
    const claim = volume && claimOrSnapshotOf(world, volume);
    if (claim === undefined || builder.has(claim) || !shutdown.nodes.has(nodeName)) continue;
    const controllers = possiblePlugins(world, attacher).filter(({ role }) => role === "controller");
    if (!shutdown.stopsAll(controllers.map(({ workload }) => workload))) continue;
    const reason = `keeps claim ${claim.name} attached, and the controller that detaches it stops with the nodes`;
    for (const object of [...podsKeepingAttached(world, attachment), attachment]) yield { object, reason };
  }
}

/** Objects that Pulumi is about to delete, and would then wait for in vain. */
export function* strandedForPulumi(world: World, stack: LiveStack, shutdown: Shutdown): Iterable<Dependent> {
  for (const object of world.objects) {
    if (!isCustom(object) || isKind(object, ...GITOPS_KINDS) || !stack.takesAlong(object)) continue;
    const [finalizer] = controllerFinalizers(object);
    const crd = crdOf(world, object);
    if (crd && servicesCalledFor(world, crd).some((service) => shutdown.stopsService(service))) {
      yield { object, reason: "goes with the stack, and could not be read once its conversion webhook has stopped" };
    } else if (finalizer === undefined || roleOf(world, object) !== undefined) {
      continue;
    } else if (shutdown.stopsAll(finalizingWorkloadsOf(world, object))) {
      yield { object, reason: `goes with the stack, and has finalizer ${finalizer}, whose controller stops` };
    } else if (!stack.owns(object) && !isDeletionPending(world, object)) {
      // Pulumi does not know of the object, and may delete its controller first.
      yield { object, reason: `has finalizer ${finalizer}, and would block a namespace or CRD of the stack` };
    }
  }
}

/** The proxies of this very connection that would be deleted, or would lose all their nodes. */
export function* deadEndsOfConnection(world: World, shutdown: Shutdown): Iterable<RefusalReason> {
  for (const hop of proxiesOfConnection(world)) {
    const running = hop.filter((proxy) => nodesUnder(world, proxy).length > 0);
    if (shutdown.stopsAll(running)) yield say.proxyOfConnection(running[0] as LiveObject, world.server);
  }
}

/** Why the nodes may not go at all. */
export function* deadEndsOfNodes(world: World, stack: LiveStack, shutdown: Shutdown): Iterable<RefusalReason> {
  const autoscalers = autoscalersOf(world);
  if (world.all(KIND.node).every(({ name }) => shutdown.nodes.has(name)) && shutdown.stopsAll(autoscalers))
    yield say.autoscalerOnItsNodes(autoscalers[0] as LiveObject);
  for (const pod of stack.retained)
    if (shutdown.nodes.has(nodeOf(pod))) yield say.retainedPod(pod, nodeOf(pod) as string);
  for (const parent of world.all(...GITOPS_KINDS)) {
    const remote = gitOpsParentOf(world, parent)?.remote;
    const hasFinalizer = controllerFinalizers(parent).length > 0 && stack.takesAlong(parent);
    if (remote !== undefined && hasFinalizer && shutdown.stopsAll(gitOpsControllersOf(world, parent)))
      yield say.remoteParentStranded(parent, remote);
  }
}
