import { readFileSync } from "node:fs";
import * as aws from "@pulumi/aws";
import * as k8s from "@pulumi/kubernetes";
import * as teardown from "pulumi-kubernetes-teardown";
import { cluster, foundation, provider, region } from "./cluster";
import { vpcId } from "./network";
import { podIdentity } from "./roles";

// The controllers. Each depends on all that it needs in order to clean up.

const balancerPolicy = new aws.iam.Policy("balancers", { policy: readFileSync("iam_policy.json", "utf8") });
const balancerController = new k8s.helm.v3.Release(
  "balancer-controller",
  {
    chart: "aws-load-balancer-controller",
    repositoryOpts: { repo: "https://aws.github.io/eks-charts" },
    namespace: "kube-system",
    values: { clusterName: cluster.name, region, vpcId, serviceAccount: { name: "aws-load-balancer-controller" } },
  },
  { provider, dependsOn: [foundation, podIdentity("aws-load-balancer-controller", cluster, balancerPolicy.arn)] },
);

const ebsPolicy = aws.iam.ManagedPolicy.AmazonEBSCSIDriverPolicy;
const ebsDriver = new aws.eks.Addon(
  "ebs",
  { clusterName: cluster.name, addonName: "aws-ebs-csi-driver" },
  { dependsOn: [foundation, podIdentity("ebs-csi-controller-sa", cluster, ebsPolicy)] },
);

// The guards. Each covers what is declared after it, so they are destroyed from the last to the first: traffic stops
// before the disks go. An add-on is no Kubernetes resource, so `provider` must say which cluster is meant.

new teardown.CsiDriverGuard(
  "ebs",
  { driver: "ebs.csi.aws.com", dependents: "delete", volumes: "delete" },
  { provider, dependsOn: [ebsDriver] },
).coverStack();

// With no class named, it also answers for the balancers that EKS makes without the controller.
new teardown.LoadBalancerGuard(
  "balancers",
  { dependents: "delete", timeoutSeconds: 1200 },
  { provider, dependsOn: [balancerController] },
).coverStack();

// The users.

new k8s.yaml.v2.ConfigFile("app", { file: "app.yaml" }, { provider });
