import { bodyOf, isKind } from "../../../objects/bodies";
import { cached, groupBy } from "../../../objects/collections";
import { isCustom, KIND } from "../../../objects/kinds";
import type { LiveObject } from "../../../objects/object";
import type { World } from "../../../objects/world";
import { cloudIdOf } from "../../../relations/cloud-ids";
import { workloadsNeededBy } from "../../../relations/controllers/controller";
import { relatedWorkloadsOf } from "../../../relations/controllers/related-workloads";
import { isData } from "../../../relations/data";
import { controllerFinalizers, isCsiFinalizer } from "../../../relations/finalizers";
import { needsOf, type Need } from "../../../relations/needs";
import { isLoadBalancer } from "../../../relations/network/load-balancers";
import { needsNodes } from "../../../relations/node-needs";
import { nodesGoingWith, nodesUnder } from "../../../relations/nodes";
import { withDescendants } from "../../../relations/owners";
import { driversOf, needsSettling } from "../../../relations/storage/drivers";
import { backingOf } from "../../../relations/storage/volumes";
import { nodeOf, WORKLOAD_KINDS } from "../../../relations/workloads";
import type { Phase } from "../../select/exceptions";
import { liveMembers, type DeletionGroup, type SelectedObject } from "../../select/selected-object";
import { Strength, type Relation } from "../relation";
import { mayStoreInCluster, pluginsServing } from "./csi-drivers";
import { mayStartPods, reachableFrom, serversIn } from "./references";

/**
 * A phase waits for the earlier objects whose removal needs something that stops, unless firmer evidence asks for
 * another order. Where a removal may call a server that the API does not show, the nodes wait only while things move.
 */
export function phaseOrder(world: World, phases: readonly Phase[], groups: readonly DeletionGroup[]): Relation[] {
  if (phases.length === 0) return [];
  const stopping = new Stopping(world, groups);
  const groupOf = new Map(groups.map((group) => [group.root.object, group]));
  const needs = new Map<LiveObject, NeedEvidence>();
  const needOf = (root: LiveObject): NeedEvidence => cached(needs, root, () => stopping.needOf(groupOf.get(root)!));
  return phases.flatMap(({ roots, evidence, isForNodes }, index) => {
    if (roots.length === 0) return [];
    // A load balancer may use a Secret for its certificate, and a part of the cluster may be where a volume is stored.
    const hasSettings = roots.some((root) => isKind(root, KIND.secret, KIND.configMap));
    const mayUse = (root: LiveObject): boolean => hasSettings || (!isForNodes && driversOf(world, root).length > 0);
    return phases.slice(0, index).flatMap((earlier): Relation[] => {
      const users = groupBy(earlier.roots, (root) => (earlier.isForNodes || mayUse(root) ? "seen" : needOf(root)));
      const unseen = isForNodes ? Strength.precaution : Strength.reference;
      return [
        { users: users.get("seen") ?? [], needed: roots, evidence, strength: Strength.reference },
        { users: users.get("unseen") ?? [], needed: roots, evidence, strength: unseen },
      ];
    });
  });
}

/** Whether a removal needs something that stops: the API shows that it does, it may without showing it, or it does not. */
type NeedEvidence = "seen" | "unseen" | "none";

/** The plan's nodes and workloads, and which removals depend on them. */
class Stopping {
  private readonly going: ReadonlySet<LiveObject>;
  private readonly nodes: ReadonlyMap<string | undefined, LiveObject>;
  private readonly controllers = new Map<LiveObject, boolean>();
  private readonly namespaces = new Map<string | undefined, boolean>();

  constructor(
    private readonly world: World,
    groups: readonly DeletionGroup[],
  ) {
    this.going = new Set(groups.flatMap(liveMembers).map(({ object }) => object));
    this.nodes = nodesGoingWith(world, this.going);
  }

  needOf(group: DeletionGroup): NeedEvidence {
    const members = liveMembers(group);
    const mayTakeLong = ({ object }: SelectedObject): boolean =>
      controllerFinalizers(object).length > 0 || driversOf(this.world, object).length > 0;
    // It costs nothing to wait for what goes at once, and such an object may just have got a finalizer.
    if (!members.some(mayTakeLong)) return "seen";
    const needs = members.flatMap(({ object }) => needsOf(this.world, object));
    if (needs.some((need) => this.isInterrupted(need))) return "seen";
    const guesses = members.flatMap((member) => [
      ...this.guessesForFinalizers(member),
      ...this.guessesForStorage(member.object),
    ]);
    return guesses.includes("seen") ? "seen" : guesses.includes("unseen") ? "unseen" : "none";
  }

  private isInterrupted({ user, providers, via }: Need): boolean {
    // A pod needs only the plugin on its own node, and whether that node goes is asked below.
    if (via === "driver" && isKind(user, KIND.pod)) return false;
    return providers.some((provider) => isKind(provider, ...WORKLOAD_KINDS) && this.interrupts(provider));
  }

  /** Beyond the known needs: a controller that is only possible, and whatever a finalizer may call or start. */
  private *guessesForFinalizers({ object, role }: SelectedObject): Iterable<NeedEvidence> {
    const { world } = this;
    const isRecordOfBalancer = role === "reclaimed" && isCustom(object) && !isData(world, object);
    const isForBalancer = isLoadBalancer(object) || isRecordOfBalancer;
    for (const finalizer of controllerFinalizers(object).filter((one) => !isCsiFinalizer(one))) {
      const controllers = workloadsNeededBy(world, object, finalizer);
      // A cloud runs the controller of its load balancers. Any other that was not found may be on any node.
      if (controllers.length === 0 && !isForBalancer) yield "seen";
      if (controllers.some(({ workload }) => this.interrupts(workload))) yield "seen";
      // The finalizer of something in a cloud has no reason to call a server in the cluster.
      if (isForBalancer || cloudIdOf(object) !== undefined) continue;
      const needsRoom = controllers.some(({ workload, isLikely }) => isLikely && mayStartPods(world, workload));
      const named = [object, ...reachableFrom(world, object)];
      const isCalled = (one: LiveObject): boolean =>
        this.stopsServerIn(one.namespace) || [...withDescendants(world, [one])].some((part) => this.evicts(part));
      yield needsRoom || named.some(isCalled) ? "seen" : "unseen";
    }
  }

  private *guessesForStorage(object: LiveObject): Iterable<NeedEvidence> {
    if (this.nodes.has(nodeOf(object) ?? bodyOf(object, KIND.attachment).spec?.nodeName)) yield "seen";
    for (const driver of driversOf(this.world, object)) yield this.guessForDriver(object, driver);
  }

  private guessForDriver(user: LiveObject, driver: string): NeedEvidence {
    const { world } = this;
    const volume = isKind(user, KIND.claim) ? backingOf(world, user) : user;
    // A disk that is still being made needs the node that was chosen for it.
    if (volume === undefined) return "seen";
    const terms = bodyOf(volume, KIND.volume).spec?.nodeAffinity?.required?.nodeSelectorTerms ?? [];
    const places = terms.flatMap(({ matchExpressions = [], matchFields = [] }) => [
      ...matchExpressions,
      ...matchFields,
    ]);
    // A volume that is tied to anything narrower than a zone is on a node.
    if (places.some(({ key = "" }) => !/zone|region/i.test(key))) return "seen";
    const isNeeded = ({ workload }: { workload: LiveObject }): boolean =>
      this.interrupts(workload) || mayStartPods(world, workload) || mayStoreInCluster(world, workload);
    if (pluginsServing(world, driver).some((plugin) => plugin.role === "controller" && isNeeded(plugin))) return "seen";
    // A driver that attaches nothing mounts a file server, and only a Secret may say which one.
    return driver.includes("/") || needsSettling(world, driver) ? "unseen" : "none";
  }

  private interrupts(controller: LiveObject): boolean {
    const { world, going, nodes } = this;
    const isDeleted = (one: LiveObject): boolean => isKind(one, ...WORKLOAD_KINDS) && going.has(one);
    return cached(
      this.controllers,
      controller,
      () =>
        [controller, ...relatedWorkloadsOf(world, controller)].some(isDeleted) || needsNodes(world, controller, nodes),
    );
  }

  private evicts(object: LiveObject): boolean {
    return isKind(object, ...WORKLOAD_KINDS) && nodesUnder(this.world, object).some((node) => this.nodes.has(node));
  }

  private stopsServerIn(namespace: string | undefined): boolean {
    const stops = (): boolean => [...serversIn(this.world, namespace)].some((one) => this.evicts(one));
    return namespace !== undefined && cached(this.namespaces, namespace, stops);
  }
}
