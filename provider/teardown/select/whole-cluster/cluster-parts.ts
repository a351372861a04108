// The objects that the cluster cannot work without. They stay, whatever the consent.
import { isKind } from "../../../objects/bodies";
import { append, reach } from "../../../objects/collections";
import { isCustom, KIND } from "../../../objects/kinds";
import { nameOf, type LiveObject } from "../../../objects/object";
import { perObject, perWorld, type World } from "../../../objects/world";
import { backendsOf, servicesCalledFor, WEBHOOK_KINDS } from "../../../relations/admission/webhooks";
import { podDependenciesOf } from "../../../relations/controllers/pod-dependencies";
import { finalizerRowOf, isUndeletable } from "../../../relations/facts";
import { controllerFinalizers } from "../../../relations/finalizers";
import { GITOPS_KINDS } from "../../../relations/gitops/gitops";
import { installedBy, SERVER_KINDS } from "../../../relations/gitops/installers";
import { finalizingWorkloadsOf, isControlPlane, nodeOfMachine } from "../../../relations/nodes";
import { withAncestors, withDescendants } from "../../../relations/owners";
import { isPlatformsOwn } from "../../../relations/platform";
import { objectsNamedBy } from "../../../relations/references";
import { csiPlugins } from "../../../relations/storage/csi-plugins";
import { podSpecOf } from "../../../relations/workloads";
import { isOwnBalancer, OWN_BALANCER } from "./own-balancers";

/** A clause that says why, such as "it is the platform's own". */
export const whyPartOfCluster: (world: World, object: LiveObject) => string | undefined = perObject((world, object) => {
  const why = whySurelyPartOfCluster(world, object);
  const part = why === undefined ? partInstalledBy(world, object, { surely: false }) : undefined;
  return part === undefined ? why : `it may have installed ${nameOf(part)}, which the cluster's controllers need`;
});

/** The same, but not for a mere coincidence of names. */
export function whySurelyPartOfCluster(world: World, object: LiveObject): string | undefined {
  const node = nodesStoodFor(world).get(object);
  if (node !== undefined) return `the cluster's own ${nameOf(node)} depends on it`;
  if (isOwnBalancer(world, object)) return OWN_BALANCER;
  if (isPlatformsOwn(object)) return "it is the platform's own";
  if (neededByControllers(world).has(object)) return "the cluster's controllers need it";
  const part = partInstalledBy(world, object, { surely: true });
  if (part !== undefined) return `the cluster's controllers need ${part === object ? "it" : `its ${nameOf(part)}`}`;
  if (isUndeletable(world, object)) return "its controller lets it go only with its CRD";
  const rows = controllerFinalizers(object).map((finalizer) => finalizerRowOf(world, object, finalizer));
  return rows.some((row) => row?.role === "cluster") ? "it installs or configures a part of the cluster" : undefined;
}

function partInstalledBy(world: World, object: LiveObject, how: { surely: boolean }): LiveObject | undefined {
  const tree = reach([object], (one) => [...world.ownedBy(one.uid), ...installedBy(world, one, how)]);
  return [...tree].find((one) => servesOthers(world, one, tree));
}

/** The control plane's machines with their owners and settings, and any object for this whole cluster. Each has a node. */
const nodesStoodFor = perWorld((world) => {
  const nodes = new Map<LiveObject, LiveObject>();
  for (const machine of world.objects) {
    const node = nodeOfMachine(world, machine);
    if (node === undefined) continue;
    const above = [...withAncestors(world, [machine])].filter(
      (one) => isCustom(one) && (isControlPlane(node) || /(Cluster|ControlPlane)$/.test(one.kind)),
    );
    const below = isControlPlane(node) ? withDescendants(world, [machine]) : [];
    // What an earlier machine has reached is not walked again.
    const settingsOf = (one: LiveObject): readonly LiveObject[] => (nodes.has(one) ? [] : objectsNamedBy(world, one));
    for (const one of reach([...above, ...below], settingsOf))
      if (isCustom(one) || isKind(one, KIND.secret)) nodes.set(one, node);
  }
  return nodes;
});

/** For each workload that others depend on, those others. */
const usersByController = perWorld((world) => {
  const users = new Map<LiveObject, LiveObject[]>();
  for (const object of world.objects) {
    const backends = isKind(object, ...WEBHOOK_KINDS, KIND.apiService)
      ? servicesCalledFor(world, object).flatMap((service) => backendsOf(world, service))
      : [];
    for (const workload of [...finalizingWorkloadsOf(world, object), ...backends]) append(users, workload, object);
  }
  return users;
});

const csiWorkloads = perWorld((world) => new Set(csiPlugins(world).map(({ workload }) => workload)));

const neededByControllers = perWorld((world) => {
  const controllers = [...usersByController(world).keys(), ...csiWorkloads(world)];
  return new Set(controllers.flatMap((workload) => podDependenciesOf(world, workload)));
});

/** Whether it is a controller, an API, a node agent or a system service for objects outside `tree`. */
function servesOthers(world: World, object: LiveObject, tree: ReadonlySet<LiveObject>): boolean {
  if (isOwnBalancer(world, object)) return true;
  if (isKind(object, KIND.daemonSet, KIND.crd, ...GITOPS_KINDS) || csiWorkloads(world).has(object)) return true;
  const isSystem =
    isKind(object, ...SERVER_KINDS) &&
    (object.namespace === "kube-system" || podSpecOf(object).priorityClassName?.startsWith("system-"));
  return isSystem || (usersByController(world).get(object) ?? []).some((user) => !tree.has(user));
}
