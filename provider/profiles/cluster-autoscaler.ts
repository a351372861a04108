import type { Profile } from "./profile";

/** Each cloud's `IncreaseSize` shows this. It makes single servers on Hetzner, Equinix Metal, Cherry, Kamatera and Brightbox. */
export const clusterAutoscaler: Profile = {
  cloudsWithScalingGroups: {
    names: [
      ...["alicloud", "aws", "azure", "baiducloud", "bizflycloud", "civo", "cloudstack", "clusterapi", "coreweave"],
      ...["digitalocean", "exoscale", "gce", "huaweicloud", "ionoscloud", "linode", "magnum", "oci", "ovhcloud"],
      ...["rancher", "scaleway", "tencentcloud", "utho", "volcengine", "vultr"],
    ],
    sources: [
      "https://github.com/kubernetes/autoscaler/blob/55c37cd5eb550756c5ccc5a89e9068d77797e575/cluster-autoscaler/cloudprovider/aws/aws_cloud_provider.go",
      "https://github.com/kubernetes/autoscaler/blob/55c37cd5eb550756c5ccc5a89e9068d77797e575/cluster-autoscaler/cloudprovider/hetzner/hetzner_node_group.go",
    ],
  },
};

/** The cloud and the node groups in a command line, if it is cluster-autoscaler's. */
export function autoscalerSettingsIn(command: string): { cloud?: string; groups: string[] } | undefined {
  const groups = [...command.toLowerCase().matchAll(/--nodes[= ]\S*:([^\s:]+)/g)].map(([, name = ""]) => name);
  // A cloud controller manager has the flag --cloud-provider too.
  if (groups.length === 0 && !/(^|\/)cluster-autoscaler /.test(command)) return undefined;
  return { cloud: /--cloud-provider[= ](\S+)/.exec(command)?.[1], groups };
}

/** It names each server after its group and a random word. */
export function isServerOfGroup(server: string, group: string): boolean {
  return `-${server.replace(/-([\da-f]+|\w{8,})$/, "")}`.endsWith(`-${group}`);
}
