import { grant, manifest, rule, WRITE } from "../../rig/manifests/basics";
import { loadBalancerInstall } from "../../rig/manifests/load-balancer-install";
import { loadBalancerService } from "../../rig/manifests/networking";
import { daemonSet, deployment } from "../../rig/manifests/workloads";
import { custom, SHOP } from "../selecting";
import { finalized, ownedBy } from "../worlds";
import { backend, front, GLOBAL, node, SYSTEM, type Platform } from "./platform";

export const AWS_BALANCERS = { name: "aws-load-balancer-controller", ...SYSTEM, domain: "k8s.aws" };
const { name: balancers } = AWS_BALANCERS;
const worker = node({ labels: { "eks.amazonaws.com/nodegroup": "main" } });

function binding(name: string, labels = {}) {
  const spec = { serviceRef: { name: "api", port: 80 }, targetGroupARN: `arn:aws:elasticloadbalancing:::${name}` };
  const object = manifest("elbv2.k8s.aws/v1beta1", "TargetGroupBinding", { name, ...SHOP, labels }, { spec });
  return finalized(object, "elbv2.k8s.aws/resources", balancers);
}

const gatewayRights = grant({ name: "aws-gateway" }, [rule("gateway.k8s.aws", "*", WRITE)], {
  kind: "ServiceAccount",
  name: balancers,
  ...SYSTEM,
});

export const cniNode = finalized(
  custom("CNINode.vpcresources.k8s.aws", "node-1", { ...GLOBAL, ...ownedBy(worker) }),
  "networking.k8s.aws/resource-cleanup",
  "vpc-resource-controller",
);

export const EKS: Platform = {
  name: "EKS",
  node: worker,
  driver: { name: "ebs.csi.aws.com", ...SYSTEM },
  spared: [
    ...loadBalancerInstall(AWS_BALANCERS),
    ...gatewayRights,
    daemonSet({ name: "aws-node", ...SYSTEM }),
    cniNode,
    backend,
  ],
  known: [
    finalized(
      manifest("networking.k8s.io/v1", "NetworkPolicy", { name: "closed", ...SHOP }, { spec: { podSelector: {} } }),
      "networking.k8s.aws/resources",
      "network-policy-controller",
    ),
    finalized(
      custom("LoadBalancerConfiguration.gateway.k8s.aws", "public"),
      "gateway.k8s.aws/loadbalancerconfigurations",
      balancers,
    ),
  ],
  deleted: [
    finalized(
      loadBalancerService({ name: "web", ...SHOP, className: "service.k8s.aws/nlb" }),
      "service.k8s.aws/resources",
      balancers,
    ),
    finalized(
      front({ className: balancers, annotations: { "alb.ingress.kubernetes.io/group.name": "shared" } }),
      "group.ingress.k8s.aws/shared",
      balancers,
    ),
    binding("written-by-hand"),
  ],
  // The binding of an Ingress in a group names only that group.
  awaited: [binding("front", { "ingress.k8s.aws/stack": "shared" })],
};

const BUILT_IN = { ...GLOBAL, labels: { "app.kubernetes.io/managed-by": "eks" } };
const nodeClassRef = { group: "eks.amazonaws.com", kind: "NodeClass", name: "default" };
const pool = (name: string) =>
  custom("NodePool.karpenter.sh", name, BUILT_IN, { spec: { template: { spec: { nodeClassRef } } } });

export const autoNodeClass = finalized(
  custom("NodeClass.eks.amazonaws.com", "default", BUILT_IN),
  "eks.amazonaws.com/termination",
  "eks-compute",
);
export const autoIngress = finalized(front(), "ingress.eks.amazonaws.com/resources", "eks-load-balancing");
export const autoBinding = finalized(
  custom("TargetGroupBinding.eks.amazonaws.com", "k8s-shop-api", {
    labels: { "ingress.eks.amazonaws.com/stack-name": "front", "ingress.eks.amazonaws.com/stack-namespace": "shop" },
  }),
  "elbv2.eks.amazonaws.com/resources",
  "eks-load-balancing",
);

/** No controller has a pod, and neither has the driver on the nodes. */
export const EKS_AUTO_MODE: Platform = {
  name: "EKS Auto Mode",
  node: node({ labels: { "eks.amazonaws.com/compute-type": "auto" } }),
  driver: { name: "ebs.csi.eks.amazonaws.com", ...SYSTEM, hosted: true, builtIn: true },
  spared: [backend, deployment({ name: "metrics-server", ...SYSTEM, node: "system" })],
  deleted: [
    finalized(
      loadBalancerService({ name: "web", ...SHOP, className: "eks.amazonaws.com/nlb" }),
      "service.eks.amazonaws.com/resources",
      "eks-load-balancing",
    ),
    autoIngress,
    autoNodeClass,
    pool("system"),
    pool("general-purpose"),
  ],
  awaited: [autoBinding],
};
