import * as aws from "@pulumi/aws";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { cluster, foundation, nodeRole, provider } from "./cluster";
import { subnetIds } from "./network";
import { podIdentity } from "./roles";

// This is broader than the policy that Karpenter publishes, which limits each action by tags. Use that one in production.
const actions = [
  ...["ec2:Describe*", "ec2:CreateFleet", "ec2:RunInstances", "ec2:TerminateInstances", "ec2:CreateTags"],
  ...["ec2:CreateLaunchTemplate", "ec2:DeleteLaunchTemplate", "eks:DescribeCluster"],
  ...["iam:GetInstanceProfile", "iam:ListInstanceProfiles", "pricing:GetProducts", "ssm:GetParameter"],
];
const policy = new aws.iam.Policy("karpenter", {
  policy: pulumi.jsonStringify({
    Version: "2012-10-17",
    Statement: [
      { Effect: "Allow", Action: actions, Resource: "*" },
      { Effect: "Allow", Action: "iam:PassRole", Resource: nodeRole.arn },
    ],
  }),
});

const karpenter = new k8s.helm.v3.Release(
  "karpenter",
  {
    chart: "oci://public.ecr.aws/karpenter/karpenter",
    namespace: "kube-system",
    values: { settings: { clusterName: cluster.name }, serviceAccount: { name: "karpenter" } },
  },
  { provider, dependsOn: [foundation, podIdentity("karpenter", cluster, policy.arn)] },
);

const nodeClass = new k8s.apiextensions.CustomResource(
  "apps",
  {
    apiVersion: "karpenter.k8s.aws/v1",
    kind: "EC2NodeClass",
    spec: {
      amiSelectorTerms: [{ alias: "al2023@latest" }],
      instanceProfile: new aws.iam.InstanceProfile("nodes", { role: nodeRole.name }).name,
      subnetSelectorTerms: subnetIds.map((id) => ({ id })),
      securityGroupSelectorTerms: [{ id: cluster.vpcConfig.clusterSecurityGroupId }],
    },
  },
  { provider, dependsOn: [karpenter] },
);

const nodeClassRef = { group: "karpenter.k8s.aws", kind: "EC2NodeClass", name: nodeClass.metadata.name };
const requirements = [{ key: "karpenter.sh/capacity-type", operator: "In", values: ["on-demand"] }];

export const nodePool = new k8s.apiextensions.CustomResource(
  "apps",
  {
    apiVersion: "karpenter.sh/v1",
    kind: "NodePool",
    metadata: { name: "apps" },
    spec: { limits: { cpu: 8 }, template: { spec: { nodeClassRef, requirements } } },
  },
  { provider },
);
