import * as k8s from "@pulumi/kubernetes";

// The same manifests without this package, and with every dependsOn that can be written.
const driver = new k8s.yaml.v2.ConfigFile("driver", { file: "manifests/driver.yaml" });
const operator = new k8s.yaml.v2.ConfigFile("operator", { file: "manifests/operator.yaml" });

new k8s.yaml.v2.ConfigFile("apps", { file: "manifests/apps.yaml" }, { dependsOn: [driver, operator] });
