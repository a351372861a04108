import { ref, tolerate, type Api, type KubeObject } from "../api";
import { accountWithRights, crd, manifest, ownedBy, pluralOf, rule, WRITE } from "../manifests/basics";
import { deployment } from "../manifests/workloads";
import { Controller, describe, isTerminating, setFinalizer } from "./controller";
import { Node } from "./node";
import type { World } from "./world";

export interface AutoscalerOptions {
  name: string;
  namespace: string;
  /** How long a machine takes to end once its node is empty. */
  terminateMs?: number;
  /** Other names for its API group and its kinds. */
  api?: { group: string; pool: string; machine: string };
  /** It runs outside the cluster, and its manifests are only the CRDs. */
  podless?: boolean;
}

/**
 * Works as Karpenter does, under names that no profile knows. A Pool owns a Machine, which owns a Node, and all three
 * have one name. A Pool launches its node whenever a pod waits for it. A machine ends only once its disks are detached.
 */
export class Autoscaler extends Controller {
  readonly manifests: KubeObject[];
  private readonly kinds: { pool: string; machine: string };
  private readonly apiVersion: string;
  private readonly finalizer: string;

  constructor(
    world: World,
    readonly options: AutoscalerOptions,
  ) {
    const { name, namespace, podless } = options;
    super(world, name, { name }, podless);
    const { group, ...kinds } = options.api ?? { group: `${name}.example.com`, pool: "Pool", machine: "Machine" };
    this.kinds = kinds;
    this.apiVersion = `${group}/v1`;
    this.finalizer = `${group}/termination`;
    const crds = Object.values(kinds).map((kind) => crd({ group, kind, scope: "Cluster" }));
    const resources = Object.values(kinds).flatMap((kind) => [pluralOf({ kind }), `${pluralOf({ kind })}/status`]);
    const install = [
      ...accountWithRights(name, namespace, [
        rule(group, resources, WRITE),
        rule("", ["nodes", "pods"], WRITE),
        rule("", "pods/eviction", "create"),
      ]),
      deployment({ name, namespace, account: name }),
    ];
    this.manifests = podless ? crds : [...crds, ...install];
  }

  /** Pods that are given this name as their `node` run on the pool's node. */
  pool(name: string): KubeObject {
    return manifest(this.apiVersion, this.kinds.pool, { name }, { spec: {} });
  }

  protected reconcile(api: Api): void {
    const { world } = this;
    const pods = world.mirror.list("v1", "Pod");
    for (const pool of world.mirror.list(this.apiVersion, this.kinds.pool)) {
      const { name } = pool.metadata;
      const isWanted = pods.some(
        ({ spec }) => !spec.nodeName && spec.nodeSelector?.["kubernetes.io/hostname"] === name,
      );
      if (isWanted && !isTerminating(pool) && !world.mirror.get(this.apiVersion, this.kinds.machine, name))
        world.work(`machine ${name}`, () => this.launch(api, pool));
    }
    for (const machine of world.mirror.list(this.apiVersion, this.kinds.machine)) {
      const { name, uid } = machine.metadata;
      const node = world.mirror.get("v1", "Node", name);
      const hosted = pods.filter(({ spec }) => spec.nodeName === name);
      const running = hosted.filter(({ metadata }) => metadata.ownerReferences?.[0].kind !== "DaemonSet");
      const attachments = world.mirror.list("storage.k8s.io/v1", "VolumeAttachment");
      const isDetached = !node || attachments.every(({ spec }) => spec.nodeName !== name);
      if (!isTerminating(machine) && !(node && isTerminating(node))) continue;
      if (node && (running.length > 0 || !isTerminating(node) || !isTerminating(machine)))
        world.work(`machine ${name}`, () => this.drain(api, machine, running));
      else if (isDetached && world.elapsed(`terminate ${uid}`, node ? (this.options.terminateMs ?? 0) : 0))
        world.work(`machine ${name}`, () => this.terminate(api, machine, node, hosted));
    }
  }

  private async launch(api: Api, pool: KubeObject): Promise<void> {
    const { name } = pool.metadata;
    const finalizers = [this.finalizer];
    const machine = await api.create(
      manifest(this.apiVersion, this.kinds.machine, { name, finalizers, ownerReferences: [ownedBy(pool)] }),
    );
    const node = await new Node(this.world, name).register({ dedicated: true });
    await api.patch(node.object, { metadata: { finalizers, ownerReferences: [ownedBy(machine)] } });
    this.world.ledger.add(this.entryOf(machine));
  }

  /** An eviction is refused while a disruption budget forbids it. */
  private async drain(api: Api, machine: KubeObject, pods: KubeObject[]): Promise<void> {
    const node = ref("v1", "Node", machine.metadata.name);
    await Promise.all([api.delete(machine), api.delete(node), api.patch(node, { spec: { unschedulable: true } })]);
    for (const { name, namespace } of pods.filter((pod) => !isTerminating(pod)).map(({ metadata }) => metadata)) {
      const eviction = ref("policy/v1", "Eviction", name, namespace);
      await api.request("POST", `/api/v1/namespaces/${namespace}/pods/${name}/eviction`, eviction).catch(tolerate(404));
    }
  }

  private async terminate(
    api: Api,
    machine: KubeObject,
    node: KubeObject | undefined,
    agents: KubeObject[],
  ): Promise<void> {
    this.world.ledger.remove(this.entryOf(machine));
    await setFinalizer(api, node ?? machine, this.finalizer, false);
    // Kubernetes would collect the pods of a deleted node too, but only after a minute.
    for (const pod of agents) await api.delete(pod, { gracePeriodSeconds: 0 });
  }

  private entryOf(machine: KubeObject) {
    return { kind: "machine", owner: this.name, id: machine.metadata.uid, about: describe(machine) } as const;
  }
}
