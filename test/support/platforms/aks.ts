import { custom } from "../selecting";
import { finalized, ownedBy } from "../worlds";
import { cloudBalancer, GLOBAL, node, SYSTEM, type Platform } from "./platform";

const OWN = { labels: { "kubernetes.azure.com/managedby": "aks" } };
const NETWORKING = "finalizers.acn.azure.com/dnc-operations";
const worker = node({ labels: { "kubernetes.azure.com/cluster": "MC_shop_nightly" } });

/** The start of the id of a disk in that resource group. */
export const disksIn = (group: string) => `/subscriptions/0/resourceGroups/${group}/providers/Microsoft.Compute/disks/`;

const appRouting = custom("NginxIngressController.approuting.kubernetes.azure.com", "default", GLOBAL);

const nodeClassRef = { group: "karpenter.azure.com", kind: "AKSNodeClass", name: "default" };

/** What AKS applies again and again: application routing, the mesh's gateway and node auto-provisioning. */
export const aksAddOns = [
  appRouting,
  cloudBalancer({ name: "mesh", namespace: "aks-istio-ingress", ...OWN }),
  custom("NodePool.karpenter.sh", "default", GLOBAL, { spec: { template: { spec: { nodeClassRef } } } }),
  finalized(
    custom("AKSNodeClass.karpenter.azure.com", "default", GLOBAL),
    "karpenter.azure.com/termination",
    "karpenter",
  ),
];

export const AKS: Platform = {
  name: "AKS",
  node: worker,
  driver: { name: "disk.csi.azure.com", ...SYSTEM, hosted: true, marks: OWN, handlePrefix: disksIn("mc_shop_nightly") },
  spared: [
    finalized(
      custom("NodeNetworkConfig.acn.azure.com", "node-1", { ...SYSTEM, ...ownedBy(worker) }),
      NETWORKING,
      "dnc",
    ),
  ],
  known: [finalized(custom("OverlayExtensionConfig.acn.azure.com", "gateway", SYSTEM), NETWORKING, "dnc")],
  deleted: [cloudBalancer(), ...aksAddOns],
  awaited: [cloudBalancer({ name: "nginx", namespace: "app-routing-system", ...OWN, ...ownedBy(appRouting) })],
};
