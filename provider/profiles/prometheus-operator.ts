import type { Profile } from "./profile";

const SOURCE =
  "https://github.com/prometheus-operator/prometheus-operator/blob/6adcebc5076c34f4f55f8f5f7b1e528929373ac7";

export const prometheusOperator: Profile = {
  // It removes entries from the status of other objects.
  inClusterFinalizers: {
    names: ["monitoring.coreos.com/status-cleanup"],
    sources: [`${SOURCE}/pkg/k8s/finalizer.go#L25-L27`],
  },
};
