import type { KubeObject } from "../../rig";
import { loadBalancerService, service } from "../../rig/manifests/networking";
import { custom, SHOP } from "../selecting";
import { finalized, ownedBy } from "../worlds";
import { backend, front, GLOBAL, node, SYSTEM, type Platform } from "./platform";

const ADDON = { labels: { "addonmanager.kubernetes.io/mode": "Reconcile" } };

export const defaultBackend = service({ name: "default-http-backend", ...SYSTEM, ...ADDON });
export const gkeIngress = finalized(front(), "networking.gke.io/ingress-finalizer-V2", "glbc");

export function endpointGroupOf(owner: KubeObject): KubeObject {
  const { name, namespace } = owner.metadata;
  const labels = { "networking.gke.io/managed-by": "neg-controller", "networking.gke.io/service-name": name };
  const metadata = { namespace, labels, ...ownedBy(owner) };
  const group = custom("ServiceNetworkEndpointGroup.networking.gke.io", `k8s1-${name}`, metadata);
  return finalized(group, "networking.gke.io/neg-finalizer", "glbc");
}

const parametersRef = { group: "networking.gke.io", kind: "GKENetworkParamSet", name: "default" };
export const network = custom("Network.networking.gke.io", "default", GLOBAL, { spec: { parametersRef } });
export const networkParameters = finalized(
  custom("GKENetworkParamSet.networking.gke.io", "default", { ...GLOBAL, ...ADDON }),
  "networking.gke.io/gnp-controller",
  "cloud-controller-manager",
);

export const GKE: Platform = {
  name: "GKE",
  node: node({ labels: { "cloud.google.com/gke-nodepool": "main" } }),
  driver: { name: "pd.csi.storage.gke.io", ...SYSTEM, hosted: true, marks: ADDON },
  spared: [backend, defaultBackend, network, networkParameters],
  deleted: [
    finalized(loadBalancerService({ name: "web", ...SHOP }), "gke.networking.io/l4-netlb-v2", "glbc"),
    gkeIngress,
  ],
  awaited: [backend, defaultBackend].map(endpointGroupOf),
};
