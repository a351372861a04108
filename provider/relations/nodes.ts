// Nodes that a controller in the cluster launched. Nothing outside the cluster knows of them, so they outlive it.
import { bodyOf, isKind } from "../objects/bodies";
import { distinct, indexBy } from "../objects/collections";
import { isCustom, KIND } from "../objects/kinds";
import { isTerminating, kindKey, qualifiedName, type LiveObject } from "../objects/object";
import { perObject, perWorld, type World } from "../objects/world";
import { isKnownNodeClass, isKnownNodeMaker } from "./facts";
import { controllerOf } from "./controllers/controller";
import { domainOf } from "./controllers/domains";
import { controllerFinalizers } from "./finalizers";
import { livingOwners, withAncestors } from "./owners";
import { claimantsOf, objectsNamedBy, referencesOf } from "./references";
import { isFinished, nodeOf, podsOf } from "./workloads";

/** The custom resource that stands for the node's machine. A finalizer alone is no proof: some tools put one on every node. */
function machineOf(world: World, node: LiveObject): LiveObject | undefined {
  return livingOwners(world, node).find(
    (owner) => isCustom(owner) && [node, owner].some((one) => controllerFinalizers(one).length > 0),
  );
}

export function isControlPlane({ labels }: LiveObject): boolean {
  return ["control-plane", "controlplane", "master", "etcd"].some(
    (role) => `node-role.kubernetes.io/${role}` in labels,
  );
}

/** The control plane's nodes and their owners, which never count as launched. */
const aboveControlPlane = perWorld((world) => withAncestors(world, world.all(KIND.node).filter(isControlPlane)));

/** Many kinds are named after a node or name one. Only these are taken for its machine on such a weak sign. */
const MACHINE_KIND = /(Machine|Host|VM)$/;
/** Databases have these kinds too, and may be named after the project or the resource group in a node's id. */
const POSSIBLE_MACHINE_KIND = /^(Compute)?(Instance|Server|Device)$/;

function mayBeMachine(object: LiveObject): boolean {
  return isCustom(object) && [MACHINE_KIND, POSSIBLE_MACHINE_KIND].some((pattern) => pattern.test(object.kind));
}

/** A cloud's operator knows nothing of nodes, and shows only the id that the cloud gave to the server. */
export function serverIdOf(object: LiveObject): string | undefined {
  const fields = mayBeMachine(object) ? referencesOf(object, "status") : [];
  return fields.find(({ field }) => /^(instance|server|uu|oc)?id$/i.test(field))?.name;
}

/** Each node under its machine's id, its owners, its name, and each name that its id or one of its marks holds. */
const nodesByLink = perWorld((world) =>
  indexBy(world.all(KIND.node), (node) => {
    const id = bodyOf(node, KIND.node).spec?.providerID;
    const marks = Object.entries({ ...node.labels, ...node.annotations }).flatMap(([key, name]) =>
      distinct([
        `mark ${domainOf(key)} ${name}`,
        /(machine|instance|server|device)(-?(name|id))?$/i.test(key) ? `server ${domainOf(key)} ${name}` : undefined,
        /machine$/i.test(key) ? `machine ${domainOf(key)} ${name}` : undefined,
      ]),
    );
    const parts = id?.split("/").slice(2) ?? [];
    const inId = [...parts.map((part) => `in-id ${part}`), ...parts.slice(-1).map((part) => `ends-id ${part}`)];
    return distinct([node.name, id, ...node.owners.map(({ uid }) => uid), ...marks, ...inId]);
  }),
);

/** The node of this cluster whose machine the custom resource stands for. Few such resources own their node. */
export const nodeOfMachine: (world: World, object: LiveObject) => LiveObject | undefined = perObject(
  (world, object) => {
    if (!isCustom(object)) return undefined;
    const { spec, status } = fieldsOf(object);
    const isMachine = mayBeMachine(object);
    // A physical host has no id of its own. It names the machine that has claimed it.
    const id = [object, ...(isMachine ? claimantsOf(world, object) : [])].map(providerIdOf).find(Boolean);
    // A virtual machine's `nodeName` is the node that it runs on.
    const named = isMachine && !/Virtual|VM/.test(object.kind) ? (status?.nodeName ?? spec?.nodeName) : undefined;
    // Another cluster's node may have the same name, so a machine with an id must match by that.
    const stated = id ?? status?.nodeRef?.name ?? named;
    const names = stated === undefined ? [qualifiedName(object), object.name] : [qualifiedName(object)];
    const link = MACHINE_KIND.test(object.kind) ? "mark" : isMachine ? "server" : "machine";
    const marked = names.map((name) => `${link} ${domainOf(object.group)} ${name}`);
    const serverId = serverIdOf(object);
    const byServerId = serverId === undefined ? [] : [serverId, `ends-id ${serverId}`];
    const inId = `${MACHINE_KIND.test(object.kind) ? "in-id" : "ends-id"} ${object.name}`;
    const namesakes =
      isMachine && stated === undefined ? [object.name, inId, `in-id ${object.uid}`, ...byServerId] : [];
    return distinct([object.uid, stated, ...marked, ...namesakes]).flatMap(
      (key) => nodesByLink(world).get(key) ?? [],
    )[0];
  },
);

interface MachineFields {
  providerID?: string;
  providerId?: string;
  nodeName?: string;
  nodeRef?: { name?: string };
}

function fieldsOf({ body = {} }: LiveObject): { spec?: MachineFields; status?: MachineFields } {
  return body;
}

function providerIdOf(object: LiveObject): string | undefined {
  const { spec, status } = fieldsOf(object);
  return [spec, status].map((part) => part?.providerID ?? part?.providerId).find(Boolean);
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
  const isLaunched = isKind(object, KIND.node) ? machineOf(world, object) : makerKinds(world).has(kindKey(object));
  return Boolean(isLaunched) && !aboveControlPlane(world).has(object);
}

/** The workloads that may be the one to remove any of the object's finalizers. */
export function finalizingWorkloadsOf(world: World, object: LiveObject): LiveObject[] {
  return distinct(
    controllerFinalizers(object).flatMap((finalizer) => controllerOf(world, object, finalizer).workloads),
  );
}

export const autoscalersOf: (world: World) => readonly LiveObject[] = perWorld((world) =>
  distinct(world.all(...makerKinds(world)).flatMap((one) => finalizingWorkloadsOf(world, one))),
);

/** The kinds that a pool names as the class of its nodes. */
const classKinds = perWorld((world) => {
  const named = world.all(...makerKinds(world)).flatMap((maker) => objectsNamedBy(world, maker));
  return new Set(named.filter((one) => isCustom(one) && /Node(Class|Template)$/.test(one.kind)).map(kindKey));
});

/** Settings from which nodes are launched. Their finalizer waits for those nodes. */
export function isNodeClass(world: World, object: LiveObject): boolean {
  return isKnownNodeClass(world, object) || classKinds(world).has(kindKey(object));
}

/** Whether an autoscaler finalizes this cluster-wide object, which may therefore wait for its nodes. */
export function mayWaitForNodes(world: World, object: LiveObject): boolean {
  if (!isCustom(object) || object.namespace !== undefined || isAutoscaled(world, object)) return false;
  return (
    isNodeClass(world, object) || finalizingWorkloadsOf(world, object).some((one) => autoscalersOf(world).includes(one))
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

/** The nodes that go with these objects, by name. A node also goes with the object that stands for its machine. */
export function nodesGoingWith(world: World, objects: Iterable<LiveObject>): Map<string | undefined, LiveObject> {
  const nodes = [...objects].map((object) => (isKind(object, KIND.node) ? object : nodeOfMachine(world, object)));
  return new Map(distinct(nodes).map((node) => [node.name, node]));
}
