import { loadAll } from "js-yaml";
import fs from "node:fs";
import path from "node:path";
import type { Json, KubeObject } from "../api";
import { Supervisor, type CommandLine, type Host } from "../real/supervisor";
import type { Rig } from "../rig";
import { NodePlugin } from "../stand-ins/node-plugin";
import { onPath } from "../tool-cache";
import type { AwsCloud } from "./cloud";
import { awsPrograms, type ControllerName } from "./programs";

const NAMESPACE = "kube-system";
export const ON_LAUNCHED_NODES = { "karpenter.sh/nodepool": "default" };

/** What stands in for a container's image, and the flags that it needs outside a pod. */
interface Container {
  program: string;
  /** The name of the program in the real image, from which the API server takes the field manager. */
  runAs?: string;
  flags: string[];
}

interface Recipe {
  workload: string;
  values: Json;
  containers(host: Host, kubeconfig: string): Record<string, Container>;
}

function recipes({ network: { cluster, region, vpc, subnet } }: AwsCloud, bin: string): Record<ControllerName, Recipe> {
  const election = `--leader-election-namespace=${NAMESPACE}`;
  return {
    "aws-load-balancer-controller": {
      workload: "aws-load-balancer-controller",
      values: {
        ...{ clusterName: cluster, region, vpcId: vpc, replicaCount: 1, nodeSelector: ON_LAUNCHED_NODES },
        ...{ enableShield: false, enableWaf: false, enableWafv2: false },
      },
      containers(host, kubeconfig) {
        // On port 443 it answers at its Service's cluster IP, as every such address is on loopback.
        const webhook = ["--webhook-bind-port=443", `--webhook-cert-dir=${mountSecret(host, "aws-load-balancer-tls")}`];
        const flags = [`--kubeconfig=${kubeconfig}`, "--metrics-bind-addr=0", election, ...webhook];
        const program = path.join(bin, "aws-load-balancer-controller");
        return { "aws-load-balancer-controller": { program, runAs: "controller", flags } };
      },
    },
    "aws-ebs-csi-driver": {
      workload: "ebs-csi-controller",
      values: { controller: { region, k8sTagClusterId: cluster, replicaCount: 1, nodeSelector: ON_LAUNCHED_NODES } },
      containers({ sandbox, programs }, kubeconfig) {
        const [socket, access] = [sandbox.path("csi.sock"), `--kubeconfig=${kubeconfig}`];
        const sidecar = (name) => ({
          program: path.join(programs, name),
          flags: [`--csi-address=${socket}`, access, election],
        });
        return {
          "ebs-plugin": {
            program: path.join(bin, "aws-ebs-csi-driver"),
            flags: [`--endpoint=unix://${socket}`, access],
          },
          "csi-provisioner": sidecar("csi-provisioner"),
          "csi-attacher": sidecar("csi-attacher"),
        };
      },
    },
    karpenter: {
      workload: "karpenter",
      values: { replicas: 1, settings: { clusterName: cluster } },
      containers({ plane }) {
        const flags = [election, `--cluster-endpoint=${plane.admin.server}`, "--disable-dry-run"];
        return { controller: { program: path.join(bin, "karpenter"), runAs: "controller", flags } };
      },
    },
    "aws-cloud-controller-manager": {
      workload: "aws-cloud-controller-manager",
      values: {
        nodeSelector: { "node-role.kubernetes.io/control-plane": null, "eks.amazonaws.com/nodegroup": "system" },
      },
      containers({ sandbox }, kubeconfig) {
        // Without all four of these settings it would ask the metadata service.
        const settings = `[Global]\nRegion=${region}\nVPC=${vpc}\nSubnetID=${subnet}\nKubernetesClusterID=${cluster}\n`;
        const flags = [`--kubeconfig=${kubeconfig}`, `--cloud-config=${sandbox.write("cloud.conf", settings)}`];
        flags.push("--secure-port=0", "--controllers=service,cloud-node-lifecycle");
        return { "aws-cloud-controller-manager": { program: path.join(bin, "aws-cloud-controller-manager"), flags } };
      },
    },
    "external-dns": {
      workload: "external-dns",
      values: { policy: "sync", interval: "10s" },
      containers: (_, kubeconfig) => ({
        "external-dns": { program: path.join(bin, "external-dns"), flags: [`--kubeconfig=${kubeconfig}`] },
      }),
    },
  };
}

function mountSecret({ world, sandbox }: Host, name: string): string {
  const folder = sandbox.path(name);
  const { data } = world.mirror.get("v1", "Secret", name, NAMESPACE)!;
  fs.mkdirSync(folder);
  for (const [file, content] of Object.entries<string>(data))
    fs.writeFileSync(path.join(folder, file), content, "base64");
  return folder;
}

/** A real AWS controller. It runs with the arguments and variables of the pod that its own chart makes. */
export class AwsController extends Supervisor {
  /** Like Helm, a test installs these first and never removes them. */
  readonly crds: KubeObject[];
  readonly manifests: KubeObject[];

  /** `values` are laid over the rig's own values for the chart. */
  static async add(rig: Rig, cloud: AwsCloud, name: ControllerName, values: Json = {}): Promise<AwsController> {
    const prefix = await awsPrograms();
    const recipe = recipes(cloud, path.join(prefix, "bin"))[name];
    const flags = [`--namespace=${NAMESPACE}`, "--kube-version=1.34", "--include-crds", "--no-hooks", "--values=-"];
    const input = JSON.stringify({ ...recipe.values, ...values });
    const chart = await rig.run("helm", ["template", name, path.join(prefix, "charts", name), ...flags], { input });
    if (chart.code !== 0) throw new Error(chart.output);
    const objects = (loadAll(chart.stdout) as Json[]).filter(Boolean).flatMap((one) => one.items ?? [one]);
    if (name === "aws-ebs-csi-driver") {
      new NodePlugin(rig.world, { name: "ebs.csi.aws.com", nodeWorkload: { name: "ebs-csi-node" } });
    }
    return rig.real.add((host) => new AwsController(host, cloud, recipe, objects));
  }

  private constructor(
    host: Host,
    private readonly cloud: AwsCloud,
    private readonly recipe: Recipe,
    objects: KubeObject[],
  ) {
    super(host, recipe.workload, { name: recipe.workload, namespace: NAMESPACE });
    this.crds = objects.filter(({ kind }) => kind === "CustomResourceDefinition");
    this.manifests = objects.filter((object) => !this.crds.includes(object));
  }

  protected commands(kubeconfigPath: string, pod: KubeObject): CommandLine[] {
    // With its pod's host name, a program's Lease names that pod.
    const script = 'hostname "$0" && exec -a "$1" "${@:2}"';
    const containers = Object.entries(this.recipe.containers(this.host, kubeconfigPath));
    return containers.map(([name, { program, runAs = path.basename(program), flags }]) => {
      const { args = [], env = [] } = pod.spec.containers.find((container) => container.name === name);
      const literals = Object.fromEntries(env.filter((one) => "value" in one).map((one) => [one.name, one.value]));
      const variables = Object.entries({ ...literals, SYSTEM_NAMESPACE: NAMESPACE, ...this.cloud.env });
      const inPod = ["unshare", "--uts", "bash", "-c", script, pod.metadata.name, runAs, program];
      return [onPath("env")!, ...variables.map((pair) => pair.join("=")), ...inPod, ...args, ...flags];
    });
  }
}
