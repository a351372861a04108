import * as teardown from "pulumi-kubernetes-teardown";
import { Cluster, Network, NodeGroup } from "./cloud";

const network = new Network("main");
const cluster = new Cluster("main", { network: network.id });
const nodes = new NodeGroup("main", { cluster: cluster.id });
const { kubeconfig } = cluster;

// A CSI driver, an operator, and their users. The StatefulSet's claims are in no manifest and no state.
new teardown.ManagedSet("platform", { files: "manifests", kubeconfig }, { dependsOn: [nodes] });

// A destroy keeps everything above until the disks and the bucket are gone.
new teardown.ClusterGuard("main", { cluster, kubeconfig, volumes: "delete" });
