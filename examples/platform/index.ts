import * as teardown from "pulumi-kubernetes-teardown";

// No order is written anywhere. The destroy removes the ScaledObject while KEDA runs, then KEDA, then what it ran on.
const platform = new teardown.ManagedSet("platform", {
  files: ["manifests", "charts/keda.yaml"],
  namespace: "keda",
});

export const objects = platform.resources.apply((all) => all.length);
