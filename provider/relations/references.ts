import { bodyOf, isKind } from "../objects/bodies";
import { append, distinct, groupBy } from "../objects/collections";
import { isCustom, KIND, parseKindKey } from "../objects/kinds";
import type { LiveObject, ObjectRef } from "../objects/object";
import { perNamespace, perObject, perWorld, type World } from "../objects/world";
import { servicesAddressedIn } from "./network/addresses";
import { classObjectOf } from "./network/classes";

/** A value in a custom resource's spec that may be the name of another object. */
export interface Reference {
  /** The field that holds the name, such as `issuerRef` or `backupName`. */
  field: string;
  name: string;
  /** Set where the spec says it. Otherwise only the field's name tells the kind. */
  kind?: string;
  namespace?: string;
}

/** By convention, these point back at the object that made this one, which would make it again. */
const BACK_REFERENCE = /^(claim|consumer|owner)Ref(erence)?s?$/;
const KINDS_KNOWN_BY_FIELD = [
  KIND.secret,
  KIND.configMap,
  KIND.account,
  KIND.service,
  KIND.namespace,
  KIND.storageClass,
];

/** `beside` is the namespace that a neighbouring field gives, as `secretNamespace` does for `secretName`. */
function* referencesIn(value: unknown, field: string, beside?: string): Iterable<Reference> {
  if (typeof value === "string") yield { field, name: value, namespace: beside };
  if (typeof value !== "object" || value === null || BACK_REFERENCE.test(field)) return;
  if (Array.isArray(value)) {
    for (const item of value) yield* referencesIn(item, field, beside);
    return;
  }
  const fields = value as Record<string, unknown>;
  const { name, kind, namespace = beside } = fields;
  const text = (one: unknown): string | undefined => (typeof one === "string" && one !== "" ? one : undefined);
  if (typeof name === "string") yield { field, name, kind: text(kind), namespace: text(namespace) };
  for (const [key, inner] of Object.entries(value)) {
    const stem = key.replace(/(Name|Ref)s?$/, "");
    if (key !== "name") yield* referencesIn(inner, key, text(fields[`${stem}Namespace`]));
  }
}

/** Every text in the object's spec or status, with its field. It is empty if only the object's metadata was read. */
export function referencesOf({ body }: LiveObject, part: "spec" | "status" = "spec"): Reference[] {
  return [...referencesIn((body as Record<string, unknown> | undefined)?.[part], part)];
}

/** Whether the reference can mean an object of this kind: `project` an AppProject, `tokenSecretRef` a Secret. */
export function fitsKind(reference: Reference, target: Pick<LiveObject, "group" | "kind">): boolean {
  if (reference.kind !== undefined) return reference.kind === target.kind;
  const noun = reference.field.replace(/(Key)?(Ref|Reference|Name)s?$/, "").toLowerCase();
  const kind = target.kind.toLowerCase();
  // Cluster API calls a zone a failure domain.
  return [noun, noun.replace(/s$/, ""), noun.replace(/^failuredomain$/, "zone")].some((one) =>
    isCustom(target)
      ? one.endsWith(kind) || (one.length > 3 && kind.endsWith(one))
      : one.endsWith(kind) && isKind(target, ...KINDS_KNOWN_BY_FIELD),
  );
}

const objectsByName = perWorld((world) => groupBy(world.objects, ({ name }) => name));
const objectsByPlace = perNamespace((world, namespace) => groupBy(world.objectsIn([namespace]), ({ name }) => name));

/** The objects of that name, of any kind and in any namespace. */
export function objectsCalled(world: World, name: string): readonly LiveObject[] {
  return objectsByName(world).get(name) ?? [];
}

function resolve(world: World, user: LiveObject, reference: Reference): LiveObject[] {
  const { name, namespace = user.namespace } = reference;
  // A cluster-scoped object often names a Secret and leaves its namespace to the controller's settings.
  const candidates =
    namespace === undefined
      ? objectsCalled(world, name)
      : [namespace, undefined].flatMap((place) => objectsByPlace(world, place).get(name) ?? []);
  return candidates.filter((target) => target !== user && fitsKind(reference, target));
}

/** The live objects that a custom resource's spec names, and the Services whose addresses it holds. */
export const objectsNamedBy: (world: World, object: LiveObject) => readonly LiveObject[] = perObject((world, object) =>
  isCustom(object)
    ? distinct(
        referencesOf(object).flatMap((reference) => [
          ...resolve(world, object, reference),
          ...servicesAddressedIn(world, reference.name, { field: reference.field, namespace: object.namespace }),
        ]),
      )
    : [],
);

/** The objects that the spec points back at. Their finalizers delete what they have made or claimed. */
export function claimantsOf(world: World, object: LiveObject): LiveObject[] {
  const spec = isCustom(object) ? (object.body as { spec?: object } | undefined)?.spec : undefined;
  return Object.entries(spec ?? {})
    .flatMap(([field, value]) => (BACK_REFERENCE.test(field) ? [...referencesIn(value, "")] : []))
    .flatMap((reference) => (reference.kind === undefined ? [] : resolve(world, object, reference)));
}

const usersByUid = perWorld((world) => {
  const users = new Map<string, LiveObject[]>();
  for (const user of world.objects) {
    for (const named of distinct([...objectsNamedBy(world, user), classObjectOf(world, user)]))
      append(users, named.uid, user);
  }
  return users;
});

/** The objects that name this one, apart from its own children and owners, which go in an order of their own. */
export function objectsNaming(world: World, object: LiveObject): LiveObject[] {
  const owns = (owner: LiveObject, child: LiveObject): boolean => child.owners.some(({ uid }) => uid === owner.uid);
  return (usersByUid(world).get(object.uid) ?? []).filter((user) => !owns(object, user) && !owns(user, object));
}

/** The custom resources that a StorageClass's parameters name, such as a pool or an object store, in any namespace. */
export function storageNamedBy(world: World, storageClass: LiveObject): LiveObject[] {
  return Object.entries(bodyOf(storageClass, KIND.storageClass).parameters ?? {})
    .flatMap(([field, name]) => resolve(world, storageClass, { field, name }))
    .filter(isCustom);
}

/** The Secrets that a CSI driver is handed, as a class's parameters or a volume's or content's annotations name them. */
export function secretsNamedIn(settings: Readonly<Record<string, string>>): ObjectRef[] {
  return Object.entries(settings)
    .filter(([key, name]) => key.endsWith("-secret-name") && name && settings[`${key}space`])
    .map(([key, name]) => ({ ...parseKindKey(KIND.secret), namespace: settings[`${key}space`], name }));
}

/** Whether the kind or the finalizer's name suggests that the finalizer only waits until nothing uses the object. */
export function waitsForUsers(object: LiveObject, finalizer: string): boolean {
  return isCustom(object) && (object.kind.endsWith("Class") || /in-?use|exists|usage/i.test(finalizer));
}
