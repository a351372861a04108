import type { KubeObject } from "../api";
import { csiDriverNames } from "../manifests/csi-driver-install";
import { belongsTo, isServing, type Workload } from "./controller";
import type { World } from "./world";

export interface NodePluginOptions {
  name: string;
  /** Whether volumes are staged as well as mounted. They are by default. */
  stages?: boolean;
  /** A pod outlives its unmount. */
  unmountMs?: number;
  /** A pod is gone before its volume is unstaged. */
  unstageMs?: number;
  /** The plugin stays in the CSINode when its pod goes, as it does after a crash. */
  killed?: boolean;
  nodeWorkload?: Workload;
  builtIn?: boolean;
}

/** Tells the nodes where a CSI driver runs. `NodeVolumes` does the mounting for it. */
export class NodePlugin {
  readonly name: string;
  readonly workload: Workload;

  constructor(
    private readonly world: World,
    readonly options: NodePluginOptions,
  ) {
    this.name = options.name;
    this.workload = options.nodeWorkload ?? { name: csiDriverNames(options.name).node };
    world.drivers.set(this.name, this);
  }

  pods(): KubeObject[] {
    return this.world.mirror.list("v1", "Pod").filter((pod) => belongsTo(pod, this.workload));
  }

  servesNode(node: string): boolean {
    return this.options.builtIn || this.pods().some((pod) => pod.spec.nodeName === node && isServing(this.world, pod));
  }

  running(): boolean {
    return this.options.builtIn || this.pods().some((pod) => isServing(this.world, pod));
  }
}
