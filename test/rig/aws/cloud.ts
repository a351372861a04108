import path from "node:path";
import type { Json } from "../api";
import type { Rig } from "../rig";
import { Node } from "../stand-ins/node";
import { until } from "../until";
import { emulatorPython } from "./programs";

/** The port is fixed, as the network namespace is the test file's own. */
const PORT = 4566;
const ENDPOINT = `http://127.0.0.1:${PORT}`;
const EBS_ZONE = "topology.ebs.csi.aws.com/zone";

type Sort =
  | "balancers"
  | "targetGroups"
  | "securityGroups"
  | "disks"
  | "instances"
  | "launchTemplates"
  | "instanceProfiles"
  | "records";
type Network = { cluster: string; region: string; vpc: string; subnet: string; image: string };

async function ask(route: string): Promise<Json> {
  return (await fetch(`${ENDPOINT}/rig/${route}`)).json();
}

/** An emulated AWS account with a VPC and one fixed node. Each of its instances runs a stand-in kubelet. */
export class AwsCloud {
  private readonly nodes = new Map<string, Node>();
  private pods = 0;

  static async start(rig: Rig): Promise<AwsCloud> {
    const python = await emulatorPython();
    const emulator = rig.run(python, [path.join(__dirname, "emulator.py"), String(PORT)]);
    const network = await until(() => {
      if (emulator.ended()) throw new Error(`The emulator exited:\n${emulator.output()}`);
      return ask("network").catch(() => undefined);
    });
    return new AwsCloud(rig, python, network);
  }

  private constructor(
    private readonly rig: Rig,
    readonly python: string,
    readonly network: Network,
  ) {
    const { world } = rig;
    world.add(() => world.elapsed("instances", 500) && world.work("instances", () => this.runKubelets()));
  }

  /** The variables that point an AWS SDK or the AWS CLI at the emulator, and at nothing else. */
  get env(): Record<string, string> {
    return {
      AWS_ENDPOINT_URL: ENDPOINT,
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_REGION: this.network.region,
      AWS_DEFAULT_REGION: this.network.region,
      AWS_ACCESS_KEY_ID: "rig",
      AWS_SECRET_ACCESS_KEY: "rig",
    };
  }

  /** All that the controllers have made and not removed. */
  holdings(): Promise<Partial<Record<Sort, string[]>>> {
    return ask("holdings");
  }

  /** Deletes the fixed node, its security group, the subnets and the VPC. Names those that are still in use. */
  deleteNetwork(): Promise<string[]> {
    return ask("delete-network");
  }

  private async runKubelets(): Promise<void> {
    const running = (await ask("instances")).filter(({ state }) => state === "running");
    for (const [id, node] of this.nodes) {
      if (!running.some((instance) => instance.id === id)) this.rig.world.deadNodes.add(node.name);
    }
    for (const instance of running.filter(({ id }) => !this.nodes.has(id))) {
      const node = this.nodeOn(instance);
      this.nodes.set(instance.id, node);
      await node.register({ dedicated: false });
    }
  }

  private nodeOn({ id, zone, type, tags }: Json): Node {
    const pool = tags["karpenter.sh/nodepool"];
    return new Node(this.rig.world, `${id}.ec2.internal`, {
      id,
      providerID: `aws:///${zone}/${id}`,
      labels: {
        "topology.kubernetes.io/region": this.network.region,
        "topology.kubernetes.io/zone": zone,
        "node.kubernetes.io/instance-type": type,
        [EBS_ZONE]: zone,
        ...(pool ? { "karpenter.sh/nodepool": pool } : { "eks.amazonaws.com/nodegroup": "system" }),
      },
      taints: pool ? [{ key: "karpenter.sh/unregistered", effect: "NoExecute" }] : [],
      topologyKey: EBS_ZONE,
      podAddress: () => `10.0.${128 + (++this.pods >> 8)}.${this.pods & 255}`,
    });
  }
}
