import * as teardown from "pulumi-kubernetes-teardown";

const driver = new teardown.ManagedSet("driver", { files: "manifests/driver.yaml" });
const operator = new teardown.ManagedSet("operator", { files: "manifests/operator.yaml" });

// The StatefulSet's claims are in no manifest and no state, and the apps set leaves them. The guard then deletes them,
// and holds the driver until their disks are gone.
const storage = new teardown.CsiDriverGuard(
  "storage",
  { driver: "disk.example.com", volumes: "delete" },
  { dependsOn: [driver] },
);

new teardown.ManagedSet("apps", { files: "manifests/apps.yaml" }, { dependsOn: [storage, operator] });
