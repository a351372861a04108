import { append, distinct, groupBy, sortedByName } from "../../objects/collections";
import { KIND, parseKindKey } from "../../objects/kinds";
import { isTerminating, kindKey, qualifiedName, refKey, type LiveObject, type ObjectRef } from "../../objects/object";
import { perObject, perWorld, type World } from "../../objects/world";
import { PROFILES } from "../../profiles/index";
import type { GitOpsTool, Tracking } from "../../profiles/profile";
import { domainOf } from "../controllers/domains";
import { leavesNothingOutside } from "../facts";
import { controllerFinalizers } from "../finalizers";
import { isScaledToZero } from "../running";
import { containersIn, repositoryOf, settingsOf, topWorkloads } from "../workloads";

const TOOLS = new Map(PROFILES.flatMap(({ gitOps = [] }) => gitOps).map((tool) => [tool.kind, tool]));

/** The kinds of GitOps parents. */
export const GITOPS_KINDS: readonly string[] = [...TOOLS.keys()];

/** A GitOps parent, and the live objects that it manages in this cluster. */
export interface GitOpsParent extends Tracking {
  tool: GitOpsTool;
  managed: readonly LiveObject[];
}

export const gitOpsParentOf: (world: World, object: LiveObject) => GitOpsParent | undefined = (world, object) =>
  TOOLS.has(kindKey(object)) ? readParent(world, object) : undefined;

const readParent = perObject((world, parent): GitOpsParent => {
  const tool = TOOLS.get(kindKey(parent)) as GitOpsTool;
  const tracking = tool.read(parent);
  if (tracking.remote !== undefined) return { ...tracking, tool, managed: [] };
  // Two parents list an object that has moved from one to the other. Its labels name the one that has it now.
  const listed = listedBy(world, tracking).filter(
    (object) => tool.parentNamedBy(object) === undefined || namesParent(tool, object, parent),
  );
  // A label may give the parent's name without its namespace. A namesake that lists the object is the one meant.
  const namesakes = (parentsByName(world).get(`${tool.kind}/${parent.name}`) ?? []).filter((one) => one !== parent);
  const theirs = new Set(namesakes.flatMap((one) => listedBy(world, tool.read(one))));
  const unlisted = labelledFor(world, parent).filter(
    (object) =>
      tool.prunesUnlisted(object) && (tool.parentNamedBy(object)?.namespace !== undefined || !theirs.has(object)),
  );
  return { ...tracking, tool, managed: distinct([...listed, ...unlisted]).filter((object) => object !== parent) };
});

const parentsByName = perWorld((world) => groupBy(world.all(...GITOPS_KINDS), (one) => `${kindKey(one)}/${one.name}`));

function listedBy(world: World, { listed, remote }: Tracking): LiveObject[] {
  return remote === undefined ? distinct(listed.map((ref) => world.at(ref))) : [];
}

function namesParent(tool: GitOpsTool, object: LiveObject, parent: LiveObject): boolean {
  const named = tool.parentNamedBy(object);
  return named?.name === parent.name && (named.namespace ?? parent.namespace) === parent.namespace;
}

const objectsByParentName = perWorld((world) => {
  const objects = new Map<string, LiveObject[]>();
  // Controllers copy labels and annotations to the objects that they own.
  for (const object of world.objects.filter(({ owners }) => owners.length === 0)) {
    for (const tool of TOOLS.values()) {
      const named = tool.parentNamedBy(object);
      if (named !== undefined) append(objects, `${tool.kind}/${named.name}`, object);
    }
  }
  return objects;
});

/** The objects whose tracking labels or annotations name this parent, whether or not it lists them. */
export function labelledFor(world: World, parent: LiveObject): LiveObject[] {
  const tool = TOOLS.get(kindKey(parent));
  if (tool === undefined) return [];
  const named = objectsByParentName(world).get(`${tool.kind}/${parent.name}`) ?? [];
  return named.filter((object) => namesParent(tool, object, parent));
}

/** Such as `Flux Kustomization flux-system/apps`, from the object's own labels or annotations. */
export function describeGitOpsParentOf(object: LiveObject): string | undefined {
  for (const tool of TOOLS.values()) {
    const named = tool.parentNamedBy(object);
    const kind = parseKindKey(tool.kind);
    if (named !== undefined) return `${tool.name} ${kind.kind} ${qualifiedName({ ...kind, ...named })}`;
  }
  return undefined;
}

const workloadsByTool = perWorld((world) => {
  const namesOf = (workload: LiveObject): string[] => [workload.name, ...containersIn(workload).map(repositoryOf)];
  const runs = (tool: GitOpsTool, workload: LiveObject): boolean =>
    namesOf(workload).some((name) => name.endsWith(tool.controller));
  return new Map([...TOOLS.values()].map((tool) => [tool.kind, topWorkloads(world).filter((one) => runs(tool, one))]));
});

/** The workloads that go by the name of this parent's controller. */
export function gitOpsControllersOf(world: World, parent: LiveObject): readonly LiveObject[] {
  return TOOLS.has(kindKey(parent)) ? (workloadsByTool(world).get(kindKey(parent)) ?? []) : [];
}

/** The ServiceAccount that the controller acts as when it prunes for this parent. */
export function pruningAccountOf(world: World, parent: LiveObject): ObjectRef | undefined {
  const gitOps = gitOpsParentOf(world, parent);
  if (gitOps === undefined) return undefined;
  const words = gitOpsControllersOf(world, parent)
    .flatMap(settingsOf)
    .flatMap((setting) => setting.split("="));
  const flagAt = words.findIndex((word) => word === gitOps.tool.defaultAccountFlag);
  const name = gitOps.account ?? (flagAt < 0 ? undefined : words[flagAt + 1]);
  return name ? { ...parseKindKey(KIND.account), namespace: parent.namespace, name } : undefined;
}

/** What the parent is set to delete when it is deleted. */
export function prunableBy(world: World, parent: LiveObject): LiveObject[] {
  const gitOps = gitOpsParentOf(world, parent);
  return gitOps?.prunes ? gitOps.managed.filter((object) => !gitOps.tool.skips(object, parent)) : [];
}

/** Why the parent would prune nothing, although it is set to. */
export function pruningObstacleOf(
  world: World,
  parent: LiveObject,
): { type: "paused" } | { type: "account-gone"; account: ObjectRef } | undefined {
  const gitOps = gitOpsParentOf(world, parent);
  if (gitOps?.paused && gitOps.tool.finalizesWhilePaused) return { type: "paused" };
  const account = pruningAccountOf(world, parent);
  const isGone = account !== undefined && world.at(account) === undefined && world.listFailureAt(account) === undefined;
  return isGone ? { type: "account-gone", account } : undefined;
}

/** The parents that heal, by the key of each name that they list, and by their own name, which labels give. */
const healersByName = perWorld((world) => {
  const healers = new Map<string, LiveObject[]>();
  for (const parent of world.all(...GITOPS_KINDS)) {
    const { heals, paused, listed, createsNamespace } = (TOOLS.get(kindKey(parent)) as GitOpsTool).read(parent);
    if (!heals || paused || isTerminating(parent)) continue;
    const created = createsNamespace === undefined ? [] : [{ ...parseKindKey(KIND.namespace), name: createsNamespace }];
    for (const ref of [...listed, ...created]) append(healers, refKey(world.scoped(ref)), parent);
    append(healers, parent.name, parent);
  }
  return healers;
});

/** A parent may know this very cluster by another name. The objects that it lists then name it in turn. */
function trackedHere(world: World, parent: LiveObject): LiveObject[] {
  const { tool, listed } = readParent(world, parent);
  return distinct(listed.map((ref) => world.at(ref))).filter((object) => namesParent(tool, object, parent));
}

/** The cluster that the parent deploys to, unless its objects show that it is this one. */
export function otherClusterOf(world: World, parent: LiveObject): string | undefined {
  const { remote } = readParent(world, parent);
  return remote !== undefined && trackedHere(world, parent).length === 0 ? remote : undefined;
}

const healedBy = perObject((world, parent): ReadonlySet<LiveObject> => {
  const { managed, tool, remote, createsNamespace, obsolete = [] } = readParent(world, parent);
  const controllers = gitOpsControllersOf(world, parent);
  const isScaledDown = controllers.length > 0 && controllers.every(isScaledToZero);
  if (isScaledDown || pruningObstacleOf(world, parent) !== undefined) return new Set();
  const objects =
    remote === undefined
      ? distinct([...managed, world.find(KIND.namespace, createsNamespace)])
      : trackedHere(world, parent);
  const dropped = new Set(obsolete.map((ref) => world.at(ref)));
  return new Set(objects.filter((object) => !tool.ignores(object) && !dropped.has(object)));
});

/** The GitOps parents that will put the object back if someone else deletes it. */
export function healersOf(world: World, object: LiveObject): readonly LiveObject[] {
  const names = distinct([refKey(object), ...[...TOOLS.values()].map((tool) => tool.parentNamedBy(object)?.name)]);
  const candidates = distinct(names.flatMap((name) => healersByName(world).get(name) ?? []));
  return sortedByName(candidates).filter((parent) => healedBy(world, parent).has(object));
}

/** The parents that deploy to this cluster. */
export function localParents(world: World): LiveObject[] {
  return world.all(...GITOPS_KINDS).filter((parent) => readParent(world, parent).remote === undefined);
}

/** The finalizers by which the parent's own controller prunes. Any other is another controller's to remove. */
export function pruningFinalizersOf(world: World, parent: LiveObject): string[] {
  return controllerFinalizers(parent).filter(
    (one) => leavesNothingOutside(world, parent, one) || domainOf(one) === domainOf(parent.group),
  );
}
