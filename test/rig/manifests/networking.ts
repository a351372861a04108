import type { Json, KubeObject } from "../api";
import { crd, manifest, type Metadata } from "./basics";

export const GATEWAY_GROUP = "gateway.networking.k8s.io";
export const GATEWAY_API = `${GATEWAY_GROUP}/v1`;

type Classed = Metadata & { className?: string; spec?: Json };

export function service(options: Metadata & { spec?: Json }): KubeObject {
  return manifest("v1", "Service", options, { spec: { ports: [{ port: 80 }], ...options.spec } });
}

export function loadBalancerService(options: Classed): KubeObject {
  return service({ ...options, spec: { type: "LoadBalancer", loadBalancerClass: options.className, ...options.spec } });
}

export function ingress(options: Classed): KubeObject {
  const defaultBackend = { service: { name: options.name, port: { number: 80 } } };
  const spec = { ingressClassName: options.className, defaultBackend, ...options.spec };
  return manifest("networking.k8s.io/v1", "Ingress", options, { spec });
}

export function gateway(options: Classed): KubeObject {
  const listeners = [{ name: "http", protocol: "HTTP", port: 80 }];
  const spec = { gatewayClassName: options.className, listeners, ...options.spec };
  return manifest(GATEWAY_API, "Gateway", options, { spec });
}

export function gatewayCrds(): KubeObject[] {
  return [
    crd({ group: GATEWAY_GROUP, kind: "GatewayClass", scope: "Cluster" }),
    crd({ group: GATEWAY_GROUP, kind: "Gateway" }),
  ];
}
