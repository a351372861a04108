import { loadBalancerService, manifest } from "../../../rig";
import { disk, SHOP } from "../../../support/selecting";
import { controller } from "../../../support/worlds";

export const node = (metadata = {}, spec = {}) => manifest("v1", "Node", { name: "node-1", ...metadata }, { spec });
export const balancer = loadBalancerService({ name: "web", ...SHOP });
export const [claim, volume] = disk("data", "disk.example.com");
export const aksNode = node({ labels: { "kubernetes.azure.com/cluster": "MC_shop_nightly" } });
export const CLEANUP = "service.kubernetes.io/load-balancer-cleanup";
export const doksNode = node({ labels: { "doks.digitalocean.com/node-id": "1" } }, { providerID: "digitalocean://1" });

export const hetznerNode = node({}, { providerID: "hcloud://1" });
export const scaler = (cloud: string, ...args: string[]) =>
  controller("scaler", [], { args: ["./cluster-autoscaler", `--cloud-provider=${cloud}`, ...args] });
export const BURST = "--nodes=0:5:cpx31:fsn1:Burst";
