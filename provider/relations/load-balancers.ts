import { bodyOf, isKind } from "../objects/bodies";
import { isCustom, KIND, parseKindKey } from "../objects/kinds";
import type { LiveObject, ObjectRef } from "../objects/object";
import { perWorld, type World } from "../objects/world";
import type { Classes } from "./served";

export const LOAD_BALANCER_KINDS = {
  loadBalancer: KIND.service,
  ingress: KIND.ingress,
  gateway: KIND.gateway,
} as const;

export function isLoadBalancer(object: LiveObject): boolean {
  return isKind(object, KIND.ingress, KIND.gateway) || bodyOf(object, KIND.service).spec?.type === "LoadBalancer";
}

const defaultIngressClass = perWorld((world) => {
  const defaults = world
    .all(KIND.ingressClass)
    .filter(({ annotations }) => annotations["ingressclass.kubernetes.io/is-default-class"] === "true");
  return defaults.length === 1 ? defaults[0]?.name : undefined;
});

export function classOf(world: World, object: LiveObject): string | undefined {
  if (isKind(object, KIND.ingress)) {
    const named =
      object.annotations["kubernetes.io/ingress.class"] ?? bodyOf(object, KIND.ingress).spec?.ingressClassName;
    return named ?? defaultIngressClass(world);
  }
  return bodyOf(object, KIND.gateway).spec?.gatewayClassName ?? bodyOf(object, KIND.service).spec?.loadBalancerClass;
}

/** The kinds that these classes select from, each with its class names. */
export function classesByKind(classes: Classes | "all"): [kindKey: string, names: readonly string[] | "all"][] {
  return (["loadBalancer", "ingress", "gateway"] as const).flatMap((type): ReturnType<typeof classesByKind> => {
    const names = classes === "all" ? classes : classes[type];
    return names.length === 0 ? [] : [[LOAD_BALANCER_KINDS[type], names]];
  });
}

export function loadBalancersOf(world: World, classes: Classes | "all"): LiveObject[] {
  return classesByKind(classes).flatMap(([key, names]) =>
    world
      .all(key)
      .filter((one) => isLoadBalancer(one) && (names === "all" || names.includes(classOf(world, one) ?? ""))),
  );
}

const GATEWAY_LABEL = /^gateway\.[^/]+\/(owning-)?gateway-name$/;
const STACK_LABEL = /^(ingress|service|gateway)\.[^/]+\/stack-name$/;
const STACK_KINDS: Readonly<Record<string, string>> = { ...LOAD_BALANCER_KINDS, service: KIND.service };

/** Labels get copied about, so they count only on a balancer, or on a controller's own record of one. */
function parentKindIn(object: LiveObject, label: string): string | undefined {
  if (GATEWAY_LABEL.test(label))
    return isKind(object, KIND.service) && isLoadBalancer(object) ? KIND.gateway : undefined;
  const kind = STACK_KINDS[STACK_LABEL.exec(label)?.[1] ?? ""];
  return kind !== undefined && isCustom(object) ? kind : undefined;
}

/** The Gateway, Ingress or Service for which a controller generated the object, where only a label says so. */
export function generatedFor(object: LiveObject): ObjectRef | undefined {
  const { labels, namespace } = object;
  for (const [key, name] of Object.entries(labels)) {
    const kind = parentKindIn(object, key);
    if (kind !== undefined) return { ...parseKindKey(kind), namespace: labels[`${key}space`] ?? namespace, name };
  }
  return undefined;
}
