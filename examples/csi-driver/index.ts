import * as k8s from "@pulumi/kubernetes";
import * as teardown from "pulumi-kubernetes-teardown";

const driver = new k8s.helm.v4.Chart("driver", { chart: "./charts/aws-ebs-csi-driver", namespace: "kube-system" });
const disks = new k8s.storage.v1.StorageClass("disks", {
  provisioner: "ebs.csi.aws.com",
  volumeBindingMode: "WaitForFirstConsumer",
});

// `volumes: "delete"` is the consent to destroy data. It reaches only the claims that carry this label.
const storage = new teardown.CsiDriverGuard(
  "storage",
  { driver: "ebs.csi.aws.com", volumes: "delete", labelSelector: "app=db" },
  { dependsOn: [driver, disks] },
);

const labels = { app: "db" };
new k8s.apps.v1.StatefulSet(
  "db",
  {
    spec: {
      replicas: 2,
      serviceName: "db",
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: { containers: [{ name: "db", image: "redis:7", volumeMounts: [{ name: "data", mountPath: "/data" }] }] },
      },
      volumeClaimTemplates: [
        {
          metadata: { name: "data" },
          spec: {
            storageClassName: disks.metadata.name,
            accessModes: ["ReadWriteOnce"],
            resources: { requests: { storage: "1Gi" } },
          },
        },
      ],
    },
  },
  { dependsOn: [storage] },
);
