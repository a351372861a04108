import { manifest } from "../../rig/manifests/basics";
import { gateway, GATEWAY_API } from "../../rig/manifests/networking";
import { daemonSet } from "../../rig/manifests/workloads";
import { SHOP } from "../selecting";
import { finalized, ownedBy } from "../worlds";
import { cloudBalancer, node, SYSTEM, type Platform } from "./platform";

const OWN = { labels: { "doks.digitalocean.com/managed": "true" } };
const spec = { controllerName: "io.cilium/gateway-controller" };
const ciliumGateway = gateway({ name: "public", ...SHOP, className: "cilium" });

/** The cloud runs its controllers, and only the agents on the nodes have pods. */
export const DIGITALOCEAN: Platform = {
  name: "DigitalOcean",
  node: node({ labels: { "doks.digitalocean.com/node-id": "1" } }, { providerID: "digitalocean://1" }),
  driver: { name: "dobs.csi.digitalocean.com", ...SYSTEM, hosted: true, snapshots: true, marks: OWN },
  spared: [
    daemonSet({ name: "cilium", ...SYSTEM, ...OWN }),
    finalized(
      manifest(GATEWAY_API, "GatewayClass", { name: "cilium", ...OWN }, { spec }),
      "gateway-exists-finalizer.gateway.networking.k8s.io",
      "cilium-operator",
    ),
  ],
  deleted: [cloudBalancer(), ciliumGateway],
  awaited: [cloudBalancer({ name: "cilium-gateway-public", ...ownedBy(ciliumGateway) })],
};
