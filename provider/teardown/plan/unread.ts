import type { Notice } from "../../contract/notices";
import type { Target, TeardownRequest } from "../../contract/request";
import { bodyOf } from "../../objects/bodies";
import { groupBy } from "../../objects/collections";
import { isCustom, KIND, parseKindKey } from "../../objects/kinds";
import {
  groupOfCrd,
  kindKey,
  nameOf,
  resourceName,
  toRef,
  type ListFailure,
  type LiveObject,
  type ObjectRef,
} from "../../objects/object";
import { listed } from "../../objects/text";
import type { World } from "../../objects/world";
import { isEstablished } from "../../relations/containment";
import type { BlockingListFailure } from "../select/list-failures";

// What the teardown answers for and could not read. None of it may silently count as gone.

/** The name of the volume or snapshot content that a claim or snapshot is bound to, read from the claim's side. */
export function boundRefOf(data: LiveObject): ObjectRef | undefined {
  const volume = bodyOf(data, KIND.claim).spec?.volumeName;
  if (volume) return { ...parseKindKey(KIND.volume), name: volume };
  const content = bodyOf(data, KIND.snapshot).status?.boundVolumeSnapshotContentName;
  return content ? { ...parseKindKey(KIND.snapshotContent), name: content } : undefined;
}

/** The teardown waits for these. `data` has the claims and snapshots that are going or gone. */
export function unreadTargets(
  world: World,
  { target, leftovers = [] }: TeardownRequest,
  data: readonly LiveObject[],
): BlockingListFailure[] {
  const kinds = unservedKinds(world, target).flatMap((subject) => {
    const listFailure = whyInstancesMayExist(world, subject);
    return listFailure ? [{ listFailure, subject }] : [];
  });
  const volumes = unreadVolumes(world, data).filter(({ listFailure }) => listFailure.cause.type !== "forbidden");
  const unseen = leftovers.flatMap((subject) => {
    const listFailure = world.listFailureAt(subject);
    return listFailure ? [{ listFailure, subject }] : [];
  });
  return [...groupBy([...kinds, ...volumes, ...unseen], ({ listFailure }) => listFailure).values()].flatMap((like) =>
    like.slice(0, 1),
  );
}

/** Kinds in the manifests that count as gone, since the cluster has no CRD for them. */
export function goneKindWarnings(world: World, target: Target): Notice[] {
  const gone =
    target.declared === undefined
      ? []
      : unservedKinds(world, target).filter((ref) => !whyInstancesMayExist(world, ref));
  return gone.map((ref) => ({
    code: "kind-gone",
    text: `The cluster does not serve ${kindKey(ref)}, so its objects count as gone.`,
    objects: target.objects?.filter((one) => kindKey(one) === kindKey(ref)),
  }));
}

/** A role that may delete claims often may not read volumes. It cannot know that the disks are gone. */
export function unreadVolumesWarning(world: World, data: readonly LiveObject[]): Notice | undefined {
  const volumes = unreadVolumes(world, data);
  const [first] = volumes;
  if (first === undefined) return undefined;
  const names = listed(
    volumes.map(({ subject }) => nameOf(subject)),
    12,
  );
  return {
    code: "volumes-not-verified",
    text: `Disks may be left: this role cannot see whether ${names} is deleted (${first.listFailure.reason}). Have someone with that right check.`,
  };
}

function unreadVolumes(world: World, data: readonly LiveObject[]): Required<BlockingListFailure>[] {
  return data.flatMap((one) => {
    const subject = boundRefOf(one);
    const listFailure = subject && world.listFailureAt(subject);
    return subject && listFailure ? [{ listFailure, subject }] : [];
  });
}

/** One of the target's objects for each kind that discovery leaves out without an error. */
function unservedKinds(world: World, { objects = [] }: Target): ObjectRef[] {
  const unserved = objects.filter((ref) => world.kindOf(ref) === undefined && world.listFailureAt(ref) === undefined);
  return [...groupBy(unserved, kindKey).values()].flatMap((like) => like.slice(0, 1).map(toRef));
}

/** The API server keeps a CRD's instances whether or not it serves them. */
function whyInstancesMayExist(world: World, { group, kind }: ObjectRef): ListFailure | undefined {
  if (!isCustom({ group })) return undefined;
  const crdsUnread = world.listFailureFor(parseKindKey(KIND.crd));
  if (crdsUnread !== undefined && crdsUnread.cause.type !== "forbidden") return crdsUnread;
  const crd = world.all(KIND.crd).find((one) => {
    if (groupOfCrd(one.name) !== group) return false;
    const definedKind = bodyOf(one, KIND.crd).spec?.names?.kind;
    // A CRD that could not be read whole may be the one, unless discovery shows its kind.
    if (definedKind === undefined) return !world.kinds.some((served) => resourceName(served) === one.name);
    return definedKind === kind && isEstablished(one);
  });
  const reason = `cannot list ${crd?.name}: its CRD exists, but no version of it is served`;
  return crd && { group, kind, listedIn: [], denied: false, cause: { type: "not-served" }, reason };
}
