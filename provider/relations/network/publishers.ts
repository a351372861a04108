import { append, cached, distinct } from "../../objects/collections";
import { bodyOf, isKind } from "../../objects/bodies";
import { isCustom, KIND, parseKindKey } from "../../objects/kinds";
import { kindKey, type GroupKind, type LiveObject } from "../../objects/object";
import { perWorld, type World } from "../../objects/world";
import { EXTERNAL_DNS } from "../../profiles/external-dns";
import { hasNamedRight, namesRight, workloadsGranted } from "../controllers/rbac";
import { referencesOf } from "../references";
import { isScaledToZero } from "../running";
import { containersIn, repositoryOf, settingsOf } from "../workloads";

const HOST_ANNOTATION = /(host|domain)(name)?s?$/i;

const watcherCache = perWorld(() => new Map<string, LiveObject[]>());

/** The workloads that watch the object's kind and may not change it, so that they can set no finalizer on it. */
function watchersOf(world: World, object: GroupKind): LiveObject[] {
  const kind = world.kindOf(object);
  if (kind === undefined) return [];
  const right = (...verbs: string[]) => ({ group: kind.group, resource: kind.plural, verbs });
  return cached(watcherCache(world), kindKey(kind), () =>
    workloadsGranted(world, (grant) => namesRight(grant, right("watch"))).filter(
      (workload) => !hasNamedRight(world, workload, right("update", "patch")),
    ),
  );
}

/** Whether the workload is told to publish objects of this kind. */
function hasSource(workload: LiveObject, object: GroupKind): boolean {
  const isSource = (source: string): boolean =>
    source.endsWith(object.kind.toLowerCase()) ||
    (kindKey(object) === KIND.gateway && source.startsWith(EXTERNAL_DNS.routeSourcePrefix));
  return EXTERNAL_DNS.options.kinds.some((name) => optionsOf(workload, name).some(isSource));
}

/** Whether an annotation such as `NAME.example.com/hostname` is addressed to a program called NAME. */
function isAddressedTo(workload: LiveObject, { annotations }: LiveObject): boolean {
  const programs = containersIn(workload).map((container) => repositoryOf(container).split("/").pop());
  return Object.keys(annotations).some(
    (key) => HOST_ANNOTATION.test(key) && [workload.name, ...programs].includes(key.split(".")[0]),
  );
}

/**
 * The workloads that copy the object's address to somewhere outside the cluster, such as a DNS zone, and set no
 * finalizer. Each removes its copy at some time after the object is gone, and the API does not show when.
 */
export function publishersOf(world: World, object: LiveObject): LiveObject[] {
  const isAnnotated = Object.keys(object.annotations).some((key) => HOST_ANNOTATION.test(key));
  const hasAddress = isKind(object, KIND.ingress) || isCustom(object) || (isKind(object, KIND.service) && isAnnotated);
  if (!hasAddress) return [];
  return watchersOf(world, object).filter((one) => hasSource(one, object) || isAddressedTo(one, object));
}

/** Every workload that is told to publish load balancers, whether or not there is one now. */
export function allPublishers(world: World): LiveObject[] {
  const kinds = [KIND.service, KIND.ingress, KIND.gateway].map(parseKindKey);
  return distinct(kinds.flatMap((kind) => watchersOf(world, kind).filter((workload) => hasSource(workload, kind))));
}

/** Each publisher of these objects, with those that it publishes. */
export function publishedAmong(world: World, objects: Iterable<LiveObject>): Map<LiveObject, LiveObject[]> {
  const published = new Map<LiveObject, LiveObject[]>();
  for (const object of objects)
    for (const publisher of publishersOf(world, object)) append(published, publisher, object);
  return published;
}

export const ROUTE_KINDS = ["HTTPRoute", "TLSRoute"].map((kind) => `${kind}.gateway.networking.k8s.io`);

/** The host names that an object's annotations, an Ingress's rules or a Gateway's route ask for. */
export function hostNamesOf(object: LiveObject): string[] {
  const annotated = Object.entries(object.annotations).flatMap(([key, value]) =>
    HOST_ANNOTATION.test(key) ? value.split(",").map((name) => name.trim()) : [],
  );
  const ofRoute = isKind(object, ...ROUTE_KINDS)
    ? referencesOf(object).filter(({ field }) => field === "hostnames")
    : [];
  const ofRules = (bodyOf(object, KIND.ingress).spec?.rules ?? []).flatMap(({ host }) => host ?? []);
  return [...annotated, ...ofRules, ...ofRoute.map(({ name }) => name)];
}

/** The values of an option, as `--name=VALUE`, `--name VALUE` or a variable. A bare flag is `true`. */
function optionsOf(workload: LiveObject, name: string): string[] {
  const words = settingsOf(workload).flatMap((setting) => setting.split(/[=\s]+/));
  const flags = words.flatMap((word, index) => {
    if (word !== `--${name}` && word !== `-${name}`) return [];
    const next = words[index + 1];
    return next === undefined || next.startsWith("-") ? "true" : next;
  });
  const variables = containersIn(workload).flatMap(({ env = [] }) => env);
  const variable = variables.find((one) => one.name?.endsWith(EXTERNAL_DNS.variablePrefix + name.toUpperCase()));
  return flags.length > 0 ? flags : (variable?.value?.trim().split(/\s+/) ?? []);
}

interface Sync {
  /** Why it will not remove any record. */
  keepsBecause?: string;
  interval?: string;
  /** The interval if none is given. One that follows events needs no longer than this either. */
  usualSeconds: number;
  followsEvents: boolean;
}

export function syncOf(publisher: LiveObject): Sync {
  const { options, neverDeletes, defaultIntervalSeconds: usualSeconds } = EXTERNAL_DNS;
  const given = (name: string): string | undefined => optionsOf(publisher, name).at(-1);
  const sync = {
    interval: given(options.interval),
    usualSeconds,
    followsEvents: given(options.followsEvents) === "true",
  };
  const policy = given(options.policy) ?? "";
  if (neverDeletes.test(policy)) return { ...sync, keepsBecause: `has the policy ${policy}, which never deletes` };
  return isScaledToZero(publisher) ? { ...sync, keepsBecause: "is scaled to 0" } : sync;
}
