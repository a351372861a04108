import { KIND, parseKindKey } from "../../objects/kinds";
import type { LiveObject } from "../../objects/object";
import { perWorld, type World } from "../../objects/world";
import { describeGitOpsParentOf } from "./gitops";

/** Helm takes its field manager's name from the program that runs it, which for a `Release` is Pulumi's provider. */
const RELEASE_MANAGER = /^pulumi-resource-kubernetes(\.exe)?$/;

/**
 * The stack or set in whose state the object is, where it may be protected. Importing an object writes nothing to it,
 * so that shows only in `uidsInState`, which are those of the stack that is being destroyed.
 */
export function stateHolderOf(world: World, object: LiveObject, uidsInState?: ReadonlySet<string>): string | undefined {
  const { labels, annotations, managers } = object;
  const [owner, stack] = ["owner", "stack"].map((key) => annotations[`pulumi-kubernetes-teardown/${key}`]);
  const named = owner && stack ? `${owner} of stack ${stack}` : undefined;
  if ("applyset.kubernetes.io/part-of" in labels || "applyset.kubernetes.io/id" in labels) return named ?? "a set";
  const isPulumis = (manager: string): boolean => {
    if (RELEASE_MANAGER.test(manager)) return !isHookOfUninstalledRelease(world, object);
    // What a set has let go of keeps that set's field manager.
    if (manager.startsWith("pulumi-teardown-")) return false;
    // A controller may copy the annotation to what it makes, but does not write under that name.
    return manager.startsWith("pulumi") || manager === annotations["pulumi.com/patchFieldManager"];
  };
  const byPulumi =
    uidsInState?.has(object.uid) ||
    labels["app.kubernetes.io/managed-by"] === "pulumi" ||
    "pulumi.com/autonamed" in annotations ||
    "pulumi-kubernetes-teardown/namespace-id" in labels ||
    managers.some(isPulumis);
  return byPulumi ? (named ?? "a Pulumi stack") : undefined;
}

/** Helm keeps each revision of a release in a Secret, or in a ConfigMap if it is told to. */
const releaseRecords = perWorld((world) =>
  world
    .all(KIND.secret, KIND.configMap)
    .filter(({ labels, managers }) => labels.owner === "helm" && managers.some((one) => RELEASE_MANAGER.test(one))),
);

/** Helm does not delete a hook with its release, and does not record on the hook which release that was. */
function isHookOfUninstalledRelease(world: World, { annotations, labels, namespace }: LiveObject): boolean {
  if (!("helm.sh/hook" in annotations) || world.listFailureFor(parseKindKey(KIND.secret), namespace)) return false;
  const release = labels["app.kubernetes.io/instance"] ?? labels.release;
  return !releaseRecords(world).some((record) =>
    release === undefined ? namespace === undefined || record.namespace === namespace : record.labels.name === release,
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
