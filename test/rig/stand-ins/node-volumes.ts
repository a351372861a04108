import type { Json, KubeObject } from "../api";
import { describe } from "./controller";
import { diskOf } from "./csi-driver";
import type { Entry } from "./ledger";
import type { World } from "./world";

/** A CSI volume that this node has taken up. */
type Volume = { driver: string; handle: string; attachable: boolean; staged: Entry; mounts: Map<string, Entry> };

/** The kubelet's volume manager, together with the node plugins that it calls. */
export class NodeVolumes {
  private readonly volumes = new Map<string, Volume>();

  constructor(
    private readonly world: World,
    private readonly node: string,
  ) {}

  /** Mounts what it can, and says whether the pod has all its volumes. */
  mount(pod: KubeObject): boolean {
    return (pod.spec.volumes ?? []).map((volume: Json) => this.mountOne(pod, volume)).every(Boolean);
  }

  hasMounts(pod: KubeObject): boolean {
    return [...this.volumes.values()].some(({ mounts }) => mounts.has(pod.metadata.uid));
  }

  /** Unmounts for every pod but these, then unstages. Neither advances while the driver has no pod on this node. */
  release(podsInUse: Set<string>): void {
    const { world } = this;
    for (const [key, volume] of this.volumes) {
      const unwanted = [...volume.mounts].filter(([uid]) => !podsInUse.has(uid));
      if (volume.mounts.size > 0 && unwanted.length === 0) continue;
      const driver = world.drivers.get(volume.driver)!;
      if (!driver.servesNode(this.node)) continue;
      const { unmountMs = 100, unstageMs = 500 } = driver.options;
      for (const [uid, mount] of unwanted) {
        if (!world.elapsed(`unmount ${mount.id}`, unmountMs)) continue;
        world.ledger.remove(mount);
        volume.mounts.delete(uid);
      }
      if (volume.mounts.size > 0) continue;
      if (world.ledger.has(volume.staged) && !world.elapsed(`unstage ${volume.staged.id}`, unstageMs)) continue;
      world.ledger.remove(volume.staged);
      this.volumes.delete(key);
    }
  }

  /** For `Node.status.volumesInUse`, which holds back the detach. */
  inUse(): string[] {
    const attachable = [...this.volumes.values()].filter(({ attachable }) => attachable);
    return attachable.map(({ driver, handle }) => `kubernetes.io/csi/${driver}^${handle}`).sort();
  }

  private mountOne(pod: KubeObject, volume: Json): boolean {
    const { mirror } = this.world;
    const { name, namespace, uid } = pod.metadata;
    if (volume.csi) return this.publish(pod, volume.csi.driver, `inline-${uid.slice(0, 8)}-${volume.name}`);

    const claimName = volume.ephemeral ? `${name}-${volume.name}` : volume.persistentVolumeClaim?.claimName;
    if (!claimName) return true;
    const claim = mirror.get("v1", "PersistentVolumeClaim", claimName, namespace);
    const persistent = claim && mirror.get("v1", "PersistentVolume", claim.spec.volumeName);
    if (!persistent) return false;
    const disk = diskOf(persistent);
    return !disk || this.publish(pod, disk.driver, disk.handle, persistent);
  }

  private publish(pod: KubeObject, name: string, handle: string, persistent?: KubeObject): boolean {
    const { mirror, ledger, drivers } = this.world;
    const driver = drivers.get(name);
    if (!driver?.servesNode(this.node)) return false;
    const attachable =
      Boolean(persistent) && mirror.get("storage.k8s.io/v1", "CSIDriver", name)?.spec.attachRequired !== false;
    if (attachable && !this.isAttached(persistent!)) return false;

    const id = `${handle} on ${this.node}`;
    const staged: Entry = { kind: "staged", owner: name, id, about: id };
    const volume = this.volumes.get(`${name} ${handle}`) ?? {
      driver: name,
      handle,
      attachable,
      staged,
      mounts: new Map(),
    };
    this.volumes.set(`${name} ${handle}`, volume);
    if (persistent && driver.options.stages !== false) ledger.add(staged);
    const { uid } = pod.metadata;
    const mount: Entry = { kind: "mount", owner: name, id: `${handle} ${uid}`, about: `${handle} in ${describe(pod)}` };
    volume.mounts.set(uid, mount);
    ledger.add(mount);
    return true;
  }

  private isAttached(volume: KubeObject): boolean {
    return this.world.mirror
      .list("storage.k8s.io/v1", "VolumeAttachment")
      .some(
        ({ metadata, spec, status }) =>
          spec.nodeName === this.node &&
          spec.source.persistentVolumeName === volume.metadata.name &&
          status?.attached &&
          !metadata.deletionTimestamp,
      );
  }
}
