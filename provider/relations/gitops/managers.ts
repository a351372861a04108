import { KIND, parseKindKey } from "../../objects/kinds";
import type { LiveObject } from "../../objects/object";
import { APPLY_SET_ID, NAMESPACE_ID, ownerNamedIn, PART_OF, SET_MANAGER_PREFIX } from "../../objects/own-marks";
import type { World } from "../../objects/world";
import { HELM } from "../../profiles/helm";
import { describeGitOpsParentOf } from "./gitops";
import { isHelmHook, mayBeHookOf, releaseRecordsIn } from "./helm";

/**
 * The stack or set in whose state the object is, where it may be protected. Importing an object writes nothing to it,
 * so that shows only in `uidsInState`, which are those of the stack that is being destroyed.
 */
export function managingStackOf(
  world: World,
  object: LiveObject,
  uidsInState?: ReadonlySet<string>,
): string | undefined {
  const { labels, annotations, managers } = object;
  const owner = ownerNamedIn(object);
  const named = owner && `${owner.title} of stack ${owner.stack}`;
  if (PART_OF in labels || APPLY_SET_ID in labels) return named ?? "a set";
  const isPulumis = (manager: string): boolean => {
    if (HELM.pulumisFieldManager.test(manager)) return !isHookOfUninstalledRelease(world, object);
    // What a set has let go of keeps that set's field manager.
    if (manager.startsWith(SET_MANAGER_PREFIX)) return false;
    // A controller may copy the annotation to what it makes, but does not write under that name.
    return manager.startsWith("pulumi") || manager === annotations["pulumi.com/patchFieldManager"];
  };
  const byPulumi =
    uidsInState?.has(object.uid) ||
    labels["app.kubernetes.io/managed-by"] === "pulumi" ||
    "pulumi.com/autonamed" in annotations ||
    NAMESPACE_ID in labels ||
    managers.some(isPulumis);
  return byPulumi ? (named ?? "a Pulumi stack") : undefined;
}

/** Helm does not delete a hook with its release. */
function isHookOfUninstalledRelease(world: World, object: LiveObject): boolean {
  if (!isHelmHook(object) || world.listFailureFor(parseKindKey(KIND.secret), object.namespace)) return false;
  return !releaseRecordsIn(world).some(
    (record) => record.object.managers.some((one) => HELM.pulumisFieldManager.test(one)) && mayBeHookOf(object, record),
  );
}

/** Whatever seems to put the object back after it is deleted. */
export function recreatorOf(object: LiveObject): string | undefined {
  const { managers, owners } = object;
  const parent = describeGitOpsParentOf(object);
  if (parent !== undefined) return parent;
  const [owner] = owners;
  if (owner !== undefined) return `${owner.kind} ${owner.name}`;
  return managers.length > 0 ? `field manager ${managers.join(", ")}` : undefined;
}
