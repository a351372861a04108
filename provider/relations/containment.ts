import { bodyOf, isKind } from "../objects/bodies";
import { KIND } from "../objects/kinds";
import { kindKey, resourceName, type ApiKind, type GroupKind, type LiveObject } from "../objects/object";
import { perWorld, type World } from "../objects/world";
import { controllerFinalizers } from "./finalizers";
import { isInjected } from "./injected";
import { keepMarkerOf } from "./keep-markers";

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
  const conditions = bodyOf(crd, KIND.crd).status?.conditions;
  return conditions?.some(({ type, status }) => type === "Established" && status === "True") ?? false;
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
