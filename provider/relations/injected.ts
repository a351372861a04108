import { isKind } from "../objects/bodies";
import { groupBy } from "../objects/collections";
import { KIND } from "../objects/kinds";
import { isTerminating, kindKey, type LiveObject } from "../objects/object";
import { perWorld, type World } from "../objects/world";
import { PROFILES } from "../profiles/index";
import { managingStackOf } from "./gitops/managers";

/** These hold no storage and run nothing, so nothing is left behind when they go with their namespace. */
const KINDS = [KIND.configMap, KIND.secret, KIND.account, KIND.role, KIND.roleBinding];

/** Two namespaces can hold the same name by chance, and on a new cluster they may be the only ones. */
const FEWEST_COPIES = 3;

const KNOWN = new Set(PROFILES.flatMap(({ injected }) => injected?.names ?? []));

const nameWithKind = (object: LiveObject): string => `${kindKey(object)}/${object.name}`;

const inEveryNamespace = perWorld((world) => {
  // Controllers often leave Kubernetes' own namespaces out.
  const namespaces = world.all(KIND.namespace).filter((one) => !isTerminating(one) && !one.name.startsWith("kube-"));
  const groups = groupBy(world.all(...KINDS), (one) => [nameWithKind(one), ...one.managers.toSorted()].join(" "));
  const everywhere = [...groups.values()].filter((copies) => {
    if (copies.length < Math.max(FEWEST_COPIES, namespaces.length) || namespaces.length === 0) return false;
    const withCopy = new Set(copies.map(({ namespace }) => namespace));
    return namespaces.every(({ name }) => withCopy.has(name));
  });
  return new Set(everywhere.flat());
});

/**
 * Whether a controller puts the object into each new namespace, as a service mesh does its root certificate. Without a
 * profile, that shows in every namespace having one of that name, written by the same field managers.
 */
export function isInjected(world: World, object: LiveObject): boolean {
  if (!isKind(object, ...KINDS) || managingStackOf(world, object) !== undefined) return false;
  if (KNOWN.has(nameWithKind(object)) || inEveryNamespace(world).has(object)) return true;
  // An injected ServiceAccount may own a token or a pull secret, whose name is random.
  const owners = object.owners.map(({ uid }) => world.byUid(uid));
  const isInjectedAccount = (owner?: LiveObject): boolean =>
    !!owner && isKind(owner, KIND.account) && isInjected(world, owner);
  return isKind(object, KIND.secret) && owners.length > 0 && owners.every(isInjectedAccount);
}
