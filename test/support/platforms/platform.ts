// How a managed platform is described, for the planner's tests and for those on a real control plane.
import type { CsiDriverOptions, Json, KubeObject } from "../../rig";
import { manifest } from "../../rig/manifests/basics";
import { csiDriverInstall } from "../../rig/manifests/csi-driver-install";
import { ingress, loadBalancerService, service } from "../../rig/manifests/networking";
import { SHOP } from "../selecting";
import { finalized, withMetadata } from "../worlds";

/**
 * What a platform puts into a cluster beside an application in namespace `shop`. Each finalizer's field manager names
 * its controller, which runs outside the cluster unless a Deployment has that name. An owner comes before its children.
 */
export interface Platform {
  name: string;
  node: KubeObject;
  /** The driver of the application's disk, with the labels and annotations that the platform gives its install. */
  driver: CsiDriverOptions & { marks?: Json };
  /** No consent and no missing profile may delete one of these. */
  spared?: KubeObject[];
  /** These stay too, but only the profiles and the catalogue know that they may. */
  known?: KubeObject[];
  /** Each gets a DELETE. */
  deleted: KubeObject[];
  /** Each goes by itself, and the teardown waits for that. */
  awaited?: KubeObject[];
}

export const GLOBAL = { namespace: undefined };
export const SYSTEM = { namespace: "kube-system" };
export const CLEANUP = "service.kubernetes.io/load-balancer-cleanup";

export const node = (metadata = {}, spec = {}) => manifest("v1", "Node", { name: "node-1", ...metadata }, { spec });

/** A Service whose load balancer a cloud controller manager has made. */
export function cloudBalancer(metadata = {}, controller = "cloud-controller-manager"): KubeObject {
  return finalized(loadBalancerService({ name: "web", ...SHOP, ...metadata }), CLEANUP, controller);
}

export const backend = service({ name: "api", ...SHOP });

/** The Ingress in front of `backend`. */
export function front(options = {}): KubeObject {
  const defaultBackend = { service: { name: "api", port: { number: 80 } } };
  return ingress({ name: "front", ...SHOP, spec: { defaultBackend }, ...options });
}

export function driverOf({ driver }: Platform): KubeObject[] {
  return csiDriverInstall(driver).map((one) => withMetadata(one, driver.marks));
}
