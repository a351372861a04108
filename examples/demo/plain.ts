import * as k8s from "@pulumi/kubernetes";
import { Cluster, Network, NodeGroup } from "./cloud";

const network = new Network("main");
const cluster = new Cluster("main", { network: network.id });
const nodes = new NodeGroup("main", { cluster: cluster.id });
const provider = new k8s.Provider("main", { kubeconfig: cluster.kubeconfig }, { dependsOn: [nodes] });

// The same manifests without this package, and with every dependsOn that can be written.
const driver = new k8s.yaml.v2.ConfigFile("driver", { file: "manifests/driver.yaml" }, { provider });
const operator = new k8s.yaml.v2.ConfigFile("operator", { file: "manifests/operator.yaml" }, { provider });

new k8s.yaml.v2.ConfigFile("apps", { file: "manifests/apps.yaml" }, { provider, dependsOn: [driver, operator] });
