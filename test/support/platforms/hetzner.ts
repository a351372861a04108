import { rule, secret } from "../../rig/manifests/basics";
import { controller } from "../worlds";
import { cloudBalancer, node, SYSTEM, type Platform } from "./platform";

const CLOUD_CONTROLLER = "hcloud-cloud-controller-manager";

export const BURST = "--nodes=0:5:cpx31:fsn1:Burst";
export const clusterAutoscaler = (cloud: string, ...args: string[]) =>
  controller("scaler", [], { args: ["./cluster-autoscaler", `--cloud-provider=${cloud}`, ...args] });

/** The user installs every controller. The autoscaler has made no server yet. */
export const HETZNER: Platform = {
  name: "Hetzner",
  node: node({}, { providerID: "hcloud://1" }),
  driver: { name: "csi.hetzner.cloud", ...SYSTEM },
  spared: [
    secret({ name: "hcloud", ...SYSTEM }),
    ...controller(CLOUD_CONTROLLER, [rule("", ["services", "services/status", "nodes"], "*")], {
      ...SYSTEM,
      args: ["--cloud-provider=hcloud"],
    }),
    ...clusterAutoscaler("hetzner", BURST),
  ],
  deleted: [{}, { name: "ingress", namespace: "traefik" }].map((one) => cloudBalancer(one, CLOUD_CONTROLLER)),
};
