import { conditionOf, isKind } from "../objects/bodies";
import { groupBy } from "../objects/collections";
import { KIND } from "../objects/kinds";
import { isTerminating, kindKey, resourceName, type ApiKind, type GroupKind, type LiveObject } from "../objects/object";
import { perWorld, type World } from "../objects/world";
import { PROFILES } from "../profiles/index";
import { controllerFinalizers } from "./finalizers";
import { managingStackOf } from "./gitops/managers";
import { keepMarkerOf } from "./keep-markers";

/** These hold no storage and run nothing, so nothing is left behind when they go with their namespace. */
const INJECTABLE_KINDS = [KIND.configMap, KIND.secret, KIND.account, KIND.role, KIND.roleBinding];

/** Two namespaces can hold the same name by chance, and on a new cluster they may be the only ones. */
const FEWEST_COPIES = 3;

const KNOWN_INJECTED = new Set(PROFILES.flatMap(({ injected }) => injected?.names ?? []));

const kindsByResource = perWorld((world) => new Map(world.kinds.map((kind) => [resourceName(kind), kind])));

/** The kind that the CRD of this name defines, if it is served. */
export function definedKind(world: World, crdName: string): ApiKind | undefined {
  return kindsByResource(world).get(crdName);
}

export function crdOf(world: World, kind: GroupKind): LiveObject | undefined {
  const served = world.kindOf(kind);
  return served && world.find(KIND.crd, resourceName(served));
}

function instancesOf(world: World, crdName: string): LiveObject[] {
  const kind = definedKind(world, crdName);
  return kind === undefined ? [] : world.all(kindKey(kind));
}

/** Whether the CRD may have stored instances although discovery shows no kind for it. */
export function hidesInstances(world: World, crd: LiveObject): boolean {
  return definedKind(world, crd.name) === undefined && isEstablished(crd);
}

export function isEstablished(crd: LiveObject): boolean {
  return conditionOf(crd, "Established")?.status === "True";
}

/** What Kubernetes, leader election and injecting controllers keep putting back. It goes with its namespace. */
function isHousekeeping(world: World, object: LiveObject): boolean {
  if (controllerFinalizers(object).length > 0 || keepMarkerOf(object) !== undefined) return false;
  if (isInjected(world, object)) return true;
  if (isKind(object, KIND.account)) return object.name === "default";
  if (isKind(object, KIND.configMap)) return object.name === "kube-root-ca.crt";
  return isKind(object, KIND.endpoints, KIND.endpointSlice, KIND.lease);
}

/** What Kubernetes would delete with this Namespace or CRD. */
export function contentsOf(world: World, container: LiveObject): LiveObject[] {
  if (isKind(container, KIND.crd)) return instancesOf(world, container.name);
  if (!isKind(container, KIND.namespace)) return [];
  return world.inNamespace(container.name).filter((object) => !isHousekeeping(world, object));
}

/** The Namespace and the CRD that would take this object with them. */
export function containersOf(world: World, object: LiveObject): LiveObject[] {
  return [world.find(KIND.namespace, object.namespace), crdOf(world, object)].filter((found) => found !== undefined);
}

const nameWithKind = (object: LiveObject): string => `${kindKey(object)}/${object.name}`;

const inEveryNamespace = perWorld((world) => {
  // Controllers often leave Kubernetes' own namespaces out.
  const namespaces = world.all(KIND.namespace).filter((one) => !isTerminating(one) && !one.name.startsWith("kube-"));
  const groups = groupBy(world.all(...INJECTABLE_KINDS), (one) =>
    [nameWithKind(one), ...one.managers.toSorted()].join(" "),
  );
  const everywhere = [...groups.values()].filter((copies) => {
    if (copies.length < Math.max(FEWEST_COPIES, namespaces.length) || namespaces.length === 0) return false;
    const withCopy = new Set(copies.map(({ namespace }) => namespace));
    return namespaces.every(({ name }) => withCopy.has(name));
  });
  return new Set(everywhere.flat());
});

/**
 * Whether a controller puts the object into each new namespace, as a service mesh does its root certificate. Without a
 * profile, that shows in every namespace having one of that name, written by the same field managers.
 */
function isInjected(world: World, object: LiveObject): boolean {
  if (!isKind(object, ...INJECTABLE_KINDS) || managingStackOf(world, object) !== undefined) return false;
  if (KNOWN_INJECTED.has(nameWithKind(object)) || inEveryNamespace(world).has(object)) return true;
  // An injected ServiceAccount may own a token or a pull secret, whose name is random.
  const owners = object.owners.map(({ uid }) => world.byUid(uid));
  const isInjectedAccount = (owner?: LiveObject): boolean =>
    !!owner && isKind(owner, KIND.account) && isInjected(world, owner);
  return isKind(object, KIND.secret) && owners.length > 0 && owners.every(isInjectedAccount);
}
