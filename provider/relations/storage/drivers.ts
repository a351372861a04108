import { bodyOf, isKind } from "../../objects/bodies";
import { distinct } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import type { LiveObject } from "../../objects/object";
import { perObject, perWorld, type World } from "../../objects/world";
import { backingOf, claimsOf } from "./volumes";
import { podSpecOf } from "../workloads";

/** The kinds that a CSI driver serves, users first. */
export const DRIVER_USER_KINDS: readonly string[] = [
  KIND.pod,
  KIND.claim,
  KIND.snapshot,
  KIND.attachment,
  KIND.volume,
  KIND.snapshotContent,
];

/** In-tree plugins whose every operation Kubernetes hands to a CSI driver. */
const MIGRATED = [
  { field: "awsElasticBlockStore", plugin: "aws-ebs", driver: "ebs.csi.aws.com", handle: "volumeID" },
  { field: "gcePersistentDisk", plugin: "gce-pd", driver: "pd.csi.storage.gke.io", handle: "pdName" },
  { field: "azureDisk", plugin: "azure-disk", driver: "disk.csi.azure.com", handle: "diskURI" },
  { field: "azureFile", plugin: "azure-file", driver: "file.csi.azure.com", handle: "shareName" },
  { field: "cinder", plugin: "cinder", driver: "cinder.csi.openstack.org", handle: "volumeID" },
  { field: "vsphereVolume", plugin: "vsphere-volume", driver: "csi.vsphere.vmware.com", handle: "volumePath" },
  { field: "portworxVolume", plugin: "portworx-volume", driver: "pxd.portworx.com", handle: "volumeID" },
];

function migratedSource(source: object = {}): { driver: string; handle?: string } | undefined {
  const fields = source as Record<string, Record<string, string> | undefined>;
  const migrated = MIGRATED.find(({ field }) => fields[field] !== undefined);
  return migrated && { driver: migrated.driver, handle: fields[migrated.field]?.[migrated.handle] };
}

function asDriver(provisioner: string | undefined): string | undefined {
  return MIGRATED.find(({ plugin }) => provisioner === `kubernetes.io/${plugin}`)?.driver ?? provisioner;
}

function driverOfClass(world: World, name: string | undefined): string | undefined {
  return asDriver(bodyOf(world.find(KIND.storageClass, name), KIND.storageClass).provisioner);
}

function driverOfBacking(backing: LiveObject): string | undefined {
  const { spec } = bodyOf(backing, KIND.volume);
  return (
    bodyOf(backing, KIND.snapshotContent).spec?.driver ??
    spec?.csi?.driver ??
    backing.annotations["pv.kubernetes.io/migrated-to"] ??
    migratedSource(spec)?.driver ??
    asDriver(backing.annotations["pv.kubernetes.io/provisioned-by"])
  );
}

function driverOfClaim(world: World, claim: LiveObject): string | undefined {
  const { spec } = bodyOf(claim, KIND.claim);
  // Once there is a volume, only it counts: a class may have been recreated for another driver.
  const volume = world.find(KIND.volume, spec?.volumeName) ?? backingOf(world, claim);
  if (volume !== undefined) return driverOfBacking(volume);
  const { annotations } = claim;
  const provisioner =
    annotations["pv.kubernetes.io/migrated-to"] ??
    annotations["volume.kubernetes.io/storage-provisioner"] ??
    annotations["volume.beta.kubernetes.io/storage-provisioner"];
  const className = annotations["volume.beta.kubernetes.io/storage-class"] ?? spec?.storageClassName;
  return asDriver(provisioner) ?? driverOfClass(world, className);
}

function driverOfSnapshot(world: World, snapshot: LiveObject): string | undefined {
  const { spec } = bodyOf(snapshot, KIND.snapshot);
  const content =
    backingOf(world, snapshot) ?? world.find(KIND.snapshotContent, spec?.source?.volumeSnapshotContentName);
  if (content !== undefined) return driverOfBacking(content);
  const source = world.find(KIND.claim, spec?.source?.persistentVolumeClaimName, snapshot.namespace);
  const { driver } = bodyOf(world.find(KIND.snapshotClass, spec?.volumeSnapshotClassName), KIND.snapshotClass);
  return driver ?? (source && driverOfClaim(world, source));
}

/** The CSI drivers that must run for the object to go cleanly. */
export const driversOf: (world: World, object: LiveObject) => readonly string[] = perObject((world, object) => {
  if (isKind(object, KIND.claim)) return distinct([driverOfClaim(world, object)]);
  if (isKind(object, KIND.snapshot)) return distinct([driverOfSnapshot(world, object)]);
  if (isKind(object, KIND.volume, KIND.snapshotContent)) return distinct([driverOfBacking(object)]);
  if (isKind(object, KIND.attachment)) return distinct([bodyOf(object, KIND.attachment).spec?.attacher]);
  const direct = (podSpecOf(object).volumes ?? []).map(
    (volume) =>
      volume.csi?.driver ??
      migratedSource(volume)?.driver ??
      driverOfClass(world, volume.ephemeral?.volumeClaimTemplate?.spec?.storageClassName),
  );
  return distinct([...direct, ...claimsOf(world, object).map((claim) => driverOfClaim(world, claim))]);
});

/** The cloud's name for the disk or snapshot. */
export function handleOf(backing: LiveObject | undefined): string | undefined {
  const { spec } = bodyOf(backing, KIND.volume);
  return (
    spec?.csi?.volumeHandle ??
    migratedSource(spec)?.handle ??
    bodyOf(backing, KIND.snapshotContent).status?.snapshotHandle
  );
}

export function driversOnNode(world: World, node: string | undefined): string[] {
  const { spec } = bodyOf(world.find(KIND.csiNode, node), KIND.csiNode);
  return distinct((spec?.drivers ?? []).map(({ name }) => name));
}

/** Every driver that the cluster names anywhere. */
export const knownDrivers: (world: World) => readonly string[] = perWorld((world) =>
  distinct([
    ...world.all(KIND.csiDriver).map(({ name }) => name),
    ...world.all(KIND.csiNode).flatMap(({ name }) => driversOnNode(world, name)),
    ...world.all(KIND.storageClass).map(({ name }) => driverOfClass(world, name)),
    ...world.all(KIND.volume, KIND.attachment).flatMap((object) => driversOf(world, object)),
  ])
    .filter((name) => !name.includes("/"))
    .sort(),
);

/** With no attachment to watch, nothing in the API shows when the driver has finished unstaging. */
export function needsSettling(world: World, driver: string): boolean {
  return bodyOf(world.find(KIND.csiDriver, driver), KIND.csiDriver).spec?.attachRequired === false;
}
