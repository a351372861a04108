// Whether one object's labels and annotations name another. That is a sign at best, and never selects anything for deletion.
import { isKind } from "../objects/bodies";
import { groupBy } from "../objects/collections";
import { isCustom, KIND } from "../objects/kinds";
import type { LiveObject } from "../objects/object";
import { perObject, type World } from "../objects/world";
import { domainOf } from "./controllers/domains";
import { controllerFinalizers } from "./finalizers";
import { isPlatformsMark } from "./platform";
import { fitsKind } from "./references";

/** How surely a label means an object. Each level includes those before it. */
export const Naming = {
  none: 0,
  /** A label has its name, as `team: web` does. */
  name: 1,
  /** The key is from its project, as `example.io/tier` is. */
  project: 2,
  /** The key says its kind, as `example.io/bundle` does, or the value says its namespace. */
  likely: 3,
  /** The key says its kind, and its namespace agrees. A UID is this sure under any key. */
  sure: 4,
} as const;

interface Mention {
  key: string;
  name: string;
  /** Set where the value or a neighbouring key says it. */
  namespace?: string;
}

/** Tools join a kind, a namespace and a name with all sorts of separators. */
export const segmentsOf = (text: string): string[] => text.split(/[:/_,]/);

const mentionsIn = perObject((_world, { labels, annotations, name: own, namespace: home }) => {
  const all = { ...annotations, ...labels };
  const mentions = Object.entries(all).flatMap(([key, text]): Mention[] => {
    // Prose and JSON mention many things.
    if (/\s|^[{[]/.test(text)) return [{ key, name: text }];
    // With no value, the key has the name.
    const inKey = ["", "true"].includes(text) ? segmentsOf(key).slice(1) : undefined;
    return (inKey ?? text.split(",")).flatMap((value) => {
      const parts = segmentsOf(value);
      const inner = parts.map((name, index) => ({ key, name, namespace: parts[index - 1] }));
      // A tracking id starts with its tool's object, and ends with the labelled object itself.
      const others = inner.filter(
        ({ name }, index) => (index === 0 && parts.length > 2) || (name !== home && (index === 0 || name !== own)),
      );
      return [{ key, name: value, namespace: all[`${key}space`] }, ...(parts.length > 1 ? others : [])];
    });
  });
  return groupBy(mentions, ({ name }) => name);
});

/**
 * Whatever in the object's labels and annotations may be a name. An index of these finds the objects for `namingOf`.
 * With `project`, each name also comes after its key's project, since common names would crowd an index.
 */
export function namesInLabels(world: World, object: LiveObject, { project = false } = {}): string[] {
  const mentions = mentionsIn(world, object);
  const qualified = project ? [...mentions.values()].flat().map(({ key, name }) => `${domainOf(key)} ${name}`) : [];
  return [...mentions.keys(), ...qualified];
}

/** What a label may call the object. A label's value cannot hold a slash, so other signs join it to its namespace. */
export function labelValuesFor({ uid, name, namespace }: LiveObject): string[] {
  const joined = namespace ? [...["/", ".", "_"].map((sign) => namespace + sign + name), `${name}.${namespace}`] : [];
  return [uid, name, ...joined];
}

/** `aliases` are further names of `named` that hold in every namespace, such as that of its group of load balancers. */
export function namingOf(world: World, labelled: LiveObject, named: LiveObject, aliases: string[] = []): number {
  const mentions = mentionsIn(world, labelled);
  if (mentions.has(named.uid)) return Naming.sure;
  const levelOf = ({ key, name, namespace }: Mention): number => {
    const isAboutOther = /namespace$/i.test(key) || isPlatformsMark(key, name);
    if (isAboutOther || !projectsOf(named, labelled).includes(domainOf(key)))
      return key in labelled.labels ? Naming.name : Naming.none;
    const isQualified = name !== named.name || aliases.includes(name) || (namespace ?? "") === named.namespace;
    if (!saysKind(key, named)) return isQualified ? Naming.likely : Naming.project;
    if (isQualified || named.namespace === undefined) return Naming.sure;
    if (namespace !== undefined && namespace.toLowerCase() !== named.kind.toLowerCase()) return Naming.project;
    const isNear = [undefined, named.namespace].includes(labelled.namespace) || mentions.has(named.namespace);
    return isNear ? Naming.sure : Naming.likely;
  };
  const names = [...labelValuesFor(named), ...aliases];
  return Math.max(Naming.none, ...names.flatMap((name) => mentions.get(name) ?? []).map(levelOf));
}

/** Any project may act on Kubernetes' own kinds, so for those the labelled object's project counts. */
function projectsOf(named: LiveObject, labelled: LiveObject): string[] {
  const isStandard = !isCustom(named) || isKind(named, KIND.gateway);
  return [named.group, ...(isStandard ? [labelled.group, ...controllerFinalizers(labelled)] : [])].map(domainOf);
}

export function wordsIn(text: string): string[] {
  return text.split(/[^a-zA-Z]+|(?<=[a-z])(?=[A-Z])/).map((word) => word.toLowerCase());
}

const OWNER_WORDS = /^(name|uid|id|owner|parent|part|of|managed|by|app|instance|release|tracking)$/;

/** `example.io/bundle`, `bundle.example.io/anything` and `example.io/owner` say Bundle, and `example.io/bundle-type` does not. */
function saysKind(key: string, named: LiveObject): boolean {
  const [prefix = "", name] = key.split("/");
  if (name === undefined) return false;
  const kind = named.kind.toLowerCase();
  const words = wordsIn(name);
  const noun = words.filter((word) => word === kind || !OWNER_WORDS.test(word)).join("");
  if (prefix.startsWith(`${kind}.`) || (noun === "" && prefix === named.group)) return true;
  return noun.endsWith(kind) || fitsKind({ field: noun, name }, named);
}
