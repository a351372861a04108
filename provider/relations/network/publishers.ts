import { cached } from "../../objects/collections";
import { isKind } from "../../objects/bodies";
import { isCustom, KIND } from "../../objects/kinds";
import { kindKey, type LiveObject } from "../../objects/object";
import { perWorld, type World } from "../../objects/world";
import { hasNamedRight, namesRight, workloadsGranted } from "../controllers/rbac";
import { containersIn, repositoryOf, settingsOf } from "../workloads";

const HOST_ANNOTATION = /(host|domain)(name)?s?$/i;

const watcherCache = perWorld(() => new Map<string, LiveObject[]>());

/** The workloads that watch the object's kind and may not change it, so that they can set no finalizer on it. */
function watchersOf(world: World, object: LiveObject): LiveObject[] {
  const kind = world.kindOf(object);
  if (kind === undefined) return [];
  const right = (...verbs: string[]) => ({ group: kind.group, resource: kind.plural, verbs });
  return cached(watcherCache(world), kindKey(kind), () =>
    workloadsGranted(world, (grant) => namesRight(grant, right("watch"))).filter(
      (workload) => !hasNamedRight(world, workload, right("update", "patch")),
    ),
  );
}

function hasSource(workload: LiveObject, { kind }: LiveObject): boolean {
  return settingsOf(workload).some((setting) => /^--?sources?=/.test(setting) && setting.endsWith(kind.toLowerCase()));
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
