// What a stuck object names, what names it, and what its controller's reports name.
import type { Advice } from "../../contract/events";
import { bodyOf, isKind } from "../../objects/bodies";
import { distinct } from "../../objects/collections";
import { isCustom, KIND, parseKindKey } from "../../objects/kinds";
import { nameOf, qualifiedName, refKey, type ApiKind, type LiveObject, type ObjectRef } from "../../objects/object";
import { listed } from "../../objects/text";
import { perObject, type World } from "../../objects/world";
import { controllerOf } from "../../relations/controllers/controller";
import { controllerFinalizers } from "../../relations/finalizers";
import { domainOf } from "../../relations/controllers/domains";
import { containersOf } from "../../relations/containment";
import { fitsKind, objectsCalled, referencesOf, secretsNamedIn, type Reference } from "../../relations/references";
import { isVolumeOrContent } from "../../relations/storage/volumes";
import type { Group } from "./blocker";
import { soundsLikeWaiting, type Report } from "./reports";

const OBJECT_NAME = /^[a-z\d]([a-z\d.-]*[a-z\d])?$/;
const WORDS = /[a-z\d](?:[a-z\d.-]*[a-z\d])?/g;
/** Only these fields say by their name alone that they hold the name of an object. */
const NAMING_FIELD = /(Ref|Reference|Name|[sS]ecret)s?$/;
/** What a controller writes, or acts upon, is not something that it needs in order to clean up. */
const OUTPUT_FIELD = /^write|target|output|destination/i;

/** The objects that this one names, and that a complete read shows not to exist. */
export const missingReferencesOf: (world: World, object: LiveObject) => readonly ObjectRef[] = perObject(
  (world, object) => {
    const missing = [
      ...builtInReferencesOf(object).filter((ref) => world.at(ref) === undefined && !world.listFailureAt(ref)),
      ...(isCustom(object) ? referencesOf(object) : []).flatMap((reference) => missingTarget(world, object, reference)),
    ];
    return [...new Map(missing.map((ref) => [refKey(ref), ref])).values()];
  },
);

/** What the objects name that does not exist, if there is any such thing. */
export function missingReferences(
  world: World,
  objects: Group,
): { fact: string; names: string[]; advice: Advice } | undefined {
  const referrer = objects.find((object) => missingReferencesOf(world, object).length > 0);
  if (referrer === undefined) return undefined;
  const own = missingReferencesOf(world, referrer);
  const all = objects.flatMap((object) => missingReferencesOf(world, object));
  return {
    fact: `${nameOf(referrer)} names ${listed(own.map(nameOf))}, which ${own.length === 1 ? "does" : "do"} not exist`,
    names: all.map(({ name }) => name),
    advice: { text: `Create ${listed(all.map(nameOf))} again, as before, and let the controller finish.` },
  };
}

/** An Ingress's class, and the Secret that a driver is handed to delete a disk or a snapshot. */
function builtInReferencesOf(object: LiveObject): ObjectRef[] {
  const ingressClass = bodyOf(object, KIND.ingress).spec?.ingressClassName;
  if (ingressClass) return [{ ...parseKindKey(KIND.ingressClass), name: ingressClass }];
  return isVolumeOrContent(object) ? secretsNamedIn(object.annotations) : [];
}

/** Where a name with no namespace may be looked up: beside the object or its controller, or in a namespace that its spec gives. */
function namespacesMeantBy(world: World, object: LiveObject): string[] {
  const controllers = controllerFinalizers(object).flatMap((one) => controllerOf(world, object, one).workloads);
  const given = referencesOf(object).filter(({ field }) => /namespace$/i.test(field));
  return distinct([...[object, ...controllers].map(({ namespace }) => namespace), ...given.map(({ name }) => name)]);
}

function missingTarget(world: World, object: LiveObject, reference: Reference): ObjectRef[] {
  const { field, name, namespace = object.namespace } = reference;
  const isReference = reference.kind !== undefined || NAMING_FIELD.test(field) || field === "cluster";
  if (!isReference || OUTPUT_FIELD.test(field) || !OBJECT_NAME.test(name)) return [];
  const kinds = world.kinds.filter((kind) => fitsKind(reference, kind));
  const places = reference.namespace === undefined ? namespacesMeantBy(world, object) : [reference.namespace];
  // A field can fit several kinds. The object is missing only if none of them has it.
  const isFound =
    namespace === undefined
      ? objectsCalled(world, name).some((one) => fitsKind(reference, one))
      : kinds.some(({ group, kind }) => places.some((place) => world.at({ group, kind, namespace: place, name })));
  if (isFound || kinds.some((kind) => world.listFailureFor(kind, kind.namespaced ? namespace : undefined))) return [];
  const [kind] = kinds
    .filter((one) => reference.kind !== undefined || isPlausible(one, object))
    .sort(
      (a, b) => Number(b.group === object.group) - Number(a.group === object.group) || a.kind.length - b.kind.length,
    );
  return kind ? [{ group: kind.group, kind: kind.kind, namespace: kind.namespaced ? namespace : undefined, name }] : [];
}

/** A field such as `bucketName` usually names something outside the cluster, unless the same project has that kind. */
function isPlausible(kind: ApiKind, object: LiveObject): boolean {
  if (!isCustom(kind)) return isKind(kind, KIND.secret, KIND.configMap, KIND.account);
  return kind.kind !== object.kind && domainOf(kind.group) === domainOf(object.group);
}

/** The objects that the controller says it is waiting for. A report must give both the kind and the name. */
export function objectsAwaitedIn(world: World, object: LiveObject, reports: readonly Report[]): LiveObject[] {
  const containers = containersOf(world, object);
  const awaited = reports.filter(soundsLikeWaiting).flatMap(({ message }) => {
    const words = new Set(message.toLowerCase().match(/[a-z\d]+/g));
    const isMeant = (one: LiveObject): boolean =>
      [one.kind.toLowerCase(), world.kindOf(one)?.plural ?? ""].some((noun) => words.has(noun)) &&
      (one.namespace === (object.namespace ?? one.namespace) || message.includes(qualifiedName(one)));
    return distinct(message.match(WORDS) ?? []).flatMap((name) => objectsCalled(world, name).filter(isMeant));
  });
  return distinct(awaited).filter((one) => one !== object && !containers.includes(one));
}
