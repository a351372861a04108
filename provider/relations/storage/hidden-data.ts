// Data that a controller may destroy with an object, although no owner reference says so.
import { bodyOf, isKind } from "../../objects/bodies";
import { append, distinct } from "../../objects/collections";
import { isCustom, KIND, SYSTEM_NAMESPACES } from "../../objects/kinds";
import { qualifiedName, type LiveObject } from "../../objects/object";
import { perWorld, type World } from "../../objects/world";
import { csiPlugins } from "./csi-plugins";
import { driversOf, handleOf } from "./drivers";
import { isDataKind, isKnownToDeleteClaims } from "../facts";
import { domainOf } from "../controllers/domains";
import { controllerOf } from "../controllers/controller";
import { controllerFinalizers } from "../finalizers";
import { GITOPS_KINDS } from "../gitops/gitops";
import { keepMarkerOf } from "../keep-markers";
import { withDescendants } from "../owners";
import { hasNamedRight } from "../controllers/rbac";
import { fitsKind } from "../references";
import { claimsOf, isClaimOrSnapshot, isEphemeralClaim, workloadsUsing } from "./volumes";

/** The items, under each of their keys. */
function indexBy<Item>(items: readonly Item[], keysOf: (item: Item) => string[]): Map<string, Item[]> {
  const index = new Map<string, Item[]>();
  for (const item of items) for (const key of distinct(keysOf(item))) append(index, key, item);
  return index;
}

/** A handle is a name, or several of them joined, as in `pool/disk` or `disk@snapshot`. */
const partsOfHandle = (backing: LiveObject): string[] => handleOf(backing)?.split(/[/#@:|]/) ?? [];
const backingsByPart = perWorld((world) => indexBy(world.all(KIND.volume, KIND.snapshotContent), partsOfHandle));

const attributesOf = (volume: LiveObject): [string, string][] =>
  Object.entries(bodyOf(volume, KIND.volume).spec?.csi?.volumeAttributes ?? {});
const volumesByAttribute = perWorld((world) =>
  indexBy(world.all(KIND.volume), (volume) => attributesOf(volume).map(([, value]) => value)),
);

/** The volumes that name the object as their pool or their cluster, in an attribute such as `pool` or `clusterID`. */
function volumesPlacedIn(world: World, object: LiveObject): LiveObject[] {
  const isNamedIn = (volume: LiveObject): boolean =>
    attributesOf(volume).some(
      ([key, name]) => name === object.name && fitsKind({ field: key.replace(/(ID|Id)$/, ""), name }, object),
    );
  // Many projects have a kind of pool or cluster, so the object must also belong with the volume's driver.
  const isBesideDriver = (volume: LiveObject): boolean =>
    !SYSTEM_NAMESPACES.includes(object.namespace ?? "") &&
    csiPlugins(world).some(
      ({ workload, driver = "" }) =>
        workload.namespace === object.namespace && driversOf(world, volume).includes(driver),
    );
  return (volumesByAttribute(world).get(object.name) ?? []).filter(
    (volume) => isNamedIn(volume) && (isOfDriversProject(world, object, volume) || isBesideDriver(volume)),
  );
}

/** The volumes and snapshot contents whose handle or attributes name this custom resource. */
export function backingsStoredIn(world: World, object: LiveObject): readonly LiveObject[] {
  if (!isCustom(object) || isKind(object, KIND.snapshot, KIND.snapshotContent, ...GITOPS_KINDS)) return [];
  const byHandle = (backingsByPart(world).get(object.name) ?? []).filter((backing) => {
    if (isOfDriversProject(world, object, backing)) return true;
    // A provisioner generates its handles. A person may call one "media", like the application's other objects.
    const isTelling =
      "pv.kubernetes.io/provisioned-by" in backing.annotations || controllerFinalizers(object).length > 0;
    return isTelling && partsOfHandle(backing).at(-1) === object.name;
  });
  return distinct([...byHandle, ...volumesPlacedIn(world, object)]);
}

/** Those whose handle ends in its name. An earlier part may only say where a backup was taken from. */
export function backingsNamedAfter(world: World, object: LiveObject): LiveObject[] {
  return backingsStoredIn(world, object).filter((backing) => partsOfHandle(backing).at(-1) === object.name);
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
  const nouns = words.filter((word) => /^(.*pvc|pv|(persistent)?volume(claim)?|claim|storage|disk|data)s?$/.test(word));
  // Many finalizers only repeat the name of their kind.
  return nouns.some((noun) => has(/^(delet|remov|purg|destroy|wip)/) || !wordsIn(kind).includes(noun));
}

/** The lasting claims of the workloads that the object owns. */
function claimsUnder(world: World, owners: readonly LiveObject[]): LiveObject[] {
  const claims = [...withDescendants(world, owners)].flatMap((one) => claimsOf(world, one));
  return distinct(claims).filter((claim) => !isEphemeralClaim(world, claim));
}

function deletesItsClaims(world: World, object: LiveObject): boolean {
  const isSaid = controllerFinalizers(object).some((finalizer) => saysItDeletesStorage(finalizer, object));
  return isCustom(object) && (isSaid || isKnownToDeleteClaims(world, object));
}

/** The claims that the object's controller deletes with it, going by its finalizer's name or its profile. */
export function claimsDeletedByController(world: World, object: LiveObject): LiveObject[] {
  if (!deletesItsClaims(world, object)) return [];
  // Some operators set no owner references, and give the StatefulSet the object's name.
  const namesake = world.find(KIND.statefulSet, object.name, object.namespace);
  const isTheirs = isKnownToDeleteClaims(world, object) && namesake?.owners.length === 0;
  return claimsUnder(world, isTheirs ? [object, namesake] : [object]);
}

function controllersOf(world: World, object: LiveObject): LiveObject[] {
  return (isCustom(object) ? controllerFinalizers(object) : []).flatMap(
    (finalizer) => controllerOf(world, object, finalizer).workloads,
  );
}

const verbs = ["delete", "deletecollection"];

function mayDeleteClaims(world: World, workload: LiveObject): boolean {
  return ["", "*"].some((group) =>
    ["persistentvolumeclaims", "*"].some((resource) => hasNamedRight(world, workload, { group, resource, verbs })),
  );
}

const marksOf = ({ labels, annotations }: LiveObject): [string, string][] => [
  ...Object.entries(labels),
  ...Object.entries(annotations),
];
const dataByMark = perWorld((world) =>
  // Controllers copy labels to the objects that they own, and those go with their owner.
  indexBy(
    world.all(KIND.claim, KIND.snapshot).filter(({ owners }) => owners.length === 0),
    (data) => marksOf(data).map(([, value]) => value),
  ),
);

/** An object of such a kind labels a claim to say where its contents came from or went, and not that it manages it. */
const RECORD_KINDS = /Backup|Restore|Snapshot|Clone|Migration|Import|Export/;
const OWNER_WORDS = /^(name|uid|id|owner|parent|part|of|managed|by|app|instance|release|tracking)$/;

/** Whether a label's key says that its value is an object of this kind, as `example.com/bundle` does for a Bundle. */
function isTrackingKey(key: string, { group, kind }: LiveObject): boolean {
  const [prefix = "", name = ""] = key.split("/");
  const singular = kind.toLowerCase();
  const rest = wordsIn(name).filter((word) => !OWNER_WORDS.test(word));
  if (rest.length === 0) return name !== "" && (prefix === group || prefix === `${singular}.${group}`);
  return rest.join("") === singular && domainOf(prefix) === domainOf(group);
}

function isLabelledAsPartOf(data: LiveObject, object: LiveObject): boolean {
  const marks = marksOf(data);
  const { namespace, name, uid, group, kind } = object;
  const isNear = [undefined, data.namespace, ...marks.map(([, value]) => value)].includes(namespace);
  const names = [uid, qualifiedName(object), ...(isNear ? [name] : [])];
  // A controller that runs Helm names the release after its object, and Helm spares what is marked to be kept.
  const runsHelm = group.startsWith("helm.") && /Release|Chart/.test(kind) && keepMarkerOf(data) === undefined;
  if (runsHelm && data.annotations["meta.helm.sh/release-name"] === name) return true;
  return marks.some(([key, value]) => names.includes(value) && isTrackingKey(key, object));
}

/** The claims and snapshots that only a label ties to the object, although no profile says what its controller prunes. */
export function claimsTrackedBy(world: World, object: LiveObject): LiveObject[] {
  if (!isCustom(object) || isKind(object, ...GITOPS_KINDS)) return [];
  const isFinalized = controllerFinalizers(object).length > 0;
  if (!isFinalized && !deletesItsClaims(world, object)) return [];
  const named = distinct(
    [object.name, object.uid, qualifiedName(object)].flatMap((key) => dataByMark(world).get(key) ?? []),
  );
  if (named.length === 0) return [];
  const controllers = controllersOf(world, object);
  const mayPrune =
    isFinalized &&
    !RECORD_KINDS.test(object.kind) &&
    (controllers.length === 0 || controllers.some((one) => mayDeleteClaims(world, one)));
  const ofWorkloads = new Set(claimsUnder(world, [object]));
  return named.filter((data) => {
    // A database that is paused, or has been scaled in, has claims that no workload names.
    const isIdle =
      isKind(data, KIND.claim) && data.namespace === object.namespace && workloadsUsing(world, data).length === 0;
    if (isIdle && deletesItsClaims(world, object)) return true;
    return mayPrune && !ofWorkloads.has(data) && isLabelledAsPartOf(data, object);
  });
}

/** Claims that a controller could delete while it finalizes an object. */
export interface ClaimsInReach {
  controller: LiveObject;
  claims: LiveObject[];
}

/** The claims of the object's workloads and those with its labels, if its controller has the right to delete claims. */
export function claimsAtRiskWith(world: World, object: LiveObject): ClaimsInReach | undefined {
  const controller = controllersOf(world, object).find((one) => mayDeleteClaims(world, one));
  return controller && { controller, claims: [...claimsUnder(world, [object]), ...claimsTrackedBy(world, object)] };
}

/** The claims in namespaces that are named or labelled after the object, if its controller may delete namespaces. */
export function claimsInNamespacesOf(world: World, object: LiveObject): ClaimsInReach | undefined {
  const controller = controllersOf(world, object).find((one) =>
    hasNamedRight(world, one, { group: "", resource: "namespaces", verbs }),
  );
  if (controller === undefined) return undefined;
  const claims = world
    .all(KIND.namespace)
    .filter(({ name }) => name !== object.namespace && !SYSTEM_NAMESPACES.includes(name))
    .filter((namespace) => isNamedAfter(namespace, object))
    .flatMap(({ name }) => world.inNamespace(name))
    .filter((content) => isClaimOrSnapshot(content) && !isEphemeralClaim(world, content));
  return { controller, claims };
}

function isNamedAfter({ name, labels, annotations }: LiveObject, object: LiveObject): boolean {
  const ownAnnotations = Object.entries(annotations).filter(([key]) => key.includes(`${object.group}/`));
  const values = [...Object.values(labels), ...ownAnnotations.map(([, value]) => value)];
  return `-${name}-`.includes(`-${object.name}-`) || values.includes(object.name) || values.includes(object.uid);
}
