import { ref, type Api, type Json, type KubeObject } from "../api";
import { manifest } from "../manifests/basics";
import { BEHAVIOUR, DEDICATED, STOP_MS } from "../manifests/workloads";
import { belongsTo, isTerminating } from "./controller";
import { IN_TREE } from "./csi-driver";
import { NodeVolumes } from "./node-volumes";
import { podStatus, stateOf, type PodState } from "./pod-status";
import type { World } from "./world";

/** Long enough that a driver deleted together with its users is gone before their unmount, as on a real node. */
const DEFAULT_STOP_MS = 400;

/** What a kubelet learns from the cloud's machine that it runs on. */
export interface Machine {
  id: string;
  providerID: string;
  labels: Record<string, string>;
  taints: Json[];
  /** The label of the zone in which its CSI driver can attach disks. */
  topologyKey: string;
  /** Gives a new pod an address. Nothing dials it. */
  podAddress(): string;
}

/** A kubelet with no containers. */
export class Node {
  readonly object: KubeObject;
  private readonly api: Api;
  private readonly volumes: NodeVolumes;
  private readonly registeredDrivers = new Set<string>();
  private heartbeatAt = Date.now();

  constructor(
    private readonly world: World,
    readonly name: string,
    private readonly machine?: Machine,
  ) {
    this.object = ref("v1", "Node", name);
    this.api = world.api.as({ fieldManager: "kubelet" });
    this.volumes = new NodeVolumes(world, name);
  }

  async register({ dedicated }: { dedicated: boolean }): Promise<this> {
    const { api, name, machine } = this;
    const labels = { "kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64" };
    const annotations = { "volumes.kubernetes.io/controller-managed-attach-detach": "true" };
    const capacity = { cpu: "1000", memory: "4Ti", "ephemeral-storage": "4Ti", pods: "5000" };
    const status = { capacity, allocatable: capacity, conditions: [readyCondition(true)] };
    const spec = { providerID: machine?.providerID, taints: machine?.taints };
    const metadata = { name, labels: { ...labels, ...machine?.labels }, annotations };
    const node = await api.create(manifest("v1", "Node", metadata, { spec, status }));
    // This also drops the not-ready taint, which the controller manager would take seconds to do.
    // On a machine it stays, as the cloud's controllers are already editing the taints.
    const taints = dedicated ? [{ key: DEDICATED, value: name, effect: "NoSchedule" }] : [];
    if (!machine) await api.patch(node, { spec: { taints } });
    const csiNode = {
      name,
      annotations: { "storage.alpha.kubernetes.io/migrated-plugins": IN_TREE.plugin },
      ownerReferences: [{ apiVersion: "v1", kind: "Node", name, uid: node.metadata.uid }],
    };
    await api.create(manifest("storage.k8s.io/v1", "CSINode", csiNode, { spec: { drivers: [] } }));
    this.world.add(() => this.reconcile());
    return this;
  }

  /** Stops for good, and shows at once what the control plane would conclude after a minute. */
  async kill(): Promise<void> {
    this.world.deadNodes.add(this.name);
    await this.reportReady(false);
  }

  async revive(): Promise<void> {
    await this.reportReady(true);
    this.world.deadNodes.delete(this.name);
  }

  private reportReady(ready: boolean): Promise<unknown> {
    this.heartbeatAt = Date.now();
    return this.api.patch(this.object, { status: { conditions: [readyCondition(ready)] } }, "status");
  }

  private reconcile(): void {
    const { world, name } = this;
    const node = world.mirror.find(this.object);
    if (!node || world.deadNodes.has(name)) return;
    const pods = world.mirror.list("v1", "Pod").filter((pod) => pod.spec.nodeName === name);
    this.volumes.release(new Set(pods.filter((pod) => stateOf(pod) !== "finished").map((pod) => pod.metadata.uid)));
    for (const pod of pods) world.look(() => this.reconcilePod(pod));
    this.reconcileDrivers();

    const volumesInUse = this.volumes.inUse();
    if (String(volumesInUse) !== String(node.status.volumesInUse ?? [])) {
      world.work(`volumes of ${name}`, () => this.api.patch(node, { status: { volumesInUse } }, "status"));
    }
    if (Date.now() - this.heartbeatAt > 120_000) world.work(`heartbeat of ${name}`, () => this.reportReady(true));
  }

  private reconcilePod(pod: KubeObject): void {
    const { uid, annotations, deletionGracePeriodSeconds } = pod.metadata;
    const state = stateOf(pod);
    if (state === "finished") {
      if (deletionGracePeriodSeconds > 0 && !this.volumes.hasMounts(pod)) {
        this.world.work(uid, () => this.api.delete(pod, { gracePeriodSeconds: 0, preconditions: { uid } }));
      }
    } else if (isTerminating(pod)) {
      const stopMs = Math.min(Number(annotations?.[STOP_MS] ?? DEFAULT_STOP_MS), deletionGracePeriodSeconds * 1000);
      if (this.world.elapsed(`stop ${uid}`, stopMs)) this.report(pod, "finished");
    } else if (state || this.volumes.mount(pod)) {
      const wanted = this.wantedState(pod);
      // A kubelet also restores the readiness that the control plane took away while the node was dead.
      const unready = pod.status.conditions?.some(({ type, status }: Json) => type === "Ready" && status !== "True");
      if (wanted !== state || (wanted === "running" && unready)) this.report(pod, wanted);
    }
  }

  private wantedState(pod: KubeObject): PodState {
    const scripted = this.world.containers.map((behaviourOf) => behaviourOf(pod)).find(Boolean);
    const behaviour = scripted ?? pod.metadata.annotations?.[BEHAVIOUR];
    if (behaviour === "complete") return "finished";
    if (behaviour === "fail" || behaviour === "missing-secret") return behaviour;
    const crashing = behaviour === "crash-loop" || this.world.crashing.some((workload) => belongsTo(pod, workload));
    return crashing ? "crash-loop" : "running";
  }

  private report(pod: KubeObject, state: PodState): void {
    const { uid, resourceVersion } = pod.metadata;
    const podIP = pod.status.podIP ?? this.machine?.podAddress();
    const patch = { metadata: { resourceVersion }, status: { ...podStatus(pod, state), podIP } };
    this.world.work(uid, () => this.api.patch(pod, patch, "status"));
  }

  /** Only a plugin that stops cleanly leaves CSINode. */
  private reconcileDrivers(): void {
    for (const driver of this.world.drivers.values()) {
      const stopping = (pod: KubeObject) =>
        pod.spec.nodeName === this.name && pod.metadata.deletionGracePeriodSeconds > 0 && stateOf(pod) === "running";
      if (driver.servesNode(this.name)) this.registeredDrivers.add(driver.name);
      else if (!driver.options.killed && driver.pods().some(stopping)) this.registeredDrivers.delete(driver.name);
    }
    const csiNode = this.world.mirror.get("storage.k8s.io/v1", "CSINode", this.name);
    const names = [...this.registeredDrivers];
    if (!csiNode || String(names) === String((csiNode.spec.drivers ?? []).map(({ name }: Json) => name))) return;
    const { id: nodeID = this.name, topologyKey } = this.machine ?? {};
    const drivers = names.map((name) => ({ name, nodeID, topologyKeys: topologyKey && [topologyKey] }));
    this.world.work(`drivers of ${this.name}`, () => this.api.patch(csiNode, { spec: { drivers } }));
  }
}

function readyCondition(ready: boolean): Json {
  const now = new Date().toISOString();
  const verdict = ready
    ? { status: "True", reason: "KubeletReady", message: "kubelet is posting ready status" }
    : { status: "Unknown", reason: "NodeStatusUnknown", message: "Kubelet stopped posting node status." };
  return { type: "Ready", ...verdict, lastHeartbeatTime: now, lastTransitionTime: now };
}
