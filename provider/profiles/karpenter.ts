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
  nodeClasses: {
    names: ["EC2NodeClass.karpenter.k8s.aws"],
    sources: [`${AWS_SOURCE}/controllers/nodeclass/controller.go#L216-L251`],
  },
  evictionBlockers: {
    names: ["karpenter.sh/do-not-disrupt"],
    sources: [`${SOURCE}/utils/pod/scheduling.go#L58-L63`],
  },
};
