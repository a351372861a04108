import { readFileSync } from "node:fs";
import * as aws from "@pulumi/aws";
import * as k8s from "@pulumi/kubernetes";
import * as teardown from "pulumi-kubernetes-teardown";
import { cluster, foundation, provider, region } from "./cluster";
import { nodePool } from "./karpenter";
import { vpcId } from "./network";
import { podIdentity } from "./roles";

// Each `dependsOn` in this program is for `pulumi up`. The destroy needs none of them.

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

new k8s.yaml.v2.ConfigFile(
  "app",
  { file: "app.yaml" },
  { provider, dependsOn: [balancerController, ebsDriver, nodePool] },
);

// This line is last. A destroy keeps all that is above it until the load balancers, disks and launched nodes are gone.
new teardown.ClusterGuard("eks", { cluster, volumes: "delete", timeoutSeconds: 1800 }, { provider });
