// Which objects are data. Only `volumes: "delete"` consents to losing one.
import { distinct } from "../objects/collections";
import { isCustom } from "../objects/kinds";
import type { LiveObject, ObjectRef } from "../objects/object";
import type { World } from "../objects/world";
import { finalizerRowOf, leavesNothingOutside, isDataKind } from "./facts";
import { controllerFinalizers } from "./finalizers";
import { backingsStoredIn } from "./storage/stores";
import { isClaimOrSnapshot, isEphemeralClaim, isVolumeOrContent } from "./storage/volumes";

/** A claim or a snapshot, its volume or content, or a custom resource that is a disk, a pool, a snapshot or a backup. */
export function isData(world: World, object: LiveObject): boolean {
  if (isClaimOrSnapshot(object)) return !isEphemeralClaim(world, object);
  if (isVolumeOrContent(object)) return true;
  if (!isCustom(object)) return false;
  const isFinalizedAsData = controllerFinalizers(object).some((finalizer) =>
    finalizerDestroysData(world, object, finalizer),
  );
  return isDataKind(world, object, isFinalizedAsData) || backingsStoredIn(world, object).length > 0;
}

/** Whether an object that cannot be read may be data, going by its kind alone. */
export function mayBeData(world: World, ref: ObjectRef): boolean {
  return isClaimOrSnapshot(ref) || (isCustom(ref) && isDataKind(world, ref, isCopy(ref)));
}

/** What the catalogue says that the object's finalizers remove, in their order. */
export function standsForInCatalogue(world: World, object: LiveObject): ("database" | "backup" | "cluster")[] {
  return distinct(controllerFinalizers(object).map((one) => finalizerRowOf(world, object, one)?.standsFor));
}

/** What is lost with a custom resource. Data that is not known to be a database, a backup or a cluster is `"data"`. */
export function standsFor(world: World, object: LiveObject): "database" | "backup" | "cluster" | "data" | undefined {
  const [listed] = standsForInCatalogue(world, object);
  if (!isData(world, object)) return listed === "backup" ? undefined : listed;
  return listed ?? (COPY.test(object.kind) || STORE.test(object.kind) ? "backup" : "data");
}

const COPY = /Backup|Snapshot|RestorePoint|RecoveryPoint|(Snap|Dump)$/;
/** Such a kind says when, where or how copies are made. Before the word for a copy, most of these only say of what. */
const ABOUT_COPIES =
  /Schedule|Cron|Restore(?!Point)|(Policy|Class|Config|Setting|Plan|Selection|Location|Target|Template|Blueprint|Request)(?!.*(Backup|Snap))/;

const isCopy = ({ kind }: ObjectRef): boolean => COPY.test(kind) && !ABOUT_COPIES.test(kind);

/** Such a kind is the place that copies are written to, if its API group has copies at all. */
const STORE = /(Repo|Repository|Vault|BackupStorage|BackupStore|BackupVolume)$/;

/** Whether the finalizer may destroy backups in a store that other clusters write to as well. */
export function mayDestroyOthersBackups(world: World, object: LiveObject, finalizer: string): boolean {
  const row = finalizerRowOf(world, object, finalizer);
  if (row?.standsFor === "backup") return row.role === "outside";
  return STORE.test(object.kind) && world.kinds.some(({ group, kind }) => group === object.group && COPY.test(kind));
}

function finalizerDestroysData(world: World, object: LiveObject, finalizer: string): boolean {
  const row = finalizerRowOf(world, object, finalizer);
  if (row?.role === "data" || row?.standsFor === "backup") return true;
  if (leavesNothingOutside(world, object, finalizer)) return false;
  if (mayDestroyOthersBackups(world, object, finalizer)) return true;
  return isCopy(object) || /(delete|remove|purge)\W?(\w+\W)?(backup|snapshot)/i.test(finalizer);
}
