// Custom resources in which a storage driver keeps volumes and snapshots: its disks, pools and clusters.
import { bodyOf, isKind } from "../../objects/bodies";
import { distinct, indexBy } from "../../objects/collections";
import { isCustom, KIND, SYSTEM_NAMESPACES } from "../../objects/kinds";
import type { LiveObject } from "../../objects/object";
import { perWorld, type World } from "../../objects/world";
import { domainOf } from "../controllers/domains";
import { isDataKind } from "../facts";
import { controllerFinalizers } from "../finalizers";
import { GITOPS_KINDS } from "../gitops/gitops";
import { fitsKind, referencesOf } from "../references";
import { csiPlugins } from "./csi-plugins";
import { driversOf, handleOf } from "./drivers";
import { isProvisioned } from "./volumes";

/** The volumes and snapshot contents whose data is in this custom resource. */
export function backingsStoredIn(world: World, object: LiveObject): readonly LiveObject[] {
  return distinct([
    ...backingsByHandle(world, object),
    ...volumesShownBy(world, object),
    ...volumesPlacedIn(world, object),
  ]);
}

/** Those that the object itself stands for. An earlier part of a handle may only say where a backup was taken from. */
export function backingsNamedAfter(world: World, object: LiveObject): LiveObject[] {
  return backingsByHandle(world, object).filter((backing) =>
    [partsOfHandle(backing).at(-1), backing.name].some((name) => name === object.name || name === object.uid),
  );
}

/** Whether the object's API group and the volume's driver share a domain, as `example.io` and `csi.example.io` do. */
export function isOfDriversProject(world: World, object: LiveObject, volume: LiveObject): boolean {
  return driversOf(world, volume).some((driver) => domainOf(driver) === domainOf(object.group));
}

function mayBeStore(object: LiveObject): boolean {
  return isCustom(object) && !isKind(object, KIND.snapshot, KIND.snapshotContent, ...GITOPS_KINDS);
}

/** A handle is a name or a UID, or several of them joined, as in `pool/disk` or `disk@snapshot`. */
const partsOfHandle = (backing: LiveObject): string[] => handleOf(backing)?.split(/[/#@:|]/) ?? [];
const backingsByPart = perWorld((world) => indexBy(world.all(KIND.volume, KIND.snapshotContent), partsOfHandle));

function backingsByHandle(world: World, object: LiveObject): LiveObject[] {
  if (!mayBeStore(object)) return [];
  const isFinalized = controllerFinalizers(object).length > 0;
  const byName = (backingsByPart(world).get(object.name) ?? []).filter((backing) => {
    if (isOfDriversProject(world, object, backing)) return true;
    // A provisioner generates its handles. A person may call one "media", like the application's other objects.
    return (isProvisioned(backing) || isFinalized) && partsOfHandle(backing).at(-1) === object.name;
  });
  // A driver is asked for a disk under the volume's generated name, and may keep that whatever handle it returns.
  const namesake = distinct([world.find(KIND.volume, object.name)]).filter(
    (volume) => isFinalized && isProvisioned(volume) && isOfDriversProject(world, object, volume),
  );
  return distinct([...byName, ...(backingsByPart(world).get(object.uid) ?? []), ...namesake]);
}

/** Attachments, mounts and restores name a volume too, so the kind must say that it is a disk or a part of one. */
const DISK_KIND = /(Volume|Disk|Replica|Share|File[sS]ystem)$/;
/** A copy names the volume that it was made from, and does not hold that volume's data. */
const ORIGIN = /backup|snap|clone|(?<!re)source|parent|origin/i;
const volumesById = perWorld((world) =>
  indexBy(world.all(KIND.volume), (volume) =>
    distinct([handleOf(volume), isProvisioned(volume) ? volume.name : undefined]),
  ),
);

/** A disk's object may have a name of its own, and show the volume's handle or generated name in a field or a label. */
function volumesShownBy(world: World, object: LiveObject): LiveObject[] {
  if (!mayBeStore(object) || !DISK_KIND.test(object.kind) || controllerFinalizers(object).length === 0) return [];
  const fields = [...referencesOf(object), ...referencesOf(object, "status")].map(({ field, name }) => [field, name]);
  return [...fields, ...Object.entries(object.labels), ...Object.entries(object.annotations)].flatMap(
    ([key = "", value = ""]) => (ORIGIN.test(`${object.kind} ${key}`) ? [] : (volumesById(world).get(value) ?? [])),
  );
}

/** The volume's attributes, and the parameters of the class that it was made from. */
function volumeParametersOf(world: World, volume: LiveObject): [string, string][] {
  const { csi, storageClassName } = bodyOf(volume, KIND.volume).spec ?? {};
  const storageClass = world.find(KIND.storageClass, storageClassName);
  const parameters = storageClass && bodyOf(storageClass, KIND.storageClass).parameters;
  // The provisioner may add the names of the claim and the volume, which say nothing of where the data is.
  return Object.entries({ ...parameters, ...csi?.volumeAttributes }).filter(
    ([key]) => !key.startsWith("csi.storage.k8s.io/pv"),
  );
}

const volumesBySetting = perWorld((world) =>
  indexBy(world.all(KIND.volume), (volume) => volumeParametersOf(world, volume).map(([, value]) => value)),
);

/** The volumes that name the object as their pool or their cluster, in a setting such as `pool` or `clusterID`. */
export function volumesPlacedIn(world: World, object: LiveObject): LiveObject[] {
  if (!mayBeStore(object)) return [];
  const { namespace, name } = object;
  const isKnownStore = isDataKind(world, object);
  const fits = (key: string): boolean => fitsKind({ field: key.replace(/(ID|Id)$/, ""), name }, object);
  // Some operators let the spec give a pool another name, and identify a cluster by its namespace.
  const ownName = (object.body as { spec?: { name?: unknown } } | undefined)?.spec?.name;
  const names = [name, ...(isKnownStore && typeof ownName === "string" ? [ownName] : [])];
  const isNamedBy = ([key, value]: [string, string]): boolean =>
    names.includes(value) ? isKnownStore || fits(key) : isKnownStore && value === namespace && fits(key);
  // Many projects have a kind of pool or cluster, so the object must also belong with the volume's driver.
  const belongsWith = (volume: LiveObject): boolean => {
    const drivers = driversOf(world, volume);
    if (isOfDriversProject(world, object, volume)) return true;
    if (isKnownStore && volumeParametersOf(world, volume).some(([, value]) => value === namespace)) return true;
    return (
      !SYSTEM_NAMESPACES.includes(namespace ?? "") &&
      csiPlugins(world).some(
        ({ workload, driver = "" }) => workload.namespace === namespace && drivers.includes(driver),
      )
    );
  };
  const keys = distinct([...names, isKnownStore ? namespace : undefined]);
  return distinct(keys.flatMap((key) => volumesBySetting(world).get(key) ?? [])).filter(
    (volume) => volumeParametersOf(world, volume).some(isNamedBy) && belongsWith(volume),
  );
}
