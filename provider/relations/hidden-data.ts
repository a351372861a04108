// Data that a controller may destroy with an object, although no owner reference says so.
import { isKind } from "../objects/bodies";
import { distinct, groupBy } from "../objects/collections";
import { isCustom, KIND, SYSTEM_NAMESPACES } from "../objects/kinds";
import type { LiveObject } from "../objects/object";
import { perWorld, type World } from "../objects/world";
import { driversOf, handleOf } from "./drivers";
import { isDataKind, isKnownToDeleteClaims } from "./facts";
import { attributionOf, domainOf } from "./finalizer-controllers";
import { controllerFinalizers } from "./finalizers";
import { GITOPS_KINDS } from "./gitops";
import { withDescendants } from "./owners";
import { hasNamedRight } from "./rbac";
import { claimsOf, isEphemeralClaim } from "./volumes";

const backingsByHandle = perWorld((world) =>
  // A handle is a name, or a path that ends in one.
  groupBy(world.all(KIND.volume, KIND.snapshotContent), (backing) => handleOf(backing)?.split("/").pop()),
);

/** The volumes and snapshot contents whose handle names this custom resource. */
export function backingsStoredIn(world: World, object: LiveObject): readonly LiveObject[] {
  if (!isCustom(object) || isKind(object, KIND.snapshot, KIND.snapshotContent, ...GITOPS_KINDS)) return [];
  // A provisioner generates its handles. A person may call one "media", like the application's other objects.
  return (backingsByHandle(world).get(object.name) ?? []).filter(
    (backing) =>
      "pv.kubernetes.io/provisioned-by" in backing.annotations ||
      controllerFinalizers(object).length > 0 ||
      isOfDriversProject(world, object, backing),
  );
}

/** Whether the object's API group and the volume's driver share a domain, as `example.io` and `csi.example.io` do. */
export function isOfDriversProject(world: World, object: LiveObject, volume: LiveObject): boolean {
  return driversOf(world, volume).some((driver) => domainOf(driver) === domainOf(object.group));
}

/** Whether the custom resource is itself a disk, a snapshot or a backup. */
export function isCustomData(world: World, object: LiveObject): boolean {
  return isCustom(object) && (isDataKind(world, object) || backingsStoredIn(world, object).length > 0);
}

function wordsIn(text: string): string[] {
  return text.split(/[^a-zA-Z]+|(?<=[a-z])(?=[A-Z])/).map((word) => word.toLowerCase());
}

/** Such as `example.com/delete-pvc`. A noun in the domain alone, as in `storage.example.com/cleanup`, says nothing. */
function saysItDeletesStorage(finalizer: string, { kind }: LiveObject): boolean {
  const name = finalizer.includes("/") ? finalizer.slice(finalizer.indexOf("/")) : (finalizer.split(".")[0] ?? "");
  const words = wordsIn(name);
  const has = (pattern: RegExp): boolean => words.some((word) => pattern.test(word));
  if (has(/^(protect|keep|retain|preserve|orphan)/)) return false;
  const nouns = words.filter((word) => /^(pvc?|(persistent)?volume(claim)?|claim|storage|disk|data)s?$/.test(word));
  // Many finalizers only repeat the name of their kind.
  return nouns.some((noun) => has(/^(delet|remov|purg|destroy|wip)/) || !wordsIn(kind).includes(noun));
}

/** The lasting claims of the workloads that the object owns. */
function claimsUnder(world: World, owners: readonly LiveObject[]): LiveObject[] {
  const claims = [...withDescendants(world, owners)].flatMap((one) => claimsOf(world, one));
  return distinct(claims).filter((claim) => !isEphemeralClaim(world, claim));
}

/** The claims that the object's controller deletes with it, going by its finalizer's name or its profile. */
export function claimsDeletedByController(world: World, object: LiveObject): LiveObject[] {
  if (!isCustom(object)) return [];
  if (isKnownToDeleteClaims(world, object)) {
    // Some operators set no owner references, and give the StatefulSet the object's name.
    return claimsUnder(world, distinct([object, world.find(KIND.statefulSet, object.name, object.namespace)]));
  }
  const isSaid = controllerFinalizers(object).some((finalizer) => saysItDeletesStorage(finalizer, object));
  return isSaid ? claimsUnder(world, [object]) : [];
}

/** A controller of one of the object's finalizers whose RBAC spells out the right to delete that core resource. */
function controllerThatMayDelete(world: World, object: LiveObject, resource: string): LiveObject | undefined {
  return (isCustom(object) ? controllerFinalizers(object) : [])
    .flatMap((finalizer) => attributionOf(world, object, finalizer).contenders)
    .map(({ workload }) => workload)
    .find((workload) => hasNamedRight(world, workload, { group: "", resource, verbs: ["delete", "deletecollection"] }));
}

/** Claims that a controller could delete while it finalizes an object. */
export interface ClaimsInReach {
  controller: LiveObject;
  claims: LiveObject[];
}

/** The claims of the object's workloads, if its controller has the right to delete claims. */
export function claimsAtRiskWith(world: World, object: LiveObject): ClaimsInReach | undefined {
  const controller = controllerThatMayDelete(world, object, "persistentvolumeclaims");
  return controller && { controller, claims: claimsUnder(world, [object]) };
}

/** The claims in namespaces that are named or labelled after the object, if its controller may delete namespaces. */
export function claimsInNamespacesOf(world: World, object: LiveObject): ClaimsInReach | undefined {
  const controller = controllerThatMayDelete(world, object, "namespaces");
  if (controller === undefined) return undefined;
  const claims = world
    .all(KIND.namespace)
    .filter(({ name }) => name !== object.namespace && !SYSTEM_NAMESPACES.includes(name))
    .filter((namespace) => isNamedAfter(namespace, object))
    .flatMap(({ name }) => world.inNamespace(name))
    .filter((content) => isKind(content, KIND.claim) && !isEphemeralClaim(world, content));
  return { controller, claims };
}

function isNamedAfter({ name, labels, annotations }: LiveObject, object: LiveObject): boolean {
  const ownAnnotations = Object.entries(annotations).filter(([key]) => key.includes(`${object.group}/`));
  const values = [...Object.values(labels), ...ownAnnotations.map(([, value]) => value)];
  return `-${name}-`.includes(`-${object.name}-`) || values.includes(object.name) || values.includes(object.uid);
}
