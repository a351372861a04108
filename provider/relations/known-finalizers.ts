// This table improves messages. It never decides what is deleted, or in which order.
import { matchesPattern } from "./controllers/served";

export interface KnownFinalizer {
  /** A trailing `*` matches a prefix, and a leading one a suffix. */
  names: readonly string[];
  controller: string;
  /** What stays behind if it is removed by force. */
  leak: string;
  /** Its controller usually runs outside the cluster. */
  external?: boolean;
  /** What to know before its controller is brought back. */
  caution?: string;
}

const CASCADES =
  "Once the controller is back, it carries out every pending deletion, with all that those objects deployed.";

const KNOWN: readonly KnownFinalizer[] = [
  {
    names: ["service.kubernetes.io/load-balancer-cleanup"],
    controller: "the cloud controller manager",
    leak: "the load balancer, its address and its firewall rules",
    external: true,
  },
  {
    names: [
      "ingress.k8s.aws/resources",
      "group.ingress.k8s.aws/*",
      "service.k8s.aws/resources",
      "elbv2.k8s.aws/resources",
      "gateway.k8s.aws/*",
    ],
    controller: "the AWS Load Balancer Controller",
    leak: "the load balancer, its target groups and its security groups",
  },
  {
    names: ["networking.gke.io/neg-finalizer", "networking.gke.io/ingress-finalizer-V2"],
    controller: "GKE",
    leak: "the load balancer and its endpoint groups",
    external: true,
  },
  {
    names: ["external-provisioner.volume.kubernetes.io/finalizer"],
    controller: "the CSI driver's provisioner",
    leak: "the disk",
  },
  {
    names: ["external-attacher/*"],
    controller: "the CSI driver's attacher",
    leak: "the disk's attachment to its node",
  },
  { names: ["snapshot.storage.kubernetes.io/*"], controller: "the snapshot controller", leak: "the cloud's snapshot" },
  {
    names: ["karpenter.sh/termination", "karpenter.k8s.aws/termination"],
    controller: "Karpenter",
    leak: "running instances",
  },
  { names: ["finalizer.managedresource.crossplane.io"], controller: "Crossplane", leak: "the cloud resource" },
  { names: ["cnrm.cloud.google.com/finalizer"], controller: "Config Connector", leak: "the cloud resource" },
  {
    names: ["resources-finalizer.argocd.argoproj.io*"],
    controller: "Argo CD",
    leak: "all that it deployed",
    caution: CASCADES,
  },
  { names: ["finalizers.fluxcd.io"], controller: "Flux", leak: "all that it deployed", caution: CASCADES },
  { names: ["configsync.gke.io/reconciler"], controller: "Config Sync", leak: "all that it deployed" },
  {
    names: ["finalizer.acme.cert-manager.io", "acme.cert-manager.io/finalizer"],
    controller: "cert-manager",
    leak: "a DNS challenge record",
  },
  { names: ["longhorn.io"], controller: "Longhorn", leak: "replica data on the nodes" },
  { names: ["*.ceph.rook.io", "ceph.rook.io/disaster-protection"], controller: "Rook", leak: "Ceph pools and keys" },
  { names: ["ray.io/gcs-ft-redis-cleanup-finalizer"], controller: "KubeRay", leak: "keys in Redis" },
  { names: ["flyte.org/finalizer-k8s"], controller: "Flyte", leak: "a task result that nobody has read" },
  { names: ["finalizer.keda.sh"], controller: "KEDA", leak: "the replica count that it last set" },
];

export function knownFinalizer(finalizer: string): KnownFinalizer | undefined {
  return KNOWN.find(
    ({ names }) =>
      matchesPattern(names, finalizer) ||
      names.some((name) => name.startsWith("*") && finalizer.endsWith(name.slice(1))),
  );
}

/** A noun phrase, such as "the disk". */
export function leakOf(finalizer: string): string | undefined {
  return knownFinalizer(finalizer)?.leak;
}
