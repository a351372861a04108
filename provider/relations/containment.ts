import { bodyOf, isKind } from "../objects/bodies";
import { groupBy } from "../objects/collections";
import { KIND } from "../objects/kinds";
import { kindKey, resourceName, type ApiKind, type GroupKind, type LiveObject } from "../objects/object";
import { perWorld, type World } from "../objects/world";
import { controllerFinalizers } from "./finalizers";
import { keepMarkerOf } from "./keep-markers";
import { Strength, type Relation, type Scope } from "./relation";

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

/** What Kubernetes and leader election keep putting back. It goes with its namespace. */
function isHousekeeping(object: LiveObject): boolean {
  if (controllerFinalizers(object).length > 0 || keepMarkerOf(object) !== undefined) return false;
  if (isKind(object, KIND.account)) return object.name === "default";
  if (isKind(object, KIND.configMap)) return object.name === "kube-root-ca.crt";
  return isKind(object, KIND.endpoints, KIND.endpointSlice, KIND.lease);
}

/** What Kubernetes would delete with this Namespace or CRD. */
export function contentsOf(world: World, container: LiveObject): LiveObject[] {
  if (isKind(container, KIND.crd)) return instancesOf(world, container.name);
  if (!isKind(container, KIND.namespace)) return [];
  return world.inNamespace(container.name).filter((object) => !isHousekeeping(object));
}

/** The Namespace and the CRD that would take this object with them. */
export function containersOf(world: World, object: LiveObject): LiveObject[] {
  return [world.find(KIND.namespace, object.namespace), crdOf(world, object)].filter((found) => found !== undefined);
}

export function* contentsBeforeNamespace(_world: World, scope: Scope): Iterable<Relation> {
  const namespaces = scope.of(KIND.namespace);
  if (namespaces.length === 0) return;
  const contents = groupBy(scope.objects, (object) => object.namespace);
  for (const namespace of namespaces) {
    const users = contents.get(namespace.name) ?? [];
    yield { users, needed: [namespace], evidence: "contents go before their namespace", strength: Strength.structure };
  }
}

export function* instancesBeforeCrd(world: World, scope: Scope): Iterable<Relation> {
  for (const crd of scope.of(KIND.crd)) {
    const kind = definedKind(world, crd.name);
    const users = kind === undefined ? [] : scope.of(kindKey(kind));
    yield { users, needed: [crd], evidence: "instances go before their CRD", strength: Strength.structure };
  }
}
