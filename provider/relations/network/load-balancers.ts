import { bodyOf, isKind } from "../../objects/bodies";
import { distinct } from "../../objects/collections";
import { isCustom, KIND, parseKindKey } from "../../objects/kinds";
import type { GroupKind, LiveObject, ObjectRef } from "../../objects/object";
import { perWorld, type World } from "../../objects/world";
import { namesInProfiles } from "../facts";
import { controllerFinalizers } from "../finalizers";
import type { Classes } from "../controllers/served";

export const LOAD_BALANCER_KINDS = {
  loadBalancer: KIND.service,
  ingress: KIND.ingress,
  gateway: KIND.gateway,
} as const;

/** Whether the kind and the spec alone show a load balancer, so that a manifest can be asked too. */
export function asksForBalancer(kind: GroupKind, body: object | undefined): boolean {
  if (!isKind(kind, KIND.service)) return isKind(kind, KIND.ingress, KIND.gateway);
  return (body as { spec?: { type?: unknown } } | undefined)?.spec?.type === "LoadBalancer";
}

export function isLoadBalancer(object: LiveObject): boolean {
  if (asksForBalancer(object, object.body)) return true;
  if (!isKind(object, KIND.service)) return false;
  // Some controllers also make a load balancer for a Service of another type, if an annotation asks for one.
  const finalizers = controllerFinalizers(object);
  const annotations = bodyOf(object, KIND.service).spec?.type === "NodePort" ? Object.keys(object.annotations) : [];
  const mentions = [...finalizers, ...annotations].some((name) => /load-?balancer/i.test(name));
  const isNamedForServices = finalizers.some((name) => kindNamedIn(name, "balancerFinalizers") === KIND.service);
  return finalizers.length > 0 && (mentions || isNamedForServices || addressesOf(object).length > 0);
}

/** A Service and an Ingress publish their addresses under `loadBalancer`, and a Gateway under `addresses`. */
interface AddressStatus {
  loadBalancer?: { ingress?: { ip?: string; hostname?: string }[] };
  addresses?: { value?: string }[];
}

export function addressesOf(object: LiveObject): string[] {
  const { loadBalancer, addresses } = (object.body as { status?: AddressStatus } | undefined)?.status ?? {};
  return distinct([
    ...(loadBalancer?.ingress ?? []).map(({ hostname, ip }) => hostname ?? ip),
    ...(addresses ?? []).map(({ value }) => value),
  ]);
}

const SAYS_TO_KEEP = /load-?balancer-(disown|preserve(-lb-on-delete)?|externally-managed)$/;

/** The annotation which tells the controller to let the object go, and to leave its load balancer in the cloud. */
export function annotationThatKeepsBalancer({ annotations }: LiveObject): string | undefined {
  const keeps = ([key, value]: [string, string]): boolean =>
    /^(1|t|true)$/i.test(value) && (SAYS_TO_KEEP.test(key) || namesInProfiles("keepsBalancerIfTrue").includes(key));
  return (
    Object.entries(annotations).find(keeps)?.[0] ??
    namesInProfiles("keepsBalancerIfSet").find((key) => annotations[key])
  );
}

const defaultIngressClass = perWorld((world) => {
  const defaults = world
    .all(KIND.ingressClass)
    .filter(({ annotations }) => annotations["ingressclass.kubernetes.io/is-default-class"] === "true");
  return defaults.length === 1 ? defaults[0]?.name : undefined;
});

/** The class that a Service, an Ingress or a Gateway itself names. */
export function namedClassOf(object: LiveObject): string | undefined {
  if (isKind(object, KIND.ingress))
    return object.annotations["kubernetes.io/ingress.class"] ?? bodyOf(object, KIND.ingress).spec?.ingressClassName;
  return bodyOf(object, KIND.gateway).spec?.gatewayClassName ?? bodyOf(object, KIND.service).spec?.loadBalancerClass;
}

/** An Ingress that names no class may be served as one of the default class. That is enough to order by, but not to delete. */
export function classOf(world: World, object: LiveObject): string | undefined {
  return namedClassOf(object) ?? (isKind(object, KIND.ingress) ? defaultIngressClass(world) : undefined);
}

/** The object with the settings of an IngressClass, a GatewayClass or a Gateway. */
export function parametersRefOf(object: LiveObject): ObjectRef | undefined {
  const ref =
    bodyOf(object, KIND.ingressClass).spec?.parameters ??
    bodyOf(object, KIND.gatewayClass).spec?.parametersRef ??
    bodyOf(object, KIND.gateway).spec?.infrastructure?.parametersRef;
  if (ref?.kind === undefined || ref.name === undefined) return undefined;
  const namespace = ref.namespace ?? object.namespace;
  return { group: ref.apiGroup ?? ref.group ?? "", kind: ref.kind, namespace, name: ref.name };
}

/** The kinds that these classes select from, each with its class names. */
export function classesByKind(classes: Classes | "all"): [kindKey: string, names: readonly string[] | "all"][] {
  return (["loadBalancer", "ingress", "gateway"] as const).flatMap((type): ReturnType<typeof classesByKind> => {
    const names = classes === "all" ? classes : classes[type];
    return names.length === 0 ? [] : [[LOAD_BALANCER_KINDS[type], names]];
  });
}

const GATEWAY_LABEL = /^gateway\.[^/]+\/(owning-)?gateway-name$/;
const KINDS_BY_WORD: Readonly<Record<string, string>> = { ...LOAD_BALANCER_KINDS, service: KIND.service };

/** The kind that a label or finalizer such as `ingress.example.com/NAME` starts with, if a profile lists that NAME. */
function kindNamedIn(key: string, fact: "parentLabels" | "balancerFinalizers"): string | undefined {
  const [, word, name = ""] = /^(ingress|service|gateway)\.[^/]+\/(.+)$/.exec(key) ?? [];
  return word !== undefined && namesInProfiles(fact).includes(name) ? KINDS_BY_WORD[word] : undefined;
}

/** Labels get copied about, so they count only on a balancer, or on a controller's own record of one. */
function parentKindIn(object: LiveObject, label: string): string | undefined {
  if (GATEWAY_LABEL.test(label))
    return isKind(object, KIND.service) && isLoadBalancer(object) ? KIND.gateway : undefined;
  return isCustom(object) ? kindNamedIn(label, "parentLabels") : undefined;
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
