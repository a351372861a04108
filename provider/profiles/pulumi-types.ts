// What the resource types of other Pulumi providers do to a Kubernetes cluster. Their state does not say.

type Inputs = Readonly<Record<string, unknown>>;

/** The types of managed Kubernetes services. Many other types end in "Cluster", and some of these do not. */
const CLUSTER_TYPES = new RegExp(
  `^(${[
    "aws(-native)?:eks(/cluster)?:Cluster",
    "(gcp|google-native):container(/\\w+)?:(Aws|Azure)?Cluster",
    "azure-native:containerservice(/\\w+)?:ManagedCluster",
    "(azure|digitalocean|civo|yandex):[^:]+:KubernetesCluster",
    "linode:[^:]+:LkeCluster",
    "oci:ContainerEngine/cluster:Cluster",
    "vultr:[^:]+:Kubernetes",
    "scaleway:(index/kubernetesCluster:Kubernetes|kubernetes/cluster:)Cluster",
    "ovh:CloudProject/kube:Kube",
    "exoscale:[^:]+:SksCluster",
    "alicloud:cs/\\w+:(Managed|Serverless)?Kubernetes",
    "kind:[^:]+:Cluster",
  ].join("|")})$`,
);
const LOCAL_CLUSTER_COMMAND = /\b(kind create cluster|k3d cluster create|minikube start|talosctl cluster create)\b/;

/** These configure a cluster that runs on other resources, or fetch its credentials. */
const SETS_UP = /^talos:|^command:remote:|:(\w*Kubeconfig|ClusterSync)$/;
/** These hold a cluster's address or its certificates. */
const HOLDS_ADDRESS = /^tls:|:(Eip|\w*I[Pp]|\w*Address|\w*Record(Set)?|LoadBalancer|Secret(Version)?|Parameter)$/;
/** These make a cluster known to another service. */
const REGISTERS = /^argocd:|:(ConnectedCluster|AttachedCluster|Membership)$/;
/** Rancher only registers a cluster, unless one of these inputs has it create one. */
const RANCHER_CREATES = /^(rke|eks|aks|gke|oke)Config/;

/** Node groups and a cloud's add-ons, on which a cluster's controllers run. */
export const NODE_GROUP_TYPES =
  /(addon|extension|nodegroup(v\d)?|nodepool|agentpool|fargateprofile|autoscaling\S*:\w*group)$/i;

/** A cluster of one of these types is protected unless its output `deletionProtection` says otherwise. */
export const PROTECTED_BY_DEFAULT: readonly string[] = ["gcp:container/cluster:Cluster"];

interface Declared {
  type: string;
  inputs: Inputs;
}

/** Whether a resource is known to create a Kubernetes cluster, whatever its outputs say. */
export function isKnownCluster({ type, inputs }: Declared): boolean {
  return CLUSTER_TYPES.test(type) || (type.startsWith("command:") && LOCAL_CLUSTER_COMMAND.test(String(inputs.create)));
}

/** Whether the resource sets up a cluster that runs on other resources, and its delete undoes nothing. */
export function onlySetsUp({ type, inputs }: Declared): boolean {
  const { reset } = Object(inputs.onDestroy) as Inputs;
  return SETS_UP.test(type) && inputs.delete === undefined && reset !== true;
}

/** Whether the resource may name a cluster in its outputs, although its delete leaves that cluster running. */
export function isAccessory({ type, inputs }: Declared): boolean {
  if (type === "rancher2:index/cluster:Cluster") {
    const isImported = (config: unknown): boolean => (Object(config) as Inputs).imported === true;
    return !Object.entries(inputs).some(([name, config]) => RANCHER_CREATES.test(name) && !isImported(config));
  }
  return REGISTERS.test(type) || HOLDS_ADDRESS.test(type) || onlySetsUp({ type, inputs });
}
