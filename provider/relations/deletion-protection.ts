// A setting by which a user has told a controller or a cloud not to delete what an object stands for.
import { distinct } from "../objects/collections";
import { nameOf, type LiveObject } from "../objects/object";
import { perObject, type World } from "../objects/world";
import { classObjectOf } from "./network/classes";
import { isLoadBalancer, parametersRefOf } from "./network/load-balancers";

/** The setting has a key of its own, or is one item in an annotation's list of attributes. */
const PROTECTION =
  /(^|[\s,/._-])(?<!(disable|skip|ignore|bypass|override|no)[-_.])(delet(e|ion)[-_.]?protect(ion|ed)|prevent[-_.]?(delet(e|ion)|destroy))([-_.]?enabled)?\s*=\s*(true|enabled|always)\s*(,|$)/i;

export interface Protection {
  /** The object that has the setting: the protected one, or the parameters of its class. */
  source: LiveObject;
  /** A clause, such as "annotation example.com/prevent-deletion says true". */
  setting: string;
}

export function deletionProtectionsOf(world: World, object: LiveObject): Protection[] {
  const marks = Object.entries({ ...object.labels, ...object.annotations })
    .filter(([key, value]) => PROTECTION.test(`${key}=${value}`) || PROTECTION.test(value))
    .map(([key, value]) => `${key in object.annotations ? "annotation" : "label"} ${key} says ${value}`);
  const users = isLoadBalancer(object) ? distinct([object, classObjectOf(world, object)]) : [];
  const parameters = distinct(distinct(users.map(parametersRefOf)).map((ref) => world.at(ref)));
  return [
    ...marks.map((setting) => ({ source: object, setting })),
    ...parameters.flatMap((source) => protectionsInSpec(world, source)),
  ];
}

const protectionsInSpec = perObject((_, source): Protection[] =>
  [...settingsIn((source.body as { spec?: unknown } | undefined)?.spec)]
    .filter((setting) => PROTECTION.test(setting))
    .map((setting) => ({ source, setting: `${nameOf(source)} sets ${setting}` })),
);

/** Each field as `name=value`. An item with a `key` and a `value` counts as a field. */
function* settingsIn(value: unknown): Iterable<string> {
  if (typeof value !== "object" || value === null) return;
  if ("key" in value && "value" in value) yield `${String(value.key)}=${String(value.value)}`;
  for (const [field, inner] of Object.entries(value)) {
    if (typeof inner === "object") yield* settingsIn(inner);
    else yield `${field}=${String(inner)}`;
  }
}
