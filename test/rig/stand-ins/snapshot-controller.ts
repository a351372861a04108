import type { KubeObject } from "../api";
import { manifest } from "../manifests/basics";
import { SNAPSHOT_API } from "../manifests/storage";
import { holds, isTerminating, setFinalizer } from "./controller";
import type { World } from "./world";

const SNAPSHOT_FINALIZER = "snapshot.storage.kubernetes.io/volumesnapshot-bound-protection";
const SOURCE_FINALIZER = "snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection";
export const BEING_DELETED = "snapshot.storage.kubernetes.io/volumesnapshot-being-deleted";
export const CONTENT_FINALIZER = "snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection";

/** Binds one driver's snapshots to contents. This is the cluster's own add-on, so it needs no pod; the driver does the rest. */
export function reconcileSnapshots(world: World, driver: string): void {
  const { mirror } = world;
  const api = world.api.as({ fieldManager: "snapshot-controller" });
  for (const snapshot of mirror.list(SNAPSHOT_API, "VolumeSnapshot")) {
    const { name, namespace, uid } = snapshot.metadata;
    const contentName = `snapcontent-${uid}`;
    const content = mirror.get(SNAPSHOT_API, "VolumeSnapshotContent", contentName);
    const { volumeSnapshotClassName } = snapshot.spec;
    const snapshotClass = mirror.get(SNAPSHOT_API, "VolumeSnapshotClass", volumeSnapshotClassName);
    const owner = content?.spec.driver ?? snapshotClass?.driver;

    if (isTerminating(snapshot)) {
      if (!holds(snapshot, SNAPSHOT_FINALIZER) || (owner ?? driver) !== driver) continue;
      if (content && isBeingRestored(world, snapshot)) continue;
      if (holds(snapshot, SOURCE_FINALIZER)) {
        world.work(uid, () => setFinalizer(api, snapshot, SOURCE_FINALIZER, false));
      } else if (content?.spec.deletionPolicy !== "Delete") {
        world.work(uid, () => setFinalizer(api, snapshot, SNAPSHOT_FINALIZER, false));
      } else if (!isTerminating(content) || !content.metadata.annotations?.[BEING_DELETED]) {
        world.work(uid, async () => {
          await api.patch(content, { metadata: { annotations: { [BEING_DELETED]: "yes" } } });
          await api.delete(content);
        });
      }
    } else if (owner === driver && !content) {
      const spec = {
        driver,
        deletionPolicy: snapshotClass!.deletionPolicy,
        volumeSnapshotClassName,
        volumeSnapshotRef: { apiVersion: SNAPSHOT_API, kind: snapshot.kind, name, namespace, uid },
      };
      world.work(uid, async () => {
        const { resourceVersion, finalizers: others = [] } = snapshot.metadata;
        const finalizers = [...new Set([...others, SOURCE_FINALIZER, SNAPSHOT_FINALIZER])];
        await api.patch(snapshot, { metadata: { resourceVersion, finalizers } });
        await api.create(manifest(SNAPSHOT_API, "VolumeSnapshotContent", { name: contentName }, { spec }));
      });
    } else if (owner === driver && content?.status?.readyToUse && !snapshot.status?.readyToUse) {
      const status = { readyToUse: true, boundVolumeSnapshotContentName: contentName };
      world.work(uid, () => api.patch(snapshot, { status }, "status"));
    }
  }
}

/** A Pending claim that names the snapshot as its source keeps the snapshot from being deleted. */
function isBeingRestored(world: World, { kind, metadata: { name, namespace } }: KubeObject): boolean {
  return world.mirror
    .list("v1", "PersistentVolumeClaim")
    .filter(({ metadata, status }) => metadata.namespace === namespace && status.phase === "Pending")
    .some(({ spec }) => spec.dataSource?.kind === kind && spec.dataSource.name === name);
}
