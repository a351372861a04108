import type { Profile } from "./profile";

const SOURCE = "https://github.com/kubernetes-sigs/karpenter/blob/2266468104f36373ed002241afaee2d3bbc26078/pkg";
const AWS_SOURCE = "https://github.com/aws/karpenter-provider-aws/blob/1d927085dd81a9df9301e613f371dac5b4d16bfe/pkg";

export const karpenter: Profile = {
  // Owner references show these kinds only while there is a node, and an empty pool can launch one at any moment.
  nodeMakers: {
    names: ["NodePool.karpenter.sh", "NodeClaim.karpenter.sh"],
    sources: [
      `${SOURCE}/controllers/provisioning/provisioner.go#L265-L284`,
      `${SOURCE}/controllers/nodeclaim/lifecycle/controller.go#L198`,
    ],
  },
  // Its finalizer waits for the nodes, and then deletes only their instance profile and launch templates.
  // The source of EKS Auto Mode's class is not public.
  nodeClasses: {
    names: ["EC2NodeClass.karpenter.k8s.aws", "NodeClass.eks.amazonaws.com", "AKSNodeClass.karpenter.azure.com"],
    sources: [
      `${AWS_SOURCE}/controllers/nodeclass/controller.go#L216-L251`,
      "https://github.com/Azure/karpenter-provider-azure/blob/352646f599290c3a6d2f9710fb535a7b288f88ed/pkg/controllers/nodeclass/termination/controller.go#L68",
    ],
  },
  evictionBlockers: {
    names: ["karpenter.sh/do-not-disrupt"],
    sources: [`${SOURCE}/utils/pod/scheduling.go#L58-L63`],
  },
};
