// Nodes that a controller in the cluster launched. Nothing outside the cluster knows of them, so they outlive it.
import { isKind } from "../objects/bodies";
import { distinct } from "../objects/collections";
import { isCustom, KIND } from "../objects/kinds";
import { isTerminating, kindKey, type LiveObject } from "../objects/object";
import { perWorld, type World } from "../objects/world";
import { isKnownNodeClass, isKnownNodeMaker } from "./facts";
import { controllerOf } from "./controllers/controller";
import { controllerFinalizers } from "./finalizers";
import { livingOwners } from "./owners";
import { isFinished, nodeOf, podsOf } from "./workloads";

/** The custom resource that stands for the node's machine. A finalizer alone is no proof: some tools put one on every node. */
function machineOf(world: World, node: LiveObject): LiveObject | undefined {
  return livingOwners(world, node).find(
    (owner) => isCustom(owner) && [node, owner].some((one) => controllerFinalizers(one).length > 0),
  );
}

/** The kinds of the machines, and of the pools that own them. */
const makerKinds = perWorld((world) => {
  const machines = distinct(world.all(KIND.node).map((node) => machineOf(world, node)));
  const pools = machines.flatMap((one) => livingOwners(world, one).filter(({ group }) => group === one.group));
  const known = world.kinds.filter((kind) => isKnownNodeMaker(world, kind));
  return new Set([...machines, ...pools, ...known].map(kindKey));
});

/** A launched node, its machine, or a pool. An empty pool counts too, because it would replace the others' nodes. */
export function isAutoscaled(world: World, object: LiveObject): boolean {
  return isKind(object, KIND.node) ? machineOf(world, object) !== undefined : makerKinds(world).has(kindKey(object));
}

/** The workloads that may be the one to remove any of the object's finalizers. */
export function finalizersOf(world: World, object: LiveObject): LiveObject[] {
  return distinct(
    controllerFinalizers(object).flatMap((finalizer) => controllerOf(world, object, finalizer).workloads),
  );
}

export const autoscalersOf: (world: World) => readonly LiveObject[] = perWorld((world) =>
  distinct(world.all(...makerKinds(world)).flatMap((one) => finalizersOf(world, one))),
);

/** Settings from which nodes are launched. Their finalizer waits for those nodes. */
export function isNodeClass(world: World, object: LiveObject): boolean {
  if (!isCustom(object) || object.namespace !== undefined || isAutoscaled(world, object)) return false;
  return (
    isKnownNodeClass(world, object) || finalizersOf(world, object).some((one) => autoscalersOf(world).includes(one))
  );
}

/** The names of the nodes on which the workload has a pod that is not finished or stopping. */
export function nodesUnder(world: World, workload: LiveObject): string[] {
  return distinct(
    podsOf(world, workload)
      .filter((pod) => !isFinished(pod) && !isTerminating(pod))
      .map(nodeOf),
  );
}
