import { setTimeout as sleep } from "node:timers/promises";
import type { Json, KubeObject } from "../api";
import { csiDriverInstall, csiDriverNames, type CsiDriverInstallOptions } from "../manifests/csi-driver-install";
import type { EntryKind } from "../stand-ins/ledger";
import { NodePlugin, type NodePluginOptions } from "../stand-ins/node-plugin";
import { Supervisor, type CommandLine, type Host, type Request } from "./supervisor";

export interface RealCsiDriverOptions extends CsiDriverInstallOptions, NodePluginOptions {
  deleteMs?: number;
  detachMs?: number;
}

/** The real provisioner, attacher and snapshotter, in front of a storage system that is only the ledger. */
export class RealCsiDriver extends Supervisor {
  readonly manifests: KubeObject[];
  readonly storageClass = csiDriverNames(this.name).className;
  readonly snapshotClass = this.storageClass;
  private readonly nodePlugin: NodePlugin;

  constructor(
    host: Host,
    readonly options: RealCsiDriverOptions,
  ) {
    super(host, options.name, { name: csiDriverNames(options.name).controller });
    this.manifests = csiDriverInstall(options);
    this.nodePlugin = new NodePlugin(host.world, options);
  }

  override running(): boolean {
    return super.running() && this.nodePlugin.running();
  }

  /** `csi-plugin` turns each CSI call into a request whose path is the name of the call. */
  override async answer({ url, body }: Request): Promise<Json> {
    const { attachRequired = true, snapshots, deleteMs = 0, detachMs = 0 } = this.options;
    switch (url.pathname.slice(1)) {
      case "Probe":
        return { ready: true };
      case "GetPluginInfo":
        return { name: this.name, vendorVersion: "1.0" };
      case "GetPluginCapabilities":
        return { capabilities: [{ service: { type: "CONTROLLER_SERVICE" } }] };
      case "ControllerGetCapabilities": {
        const types = [
          "CREATE_DELETE_VOLUME",
          attachRequired && "PUBLISH_UNPUBLISH_VOLUME",
          snapshots && "CREATE_DELETE_SNAPSHOT",
        ];
        return { capabilities: types.filter(Boolean).map((type) => ({ rpc: { type } })) };
      }
      case "CreateVolume": {
        const volumeId = this.add("disk", `vol-${body.name.slice(-12)}`);
        const capacityBytes = body.capacityRange.requiredBytes;
        return { volume: { volumeId, capacityBytes, contentSource: body.volumeContentSource } };
      }
      case "DeleteVolume":
        return this.remove("disk", body.volumeId, deleteMs);
      case "ControllerPublishVolume":
        this.add("attachment", `${body.volumeId} on ${body.nodeId}`);
        return {};
      case "ControllerUnpublishVolume":
        return this.remove("attachment", `${body.volumeId} on ${body.nodeId}`, detachMs);
      case "CreateSnapshot": {
        const snapshotId = this.add("snapshot", `snap-${body.name.slice(-12)}`);
        const { sourceVolumeId, parameters } = body;
        const readyToUse = !parameters?.neverReady; // a parameter of the VolumeSnapshotClass
        return { snapshot: { snapshotId, sourceVolumeId, creationTime: new Date(), readyToUse } };
      }
      case "DeleteSnapshot":
        return this.remove("snapshot", body.snapshotId, deleteMs);
      default:
        return undefined;
    }
  }

  protected commands(kubeconfigPath: string): CommandLine[] {
    const { attachRequired = true, snapshots } = this.options;
    const socket = this.host.sandbox.path("csi.sock");
    const sidecars = ["csi-provisioner", attachRequired && "csi-attacher", snapshots && "csi-snapshotter"];
    const flags = [`--csi-address=${socket}`, `--kubeconfig=${kubeconfigPath}`];
    return [
      ["csi-plugin", socket, this.host.url],
      ...sidecars.flatMap((sidecar): CommandLine[] => (sidecar ? [[sidecar, ...flags]] : [])),
    ];
  }

  private add(kind: EntryKind, id: string): string {
    this.world.ledger.add({ kind, owner: this.name, id, about: id });
    return id;
  }

  /** The call is lost if the driver stops before it ends. */
  private async remove(kind: EntryKind, id: string, ms: number): Promise<Json> {
    await sleep(ms, undefined, { ref: false });
    if (!super.running()) throw new Error("The driver has stopped.");
    this.world.ledger.remove({ kind, owner: this.name, id });
    return {};
  }
}
