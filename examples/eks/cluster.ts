import * as aws from "@pulumi/aws";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { egress, subnetIds } from "./network";
import { role } from "./roles";

const { ManagedPolicy } = aws.iam;
export const region = aws.getRegionOutput().region;

const clusterRole = role("cluster", "eks.amazonaws.com", [ManagedPolicy.AmazonEKSClusterPolicy]);
export const cluster = new aws.eks.Cluster(
  "main",
  { roleArn: clusterRole.arn, vpcConfig: { subnetIds } },
  { dependsOn: clusterRole.attachments },
);

export const nodeRole = role("nodes", "ec2.amazonaws.com", [
  ManagedPolicy.AmazonEKSWorkerNodePolicy,
  ManagedPolicy.AmazonEKS_CNI_Policy,
  ManagedPolicy.AmazonEC2ContainerRegistryReadOnly,
]);
// The controllers run here. Karpenter launches the other nodes.
const nodes = new aws.eks.NodeGroup(
  "main",
  {
    clusterName: cluster.name,
    nodeRoleArn: nodeRole.arn,
    subnetIds,
    scalingConfig: { minSize: 2, desiredSize: 2, maxSize: 2 },
  },
  { dependsOn: [...nodeRole.attachments, ...egress] },
);

/** The controllers cannot start without it. */
export const foundation = new aws.eks.Addon(
  "pod-identity",
  { clusterName: cluster.name, addonName: "eks-pod-identity-agent" },
  { dependsOn: [nodes] },
);

// An exec plugin, since a token would have expired by the time of the destroy.
const exec = {
  apiVersion: "client.authentication.k8s.io/v1beta1",
  command: "aws",
  args: ["eks", "get-token", "--cluster-name", cluster.name, "--region", region, "--output", "json"],
};
const address = { server: cluster.endpoint, "certificate-authority-data": cluster.certificateAuthority.data };

export const provider = new k8s.Provider("eks", {
  kubeconfig: pulumi.jsonStringify({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "eks", cluster: address }],
    users: [{ name: "eks", user: { exec } }],
    contexts: [{ name: "eks", context: { cluster: "eks", user: "eks" } }],
    "current-context": "eks",
  }),
});
