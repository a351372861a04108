// A key of `externalKinds` that is meant to keep a database, and has a slip in it, must not let that database be deleted.
import { distance } from "fastest-levenshtein";
import type { Policy } from "../../contract/request";
import { kindKey, resourceName, type ApiKind, type LiveObject } from "../../objects/object";
import { perWorld, type World } from "../../objects/world";
import type { RefusalReason } from "./wording";

const MOST_EDITS = 2;

const servedKeys = perWorld((world) => new Set(world.kinds.flatMap((kind) => [kind.group, kindKey(kind)])));

/** A key that matches nothing is no fault by itself, because one program may serve clusters with different add-ons. */
export function* misspelledKeys(world: World, policy: Policy, object: LiveObject): Iterable<RefusalReason> {
  const { externalKinds = {} } = policy;
  const kind = world.kindOf(object);
  if (!kind || Object.hasOwn(externalKinds, kindKey(kind))) return;
  for (const [key, consent] of Object.entries(externalKinds)) {
    const meant = consent === "delete" || servedKeys(world).has(key) ? undefined : meantBy(key.toLowerCase(), kind);
    if (meant === undefined || Object.hasOwn(externalKinds, meant)) continue;
    yield {
      code: "kept",
      object,
      text: "would be deleted",
      cause: `The external policy "${consent}" is given for ${key}, which the cluster does not serve`,
      advice: [{ text: `If ${meant} is meant, write that. If it is not, give ${meant} a policy of its own.` }],
    };
  }
}

/** The key for this kind that the text is close to, as a typing slip, as kubectl's spelling, or as a part of it. */
function meantBy(text: string, kind: ApiKind): string | undefined {
  const isNear = (name: string): boolean => distance(text, name.toLowerCase()) <= MOST_EDITS;
  if ([kindKey(kind), resourceName(kind)].some(isNear) || text === kind.kind.toLowerCase()) return kindKey(kind);
  return kind.group !== "" && (isNear(kind.group) || `.${kind.group}.`.includes(`.${text}.`)) ? kind.group : undefined;
}
