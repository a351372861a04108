import { bodyOf, isKind } from "../objects/bodies";
import { KIND } from "../objects/kinds";
import type { LiveObject } from "../objects/object";
import type { World } from "../objects/world";
import { classOf } from "./load-balancers";
import { hasNamedRight } from "./rbac";
import { settingsOf } from "./workloads";

/** How a controller is told its class, and the status that it then writes. */
const CLASS_FLAGS = {
  ingress: { flag: /^--?ingress-class(-name)?$/, group: "networking.k8s.io", resource: "ingresses/status" },
  loadBalancer: { flag: /^--?(load-?balancer|lb)-class$/, group: "", resource: "services/status" },
  gateway: { flag: /^--?gateway-?class(-name)?$/, group: "gateway.networking.k8s.io", resource: "gateways/status" },
};

/** The classes that its arguments name. One that writes no status, as a DNS publisher, only filters by them. */
export function classesNamedBy(world: World, workload: LiveObject, type: keyof typeof CLASS_FLAGS): string[] {
  const { flag, ...status } = CLASS_FLAGS[type];
  if (!hasNamedRight(world, workload, { ...status, verbs: ["update", "patch"] })) return [];
  return settingsOf(workload).flatMap((setting, index, settings) => {
    const [name = "", value = settings[index + 1]] = setting.split("=");
    return flag.test(name) && value && !/^-|\$\(/.test(value) ? [value] : [];
  });
}

export function classObjectOf(world: World, user: LiveObject): LiveObject | undefined {
  if (isKind(user, KIND.ingress)) return world.find(KIND.ingressClass, classOf(world, user));
  if (isKind(user, KIND.gateway)) return world.find(KIND.gatewayClass, classOf(world, user));
  return (
    world.find(KIND.storageClass, bodyOf(user, KIND.claim, KIND.volume).spec?.storageClassName) ??
    world.find(KIND.snapshotClass, bodyOf(user, KIND.snapshot, KIND.snapshotContent).spec?.volumeSnapshotClassName)
  );
}
