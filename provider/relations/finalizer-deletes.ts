// What a controller deletes, or may delete, when it finalizes an object, although no owner reference says so.
import { isKind } from "../objects/bodies";
import { distinct, indexBy } from "../objects/collections";
import { isCustom, KIND, SYSTEM_NAMESPACES } from "../objects/kinds";
import { kindKey, nameOf, type LiveObject } from "../objects/object";
import { perNamespace, perObject, perWorld, type World } from "../objects/world";
import { HELM } from "../profiles/helm";
import { crdOf } from "./containment";
import { controllerOf } from "./controllers/controller";
import { goesBy } from "./controllers/field-managers";
import { hasNamedRight } from "./controllers/rbac";
import { isData } from "./data";
import { bundlesReleases, finalizerRowOf, isKnownToDeleteClaims } from "./facts";
import { controllerFinalizers } from "./finalizers";
import { GITOPS_KINDS, gitOpsParentOf, labelledFor } from "./gitops/gitops";
import { helmReleaseOf } from "./gitops/helm";
import { claimsListedBy, helmReleasesOf } from "./gitops/installers";
import { keepMarkerOf } from "./keep-markers";
import { labelValuesFor, namesInLabels, Naming, namingOf, wordsIn } from "./labels";
import { withAncestors, withDescendants } from "./owners";
import { volumesPlacedIn } from "./storage/stores";
import {
  backingOf,
  claimsOf,
  claimOrSnapshotOf,
  isEphemeralClaim,
  hasDeletePolicy,
  workloadsUsing,
} from "./storage/volumes";

/** The claims and CRDs that the object's controller is expected to delete with it. */
export function deletedByController(world: World, object: LiveObject): LiveObject[] {
  return [...claimsDeletedByController(world, object), ...crdsDeletedByController(world, object)];
}

export interface AtRisk {
  object: LiveObject;
  /** Reads after the object's name. */
  reason: string;
}

/** The claims and other data that only a sign ties to the object. They are never selected, but may not survive it. */
export function claimsAtRiskWith(world: World, object: LiveObject): AtRisk[] {
  if (!isCustom(object)) return [];
  const gitOps = gitOpsParentOf(world, object);
  const hasNoList = gitOps?.prunes === true && !gitOps.paused && gitOps.listed.length === 0;
  const pruned = hasNoList ? labelledFor(world, object).filter((one) => !gitOps.tool.skips(one, object)) : [];
  const labelled = [...pruned.filter((one) => isData(world, one)), ...claimsTrackedBy(world, object)];
  const listed = isKind(object, ...GITOPS_KINDS) ? [] : claimsListedBy(world, object);
  const stored = distinct(volumesPlacedIn(world, object).map((volume) => claimOrSnapshotOf(world, volume)));
  const all = [
    ...labelled.map((claim) => ({ object: claim, reason: `is labelled as part of ${nameOf(object)}` })),
    ...listed.map((claim) => ({ object: claim, reason: `is listed as part of ${nameOf(object)}` })),
    ...stored.map((claim) => ({ object: claim, reason: `is stored in ${nameOf(object)}` })),
    ...claimsOfPartsOf(world, object),
    ...claimsInNamespacesOf(world, object),
    ...claimsInReachOf(world, object),
    ...claimsOfBundledReleases(world, object),
  ];
  return [...new Map(all.map((atRisk) => [atRisk.object, atRisk])).values()];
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
function claimsDeletedByController(world: World, object: LiveObject): LiveObject[] {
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

function mayDelete(world: World, workload: LiveObject, group: string, resource: string): boolean {
  return [group, "*"].some((group) =>
    [resource, "*"].some((resource) => hasNamedRight(world, workload, { group, resource, verbs })),
  );
}

function mayDeleteClaims(world: World, workload: LiveObject): boolean {
  return mayDelete(world, workload, "", "persistentvolumeclaims");
}

const dataByMark = perWorld((world) =>
  // Controllers copy labels to the objects that they own, and those go with their owner.
  indexBy(
    world.all(KIND.claim, KIND.snapshot).filter(({ owners }) => owners.length === 0),
    (data) => namesInLabels(world, data),
  ),
);

/** An object of such a kind labels a claim to say where its contents came from or went, and not that it manages it. */
const RECORD_KINDS = /Backup|Restore|Snapshot|Clone|Migration|Import|Export/;

/** Whether the object's finalizer may delete the objects of that resource which are labelled for it. */
function mayPrune(world: World, object: LiveObject, group: string, resource: string): boolean {
  const finalizers = controllerFinalizers(object);
  if (finalizers.length === 0 || RECORD_KINDS.test(object.kind)) return false;
  // A workload's lack of the right clears the object only if that workload is known to be its controller.
  const isKnown = finalizers.some((one) => controllerOf(world, object, one).grade !== "none");
  return !isKnown || controllersOf(world, object).some((one) => mayDelete(world, one, group, resource));
}

/** The claims and snapshots that only a label ties to the object, although no profile says what its controller prunes. */
function claimsTrackedBy(world: World, object: LiveObject): LiveObject[] {
  if (isKind(object, ...GITOPS_KINDS)) return [];
  const isFinalized = controllerFinalizers(object).length > 0;
  if (!isFinalized && !deletesItsClaims(world, object)) return [];
  const releases = HELM.runnerKind.test(kindKey(object)) ? helmReleasesOf(object).map(({ name }) => name) : [];
  const named = distinct([...labelValuesFor(object), ...releases].flatMap((key) => dataByMark(world).get(key) ?? []));
  if (named.length === 0) return [];
  const mayPruneClaims = mayPrune(world, object, "", "persistentvolumeclaims");
  const ofWorkloads = new Set(claimsUnder(world, [object]));
  return named.filter((data) => {
    // A database that is paused, or has been scaled in, has claims that no workload names.
    const isIdle =
      isKind(data, KIND.claim) && data.namespace === object.namespace && workloadsUsing(world, data).length === 0;
    if (isIdle && deletesItsClaims(world, object)) return true;
    // Helm spares what is marked to be kept.
    const isOfRelease = releases.some((name) => name === helmReleaseOf(data)?.name) && keepMarkerOf(data) === undefined;
    return mayPruneClaims && !ofWorkloads.has(data) && (isOfRelease || namingOf(world, data, object) === Naming.sure);
  });
}

function claimDeletersByMark(world: World, objects: readonly LiveObject[]): Map<string, LiveObject[]> {
  const ownerless = objects.filter((one) => one.owners.length === 0 && deletesItsClaims(world, one));
  return indexBy(ownerless, (one) => namesInLabels(world, one));
}

const claimDeletersIn = perNamespace((world, namespace) => claimDeletersByMark(world, world.objectsIn([namespace])));
const knownClaimDeleters = perWorld((world) =>
  claimDeletersByMark(
    world,
    world.all(...world.kinds.filter((kind) => isKnownToDeleteClaims(world, kind)).map(kindKey)),
  ),
);

/** An operator may make another operator's databases for the object, tie them to it by labels alone, and delete them with it. */
function claimsOfPartsOf(world: World, object: LiveObject): AtRisk[] {
  if (controllerFinalizers(object).length === 0 || isKind(object, ...GITOPS_KINDS)) return [];
  // To find a part of any other kind outside the object's namespace, the whole cluster would have to be read.
  const indexes = [knownClaimDeleters(world), ...(object.namespace ? [claimDeletersIn(world, object.namespace)] : [])];
  const named = distinct(labelValuesFor(object).flatMap((name) => indexes.flatMap((index) => index.get(name) ?? [])));
  return named
    .filter((part) => part !== object && namingOf(world, part, object) === Naming.sure)
    .filter((part) => mayPrune(world, object, part.group, world.kindOf(part)?.plural ?? ""))
    .flatMap((part) => {
      const reason = `goes with ${nameOf(part)}, which is labelled as part of ${nameOf(object)}`;
      const claims = [...claimsDeletedByController(world, part), ...claimsTrackedBy(world, part)];
      return claims.map((claim) => ({ object: claim, reason }));
    });
}

/** Somebody has read the source of a finalizer that the catalogue has, and would have noted that it deletes claims. */
function hasUnknownFinalizer(world: World, object: LiveObject): boolean {
  return controllerFinalizers(object).some((finalizer) => !finalizerRowOf(world, object, finalizer));
}

/** An operator may install a database's dependencies as Helm releases, such as `db-etcd`, and delete their claims with it. */
function claimsOfBundledReleases(world: World, object: LiveObject): AtRisk[] {
  if (controllerFinalizers(object).length === 0 || object.namespace === undefined) return [];
  const seemsSo =
    !RECORD_KINDS.test(object.kind) &&
    hasUnknownFinalizer(world, object) &&
    controllersOf(world, object).some((one) => mayDeleteClaims(world, one));
  if (!bundlesReleases(world, object, seemsSo)) return [];
  // The part's name is one word, so `db-test-etcd` belongs to `db-test`. So does `db-test`, if there is such an object.
  const isBundled = (release = ""): boolean =>
    release.replace(/-[a-z]+$/, "") === object.name &&
    world.find(kindKey(object), release, object.namespace) === undefined;
  const isAnothers = (claim: LiveObject): boolean =>
    [...withAncestors(world, [claim, ...workloadsUsing(world, claim)])].some((one) => isCustom(one) && one !== object);
  return world.allIn([object.namespace], KIND.claim).flatMap((claim) => {
    const release = HELM.releaseLabels.map((key) => claim.labels[key]).find(isBundled);
    const reason = `belongs to Helm release ${release}, which seems to be part of ${nameOf(object)}`;
    return release === undefined || isAnothers(claim) ? [] : { object: claim, reason };
  });
}

/** The claims of the object's workloads, if its controller may delete claims and nothing says that it does not. */
function claimsInReachOf(world: World, object: LiveObject): AtRisk[] {
  const controller = controllersOf(world, object).find((one) => mayDeleteClaims(world, one));
  if (controller === undefined || !isKnownToDeleteClaims(world, object, hasUnknownFinalizer(world, object))) return [];
  const reason = `is used by ${nameOf(object)}, and ${nameOf(controller)} may delete claims when it finalizes that`;
  return claimsUnder(world, [object])
    .filter((claim) => {
      const volume = backingOf(world, claim);
      return volume === undefined || hasDeletePolicy(volume);
    })
    .map((claim) => ({ object: claim, reason }));
}

/** The data in namespaces that are named or labelled after the object, if its controller may delete namespaces. */
function claimsInNamespacesOf(world: World, object: LiveObject): AtRisk[] {
  const controller = controllersOf(world, object).find((one) =>
    hasNamedRight(world, one, { group: "", resource: "namespaces", verbs }),
  );
  if (controller === undefined) return [];
  const reason = `is in a namespace named or labelled after ${nameOf(object)}, and ${nameOf(controller)} may delete namespaces`;
  return world
    .all(KIND.namespace)
    .filter(({ name }) => name !== object.namespace && !SYSTEM_NAMESPACES.includes(name))
    .filter((one) => `-${one.name}-`.includes(`-${object.name}-`) || namingOf(world, one, object) >= Naming.name)
    .flatMap(({ name }) => world.inNamespace(name))
    .filter((content) => isData(world, content))
    .map((claim) => ({ object: claim, reason }));
}

/** The CRDs that the workload may delete: by each name in their labels, and those that it has installed itself. */
const crdsOf = perObject((world, workload) => {
  const hasRight = mayDelete(world, workload, "apiextensions.k8s.io", "customresourcedefinitions");
  const crds = hasRight ? world.all(KIND.crd).filter(({ owners }) => owners.length === 0) : [];
  const installed = crds.filter(({ labels, specManager }) => {
    const keys = Object.keys(labels).filter((key) => /(managed|created|installed)-?by$/i.test(key));
    return [...keys.map((key) => labels[key]), specManager].some((name) => goesBy(world, workload, name));
  });
  return { installed, byName: indexBy(crds, (crd) => namesInLabels(world, crd)) };
});

/** Some operators install their product's CRDs for one object, and delete them again when they finalize it. */
function crdsDeletedByController(world: World, object: LiveObject): LiveObject[] {
  if (isKind(object, ...GITOPS_KINDS)) return [];
  const reached = distinct(controllersOf(world, object)).map((one) => crdsOf(world, one));
  const installed = reached.flatMap((one) => one.installed);
  const named = reached.flatMap(({ byName }) => labelValuesFor(object).flatMap((name) => byName.get(name) ?? []));
  if (installed.length + named.length === 0) return [];
  const own = crdOf(world, object);
  // An operator that has installed the object's own CRD did so when it started, and not for this object.
  const isForAll = world.all(kindKey(object)).length === 1 && !installed.some((crd) => crd === own);
  // That CRD was there first, so a label that it has too says something else, such as "beta".
  const least = named.some((crd) => crd === own) ? Naming.sure : Naming.project;
  const labelled = named.filter((crd) => namingOf(world, crd, object) >= least);
  return distinct([...(isForAll ? installed : []), ...labelled]).filter((crd) => crd !== own);
}
