import * as k8s from "@pulumi/kubernetes";
import * as teardown from "pulumi-kubernetes-teardown";

const keda = new k8s.helm.v3.Release("keda", { chart: "./charts/keda", namespace: "keda", createNamespace: true });

// A destroy also deletes the custom resources that no stack manages, while KEDA can still finalize them.
// All that is declared after this line depends on the guard.
new teardown.OperatorGuard(
  "scalers",
  { groups: ["keda.sh"], dependents: "delete" },
  { dependsOn: [keda] },
).coverStack();

const labels = { app: "worker" };
const worker = new k8s.apps.v1.Deployment("worker", {
  spec: {
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers: [{ name: "worker", image: "nginx:stable" }] } },
  },
});

new k8s.apiextensions.CustomResource("office-hours", {
  apiVersion: "keda.sh/v1alpha1",
  kind: "ScaledObject",
  spec: {
    scaleTargetRef: { name: worker.metadata.name },
    minReplicaCount: 1,
    triggers: [
      { type: "cron", metadata: { timezone: "UTC", start: "0 8 * * *", end: "0 18 * * *", desiredReplicas: "3" } },
    ],
  },
});
