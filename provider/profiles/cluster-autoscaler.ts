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
