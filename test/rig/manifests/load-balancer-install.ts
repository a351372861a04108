import type { KubeObject } from "../api";
import { accountWithRights, crd, manifest, READ, rule, WRITE } from "./basics";
import { GATEWAY_API, GATEWAY_GROUP } from "./networking";
import { deployment } from "./workloads";

export interface LoadBalancerInstallOptions {
  name: string;
  namespace: string;
  /** The domain of its finalizers, classes and CRD. `k8s.aws` gives those of AWS's controller. */
  domain?: string;
  /** Adds a GatewayClass. Apply `gatewayCrds()` first. */
  gateways?: boolean;
}

export function loadBalancerNames({ name, domain = `${name}.example.com` }: LoadBalancerInstallOptions) {
  return {
    domain,
    bindingGroup: `elbv2.${domain}`,
    loadBalancerClass: `service.${domain}/nlb`,
    ingressController: `ingress.${domain}/alb`,
    gatewayController: `gateway.${domain}/alb`,
  };
}

export function loadBalancerInstall(options: LoadBalancerInstallOptions): KubeObject[] {
  const { name, namespace, gateways } = options;
  const { bindingGroup, loadBalancerClass, ingressController, gatewayController } = loadBalancerNames(options);
  const change = ["update", "patch"];
  const gatewayRules = [
    rule(GATEWAY_GROUP, ["gateways", "gatewayclasses"], [...READ, ...change]),
    rule(GATEWAY_GROUP, ["gateways/status", "gateways/finalizers"], change),
    rule("", "services", ["create", "delete"]),
  ];
  const args = [`--ingress-class=${name}`, `--load-balancer-class=${loadBalancerClass}`];
  const gatewayClass = { spec: { controllerName: gatewayController } };
  return [
    crd({ group: bindingGroup, kind: "TargetGroupBinding", version: "v1beta1" }),
    manifest("networking.k8s.io/v1", "IngressClass", { name }, { spec: { controller: ingressController } }),
    ...(gateways ? [manifest(GATEWAY_API, "GatewayClass", { name }, gatewayClass)] : []),
    ...accountWithRights(name, namespace, [
      rule("", "services", [...READ, ...change]),
      rule("", "services/status", change),
      rule("", "events", ["create", "patch"]),
      rule("networking.k8s.io", "ingresses", [...READ, ...change]),
      rule("networking.k8s.io", "ingresses/status", change),
      rule("networking.k8s.io", "ingressclasses", READ),
      rule(bindingGroup, "targetgroupbindings", WRITE),
      rule(bindingGroup, "targetgroupbindings/status", change),
      ...(gateways ? gatewayRules : []),
    ]),
    deployment({
      name,
      namespace,
      account: name,
      podSpec: { containers: [{ name: "controller", image: `registry.example.com/${name}:1.0`, args }] },
    }),
  ];
}
