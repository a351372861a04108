import { tolerate, type Api, type KubeObject } from "../api";
import { manifest } from "../manifests/basics";
import { csiDriverInstall, csiDriverNames, type CsiDriverInstallOptions } from "../manifests/csi-driver-install";
import { SNAPSHOT_API } from "../manifests/storage";
import { Controller, describe, holds, isTerminating, setFinalizer, type Workload } from "./controller";
import { NodePlugin, type NodePluginOptions } from "./node-plugin";
import { BEING_DELETED, CONTENT_FINALIZER, reconcileSnapshots } from "./snapshot-controller";
import type { World } from "./world";

export interface CsiDriverOptions extends CsiDriverInstallOptions, NodePluginOptions {
  /** The disk exists from the start of this time, and its PersistentVolume only at the end. */
  provisionMs?: number;
  /** What a cloud puts before a disk's name to make its id. */
  handlePrefix?: string;
  deleteMs?: number;
  detachMs?: number;
  /** Fails every detach with this message. */
  detachError?: string;
  /** Ties the controller plugin to a workload of another install. */
  workload?: Workload;
}

export const IN_TREE = { plugin: "kubernetes.io/aws-ebs", driver: "ebs.csi.aws.com" };
const PROVISIONER_FINALIZER = "external-provisioner.volume.kubernetes.io/finalizer";

/** The driver and handle behind a PV, a migrated in-tree one included. */
export function diskOf({ spec }: KubeObject): { driver: string; handle: string } | undefined {
  if (spec.csi) return { driver: spec.csi.driver, handle: spec.csi.volumeHandle };
  if (!spec.awsElasticBlockStore) return undefined;
  return { driver: IN_TREE.driver, handle: spec.awsElasticBlockStore.volumeID.split("/").at(-1) };
}

/**
 * The controller plugin with its sidecars. The node plugin's work is in `NodeVolumes`. Like the real provisioner, it
 * deletes static volumes too, and backs off from one that is still attached. Its snapshots are ready at once, so they
 * never hold their source claim.
 */
export class CsiDriver extends Controller {
  readonly manifests: KubeObject[];
  readonly storageClass = csiDriverNames(this.name).className;
  readonly snapshotClass = this.storageClass;
  readonly nodeWorkload: Workload;
  private readonly nodePlugin: NodePlugin;
  private readonly attacherFinalizer = `external-attacher/${this.name.replaceAll(".", "-")}`;
  /** PVs to be, by name. Like the real provisioner, it finishes one even if its claim has gone meanwhile. */
  private readonly provisioning = new Map<string, KubeObject>();
  private readonly provisioned = new Set<string>();
  /** The wait before the next attempt to delete each volume, after one that failed. */
  private readonly backOffMs = new Map<string, number>();

  constructor(
    world: World,
    readonly options: CsiDriverOptions,
  ) {
    super(world, options.name, options.workload ?? { name: csiDriverNames(options.name).controller }, options.hosted);
    this.nodePlugin = new NodePlugin(world, options);
    this.nodeWorkload = this.nodePlugin.workload;
    this.manifests = csiDriverInstall(options);
    world.add(() => reconcileSnapshots(world, this.name));
  }

  nodePods(): KubeObject[] {
    return this.nodePlugin.pods();
  }

  override running(): boolean {
    return super.running() && this.nodePlugin.running();
  }

  protected override lostMemory(): void {
    this.provisioning.clear();
    this.backOffMs.clear();
  }

  protected reconcile(api: Api): void {
    const { mirror } = this.world;
    const attachments = mirror
      .list("storage.k8s.io/v1", "VolumeAttachment")
      .filter(({ spec }) => spec.attacher === this.name);
    const attached = new Map(attachments.map(({ spec }) => [spec.source.persistentVolumeName, spec.nodeName]));
    for (const claim of mirror.list("v1", "PersistentVolumeClaim")) this.startProvisioning(api, claim);
    for (const volume of this.provisioning.values()) this.finishProvisioning(api, volume);
    for (const attachment of attachments) this.reconcileAttachment(api, attachment);
    for (const volume of mirror.list("v1", "PersistentVolume")) {
      if (diskOf(volume)?.driver === this.name) this.reclaim(api, volume, attached.get(volume.metadata.name));
    }
    for (const content of mirror.list(SNAPSHOT_API, "VolumeSnapshotContent")) {
      if (content.spec.driver !== this.name) continue;
      // The real snapshotter leaves a deleted content alone until it has been told that the snapshot is going.
      if (isTerminating(content) && !content.metadata.annotations?.[BEING_DELETED]) continue;
      const status = { readyToUse: true, snapshotHandle: `snap-${content.metadata.uid.slice(0, 8)}` };
      this.serve(api, content, {
        finalizer: CONTENT_FINALIZER,
        entry: "snapshot",
        status,
        finalizeMs: this.options.deleteMs,
      });
    }
  }

  private startProvisioning(api: Api, claim: KubeObject): void {
    const { name, namespace, uid, annotations } = claim.metadata;
    const volumeName = `pvc-${uid}`;
    if (annotations?.["volume.kubernetes.io/storage-provisioner"] !== this.name || claim.spec.volumeName) return;
    if (isTerminating(claim) || this.provisioning.has(volumeName) || this.provisioned.has(volumeName)) return;
    const storageClass = this.world.mirror.get("storage.k8s.io/v1", "StorageClass", claim.spec.storageClassName);
    if (!storageClass) return;

    const handle = `${this.options.handlePrefix ?? ""}vol-${uid.replaceAll("-", "").slice(0, 12)}`;
    const migrated = storageClass.provisioner === IN_TREE.plugin;
    const metadata = {
      name: volumeName,
      finalizers: storageClass.reclaimPolicy === "Delete" ? [PROVISIONER_FINALIZER] : undefined,
      annotations: {
        "pv.kubernetes.io/provisioned-by": storageClass.provisioner,
        ...(migrated && { "pv.kubernetes.io/migrated-to": this.name }),
      },
    };
    const spec = {
      ...(migrated
        ? { awsElasticBlockStore: { volumeID: handle } }
        : { csi: { driver: this.name, volumeHandle: handle } }),
      accessModes: claim.spec.accessModes,
      volumeMode: claim.spec.volumeMode,
      capacity: claim.spec.resources.requests,
      storageClassName: claim.spec.storageClassName,
      persistentVolumeReclaimPolicy: storageClass.reclaimPolicy,
      claimRef: { apiVersion: "v1", kind: claim.kind, name, namespace, uid },
    };
    this.world.work(volumeName, async () => {
      if (!(await api.exists(claim))) return;
      this.world.ledger.add({ kind: "disk", owner: this.name, id: handle, about: `${handle} for ${describe(claim)}` });
      this.provisioning.set(volumeName, manifest("v1", "PersistentVolume", metadata, { spec }));
    });
  }

  private finishProvisioning(api: Api, volume: KubeObject): void {
    const { name } = volume.metadata;
    if (!this.world.elapsed(`provision ${name}`, this.options.provisionMs ?? 0)) return;
    this.world.work(name, async () => {
      await api.create(volume).catch(tolerate(409));
      this.provisioned.add(name);
      this.provisioning.delete(name);
    });
  }

  private reconcileAttachment(api: Api, attachment: KubeObject): void {
    const { mirror, ledger } = this.world;
    const { nodeName, source } = attachment.spec;
    const volume = mirror.get("v1", "PersistentVolume", source.persistentVolumeName);
    const key = attachment.metadata.name;
    const entry = { kind: "attachment", owner: this.name, id: key } as const;
    const { detachError, detachMs = 0 } = this.options;

    if (!isTerminating(attachment)) {
      if (attachment.status?.attached || !volume) return;
      this.world.work(key, async () => {
        await setFinalizer(api, volume, this.attacherFinalizer, true);
        await setFinalizer(api, attachment, this.attacherFinalizer, true);
        ledger.add({ ...entry, about: `${diskOf(volume)?.handle} on ${nodeName}` });
        await api.patch(attachment, { status: { attached: true } }, "status");
      });
    } else if (detachError) {
      if (attachment.status?.detachError?.message === detachError) return;
      const status = { detachError: { message: detachError, time: new Date().toISOString() } };
      this.world.work(key, () => api.patch(attachment, { status }, "status"));
    } else if (holds(attachment, this.attacherFinalizer) && this.world.elapsed(`detach ${key}`, detachMs)) {
      this.world.work(key, async () => {
        if (!(await api.exists(attachment))) return;
        ledger.remove(entry);
        await setFinalizer(api, attachment, this.attacherFinalizer, false);
      });
    }
  }

  /** Like the real provisioner since 3.5, it treats a volume that was made by hand as one of its own. */
  private reclaim(api: Api, volume: KubeObject, attachedTo: string | undefined): void {
    const { name } = volume.metadata;
    const deletable = volume.spec.persistentVolumeReclaimPolicy === "Delete";
    const finalized = holds(volume, PROVISIONER_FINALIZER);
    const phase = volume.status?.phase;
    if (deletable && phase === "Released" && (!isTerminating(volume) || finalized)) {
      this.deleteVolume(api, volume, attachedTo);
    } else if (deletable ? !finalized && phase === "Bound" && !isTerminating(volume) : finalized) {
      this.world.work(name, () => setFinalizer(api, volume, PROVISIONER_FINALIZER, deletable));
    } else if (isTerminating(volume) && !attachedTo && holds(volume, this.attacherFinalizer)) {
      this.world.work(name, () => setFinalizer(api, volume, this.attacherFinalizer, false));
    }
  }

  /** The real provisioner does not wait for a detach. It fails, and waits twice as long before each new attempt. */
  private deleteVolume(api: Api, volume: KubeObject, attachedTo: string | undefined): void {
    const { world } = this;
    const { apiVersion, kind, metadata } = volume;
    const { name, uid } = metadata;
    const backOffMs = this.backOffMs.get(name) ?? 0;
    if (!world.elapsed(`retry ${name} ${backOffMs}`, backOffMs)) return;
    if (attachedTo) {
      this.backOffMs.set(name, backOffMs * 2 || 1000);
      const message = `persistentvolume ${name} is still attached to node ${attachedTo}`;
      const involvedObject = { apiVersion, kind, name, uid };
      const event = {
        involvedObject,
        type: "Warning",
        reason: "VolumeFailedDelete",
        message,
        lastTimestamp: new Date(),
      };
      world.work(name, () => api.create(manifest("v1", "Event", { name: `${name}.${Date.now()}` }, event)));
    } else if (world.elapsed(`delete ${name}`, this.options.deleteMs ?? 0)) {
      world.work(name, async () => {
        const live = await api.get(volume);
        if (!live) return;
        world.ledger.remove({ kind: "disk", owner: this.name, id: diskOf(volume)!.handle });
        if (isTerminating(live)) await setFinalizer(api, live, PROVISIONER_FINALIZER, false);
        else await api.delete(live);
      });
    }
  }
}
