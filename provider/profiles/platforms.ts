// How to recognise a managed platform, what it calls its own, and what it deletes together with a cluster.
import { bodyOf, isKind } from "../objects/bodies";
import { KIND } from "../objects/kinds";
import type { LiveObject } from "../objects/object";

/** A mark is a label or an annotation, as `key` or `key=value`. A trailing `*` matches a prefix. */
export interface Platform {
  name: string;
  /** Its nodes have one of these marks. A node's `spec.providerID` counts as the mark `providerID=VALUE`. */
  nodeMarks: readonly string[];
  /** Only this platform serves these kinds, which shows it even while the cluster has no node. */
  kinds?: readonly string[];
  /** What has one of these marks is the platform's own, and the platform cleans up after it. */
  ownMarks?: readonly string[];
  /** If this is set, `ownMarks` count only on these kinds, because users' objects get them too. */
  markedKinds?: readonly string[];
  /** Every object of these API groups, or of a group under one of them, is the platform's own. */
  ownGroups?: readonly string[];
  /** Finalizers whose controllers it can run outside the cluster, where no pod shows them. */
  hostedFinalizers?: RegExp;
  /** Words in the answer by which it denies a write to its own objects, if that answer looks like a missing right. */
  denial?: string;
  /** Whether it deletes the balancer or machine of this object. */
  deletesWithCluster?: (object: LiveObject) => boolean;
  /** Whether it deletes the nodes' resource group, with every disk, share and snapshot in it. */
  deletesResourceGroup?: boolean;
  /** Whether what it makes for this Service stays until the Service is deleted, and not only until its Ingresses are. */
  hasStandaloneBackends?: (service: LiveObject) => boolean;
  sources: readonly string[];
}

const isNode = (object: LiveObject): boolean => isKind(object, KIND.node);

const PACKAGED_CHART = {
  ownMarks: ["objectset.rio.cattle.io/owner-gvk=k3s.cattle.io/v1, Kind=Addon"],
  markedKinds: ["HelmChart.helm.cattle.io"],
  sources: ["https://github.com/k3s-io/k3s/blob/0ba4732c1f0640031f33477fe4fe8419c83b150c/pkg/nodeconfig/nodeconfig.go"],
};

export const PLATFORMS: readonly Platform[] = [
  {
    name: "EKS Auto Mode",
    nodeMarks: ["eks.amazonaws.com/compute-type=auto"],
    kinds: ["NodeClass.eks.amazonaws.com"],
    ownMarks: ["app.kubernetes.io/managed-by=eks"],
    hostedFinalizers: /^karpenter\.sh\/|(^|\.)eks\.amazonaws\.com\//,
    deletesWithCluster: (object) =>
      isNode(object)
        ? object.labels["eks.amazonaws.com/compute-type"] === "auto"
        : isKind(object, KIND.service, KIND.ingress) &&
          object.finalizers.some((finalizer) => finalizer.includes(".eks.amazonaws.com/")),
    sources: [
      "https://docs.aws.amazon.com/eks/latest/userguide/delete-cluster.html",
      "https://docs.aws.amazon.com/eks/latest/userguide/auto-disable.html",
      "https://docs.amazonaws.cn/en_us/eks/latest/userguide/create-node-class.html",
    ],
  },
  {
    name: "EKS",
    nodeMarks: ["eks.amazonaws.com/nodegroup", "eks.amazonaws.com/compute-type=fargate"],
    sources: ["https://docs.aws.amazon.com/eks/latest/userguide/delete-cluster.html"],
  },
  {
    // It tries to delete balancers and disks too, but does not promise to. Its own objects have the add-on manager's label.
    name: "GKE",
    nodeMarks: ["cloud.google.com/gke-nodepool"],
    denial: "managed-namespaces-limitation",
    deletesWithCluster: (object) => isNode(object) && "cloud.google.com/gke-nodepool" in object.labels,
    hasStandaloneBackends: ({ annotations }) => annotations["cloud.google.com/neg"]?.includes("exposed_ports") ?? false,
    sources: [
      "https://cloud.google.com/sdk/gcloud/reference/container/clusters/delete",
      "https://github.com/kubernetes/ingress-gce/blob/acbcf5d66dd9d31297a2a52a2d7d83d4c1a94539/pkg/negannotation/negannotation.go#L74",
    ],
  },
  {
    name: "AKS",
    hostedFinalizers: /^karpenter\.sh\/|\.acn\.azure\.com\//,
    nodeMarks: ["kubernetes.azure.com/cluster"],
    ownMarks: ["kubernetes.azure.com/managedby=aks"],
    ownGroups: ["acn.azure.com"],
    deletesWithCluster: (object) =>
      isNode(object) ||
      (isKind(object, KIND.service) && bodyOf(object, KIND.service).spec?.loadBalancerClass === undefined),
    deletesResourceGroup: true,
    sources: [
      "https://learn.microsoft.com/en-us/answers/questions/25725/why-are-two-resource-groups-created-with-aks.html",
      "https://learn.microsoft.com/en-us/azure/aks/use-labels",
    ],
  },
  { name: "k3s", nodeMarks: ["k3s.io/node-args"], ...PACKAGED_CHART },
  { name: "RKE2", nodeMarks: ["rke2.io/node-args"], ...PACKAGED_CHART },
  {
    name: "OpenShift",
    nodeMarks: ["node.openshift.io/os_id"],
    ownMarks: ["include.release.openshift.io/*"],
    ownGroups: ["machine.openshift.io", "operator.openshift.io", "config.openshift.io"],
    sources: [
      "https://github.com/openshift/must-gather-clean/tree/cb2f7e580bde628058a2f14b9ea1033ba3804c5b/test/files",
    ],
  },
  {
    name: "DigitalOcean",
    nodeMarks: ["doks.digitalocean.com/node-id"],
    ownMarks: ["doks.digitalocean.com/managed=true"],
    deletesWithCluster: (object) => isNode(object) && "doks.digitalocean.com/node-id" in object.labels,
    sources: ["https://docs.digitalocean.com/products/kubernetes/details/managed/"],
  },
  {
    name: "Hetzner",
    nodeMarks: ["providerID=hcloud://*", "providerID=hrobot://*"],
    sources: [
      "https://github.com/hetznercloud/hcloud-cloud-controller-manager/blob/6485324fbd9701d3422c0cf301fa4535065d9d65/internal/providerid/providerid.go#L13-L24",
    ],
  },
];
