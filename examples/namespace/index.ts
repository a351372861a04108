import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import * as teardown from "pulumi-kubernetes-teardown";

// Whatever is installed here later, by any tool, goes with the stack: its data too.
const preview = new teardown.Namespace("preview", {
  metadata: { name: `preview-${pulumi.getStack()}`, labels: { purpose: "preview" } },
  volumes: "delete",
});

new k8s.core.v1.ConfigMap("settings", {
  metadata: { namespace: preview.metadata.name },
  data: { environment: pulumi.getStack() },
});

export const namespace = preview.metadata.name;
