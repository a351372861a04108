// What becomes of a disk or a snapshot once its claim or VolumeSnapshot is deleted.
import { bodyOf, isKind } from "../../objects/bodies";
import { KIND } from "../../objects/kinds";
import { isTerminating, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { csiPlugins, possiblePlugins, runsSidecar } from "./csi-plugins";
import { isDynamic, hasDeletePolicy, isReleased, isVolumeOrContent } from "./volumes";

/** Each of these keeps a deleted volume in the API until its disk is gone. */
const RECLAIM_FINALIZERS = ["external-provisioner.volume.kubernetes.io/finalizer", "kubernetes.io/pv-controller"];

/** Kubernetes and the CSI driver remove these by themselves, once the claim or the pod is gone. */
export function isReclaimedKind(object: LiveObject): boolean {
  return isVolumeOrContent(object) || isKind(object, KIND.attachment);
}

const hasReclaimFinalizer = ({ finalizers }: LiveObject): boolean =>
  finalizers.some((finalizer) => RECLAIM_FINALIZERS.includes(finalizer));

/** Whether its storage is deleted after its claim. A CSI provisioner does that for a volume made by hand too. */
export function isDestroyedWithClaim(world: World, backing: LiveObject): boolean {
  if (isDynamic(backing)) return true;
  const driver = bodyOf(backing, KIND.volume).spec?.csi?.driver ?? backing.annotations["pv.kubernetes.io/migrated-to"];
  if (driver === undefined || !hasDeletePolicy(backing)) return false;
  return hasReclaimFinalizer(backing) || !runsWithoutProvisioner(world, driver);
}

/** A driver that is not visible at all may run its provisioner outside the cluster. */
function runsWithoutProvisioner(world: World, driver: string): boolean {
  const isClassed = world.all(KIND.storageClass).some((one) => bodyOf(one, KIND.storageClass).provisioner === driver);
  if (isClassed || !csiPlugins(world).some((plugin) => plugin.driver === driver)) return false;
  return !possiblePlugins(world, driver).some(({ workload }) => runsSidecar(workload, "provisioner"));
}

/** A provisioner ignores a volume that was deleted before its claim, unless its own finalizer is on it. */
export function leaksItsDisk(world: World, volume: LiveObject): boolean {
  if (!isKind(volume, KIND.volume) || !isTerminating(volume) || hasReclaimFinalizer(volume)) return false;
  return isDestroyedWithClaim(world, volume) && !isReleased(world, volume);
}

/** The snapshot controller never deletes a content whose VolumeSnapshot has gone, whatever its deletion policy. */
export function isOrphanedContent(world: World, backing: LiveObject): boolean {
  const isLive = isKind(backing, KIND.snapshotContent) && !isTerminating(backing);
  return isLive && hasDeletePolicy(backing) && isReleased(world, backing);
}

/** The snapshot controller puts this on a content while it deletes the snapshot. */
export const BEING_DELETED = "snapshot.storage.kubernetes.io/volumesnapshot-being-deleted";

/** Whether the driver would ignore the content's deletion, because nobody is left to annotate it. */
export function lacksDeletionMark(world: World, backing: LiveObject): boolean {
  return isKind(backing, KIND.snapshotContent) && isReleased(world, backing) && !(BEING_DELETED in backing.annotations);
}
