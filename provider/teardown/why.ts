import type { Reader } from "../cluster/cluster";
import type { Explanation } from "../contract/events";
import type { Notice } from "../contract/notices";
import type { Target } from "../contract/request";
import { isKind } from "../objects/bodies";
import { distinct } from "../objects/collections";
import { KIND, parseKindKey } from "../objects/kinds";
import {
  isTerminating,
  kindKey,
  refKey,
  toRef,
  type ListFailure,
  type LiveObject,
  type ObjectRef,
} from "../objects/object";
import { capitalized, listed, nearest } from "../objects/text";
import type { World } from "../objects/world";
import { isDeletionPending } from "../relations/cascade";
import { contentsOf } from "../relations/containment";
import { isDestroyedWithClaim } from "../relations/storage/reclaim";
import {
  claimOrSnapshotRefOf,
  isClaimOrSnapshot,
  isReleased,
  isVolumeOrContent,
  podsKeepingAttached,
  volumeOf,
} from "../relations/storage/volumes";
import { isUninstalling, uninstallStart } from "./diagnose/cleanup-jobs";
import { isOlderThanCrd, isStranded } from "./diagnose/containers";
import { diagnose } from "./diagnose/diagnose";
import { deletionStart } from "./diagnose/reports";
import { unreadableFinding } from "./diagnose/unreadable";
import { blockWarnings } from "./execute/block/lifting";
import { withPlannedDeletes } from "./plan/by-hand";
import { describeTarget } from "./plan/target-notes";
import { Scanner } from "./scan/scanner";
import { usersOf } from "./select/guarded";

/** With neither `objects` nor `users`, it asks about all that has been terminating for `olderThanSeconds`. */
export interface Question {
  objects?: readonly ObjectRef[];
  /** A guard's target. */
  users?: Target;
  /** Limits a question that names no objects to this namespace. */
  namespace?: string;
  olderThanSeconds?: number;
}

const MAX_FAILURES_LISTED = 3;

/** Answers "why is this still here?" from one scan. It only reads. */
export async function explain(reader: Reader, question: Question): Promise<Explanation> {
  const { objects: named = [], users, namespace } = question;
  const homes = named.map((ref) => (isKind(ref, KIND.namespace) ? ref.name : ref.namespace));
  const startedAt = reader.now();
  const world = await new Scanner(reader).scan({
    namespaces: distinct([...homes, namespace, reader.namespace]),
    named: [...named, ...(users?.install ?? [])],
  });
  // Kinds are not read at one instant, so what is new may be in a namespace that the scan has missed.
  const isLeftBehind = (object: LiveObject): boolean =>
    isStranded(world, object) && object.createdAt < startedAt - 1000;
  const isStuck = (object: LiveObject): boolean => isLeftBehind(object) || shouldBeGone(world, object);

  const stuck = question.objects
    ? named.flatMap((ref) => concerning(world, ref)).filter((one) => isStuck(one) || isOlderThanCrd(world, one))
    : candidates(world, question, startedAt, isLeftBehind).filter(isStuck);
  const ofAnyAge = question.objects
    ? stuck
    : candidates(world, { ...question, olderThanSeconds: 0 }, startedAt, isLeftBehind).filter(isStuck);
  const missing = named.filter((ref) => world.at(ref) === undefined);
  const unknown = missing.flatMap((ref) => {
    const listFailure = world.listFailureAt(ref);
    return listFailure ? [unreadableFinding(world, listFailure, ref)] : [];
  });
  const explained = new Set(stuck);
  // A misspelled -n must not pass for a namespace with nothing stuck.
  const scope =
    question.objects || namespace === undefined ? [] : [{ ...parseKindKey(KIND.namespace), name: namespace }];
  const absent = [...missing, ...scope].filter((ref) => !world.at(ref) && world.listFailureAt(ref) === undefined);
  const diagnosed = withPlannedDeletes(world, await diagnose(reader, world, stuck));
  return {
    findings: [...diagnosed, ...unknown, ...unreadablePods(world, question)],
    healthy: distinct(named.map((ref) => world.at(ref)))
      .filter((object) => !explained.has(object))
      .map(toRef),
    absent: absent.map(toRef),
    similar: distinct(absent.flatMap((ref) => similarTo(world, ref))).map(toRef),
    younger: ofAnyAge.length - stuck.length,
    warnings: [
      ...(await blockWarnings(reader)),
      ...listFailureWarnings(world.listFailures),
      ...(users === undefined ? [] : describeTarget(world, users).warnings),
    ],
  };
}

/** The object, and for a Namespace or CRD its contents: a drain empties those before it deletes them. */
function concerning(world: World, ref: ObjectRef): readonly LiveObject[] {
  const object = world.at(ref);
  if (object === undefined) return remainsOf(world, ref);
  return isTerminating(object) ? [object] : [object, ...contentsOf(world, object)];
}

/** What an object that is gone may have left stuck: a Namespace's contents, its children, or a claim's volume. */
function remainsOf(world: World, ref: ObjectRef): readonly LiveObject[] {
  if (isKind(ref, KIND.namespace)) return world.inNamespace(ref.name);
  const backings = isClaimOrSnapshot(ref) ? world.all(KIND.volume, KIND.snapshotContent) : [];
  const isChild = ({ owners, namespace }: LiveObject): boolean =>
    owners.some((owner) => owner.name === ref.name && refKey(world.scoped({ ...owner, namespace })) === refKey(ref));
  return [
    ...backings.filter((backing) => refKey(claimOrSnapshotRefOf(backing) ?? backing) === refKey(ref)),
    ...world.objects.filter(isChild),
  ];
}

function candidates(
  world: World,
  { users, namespace, olderThanSeconds = 0 }: Question,
  now: number,
  isLeftBehind: (object: LiveObject) => boolean,
): LiveObject[] {
  const isOld = (object: LiveObject): boolean => {
    const since = stuckSince(world, object);
    return since !== undefined && (olderThanSeconds === 0 || now - since >= olderThanSeconds * 1000);
  };
  const all =
    users === undefined
      ? world.objects.filter((object) => isOld(object) || isLeftBehind(object))
      : usersOf(world, users);
  return all.filter((object) => namespace === undefined || homeOf(world, object) === namespace);
}

/** When the object began to go. A released volume and a Helm release can be stuck without a deletionTimestamp. */
function stuckSince(world: World, object: LiveObject): number | undefined {
  if (isVolumeOrContent(object) && isReleased(world, object)) return deletionStart(object) ?? object.createdAt;
  return isUninstalling(world, object) ? uninstallStart(object) : object.deletedAt;
}

/** The objects that an absent name may be a slip for: a near name, or the same name in another namespace. */
function similarTo(world: World, ref: ObjectRef): LiveObject[] {
  const peers = world
    .all(kindKey(ref))
    .filter(({ name, namespace }) => namespace === ref.namespace || name === ref.name);
  return nearest(ref.name, peers, ({ name }) => name);
}

/** A volume or an attachment counts as being in its claim's namespace. */
function homeOf(world: World, object: LiveObject): string | undefined {
  if (isKind(object, KIND.namespace)) return object.name;
  return object.namespace ?? claimOrSnapshotRefOf(volumeOf(world, object) ?? object)?.namespace;
}

function shouldBeGone(world: World, object: LiveObject): boolean {
  if (isDeletionPending(world, object) || isUninstalling(world, object)) return true;
  if (isVolumeOrContent(object)) return isDestroyedWithClaim(world, object) && isReleased(world, object);
  const volume = volumeOf(world, object);
  return volume !== undefined && podsKeepingAttached(world, object).length === 0 && isReleased(world, volume);
}

/** "Nothing is stuck" would mean nothing from someone who may not even see the pods. */
function unreadablePods(world: World, { objects, namespace }: Question): Explanation["findings"] {
  const listFailure = world.listFailureFor(parseKindKey(KIND.pod), namespace);
  return objects === undefined && listFailure?.cause.type === "forbidden" && world.objects.length === 0
    ? [unreadableFinding(world, listFailure)]
    : [];
}

function listFailureWarnings(listFailures: readonly ListFailure[]): Notice[] {
  const denied = listFailures.filter((listFailure) => listFailure.cause.type === "forbidden");
  const folded = denied.length > MAX_FAILURES_LISTED ? denied : [];
  const notices = listFailures
    .filter((listFailure) => !folded.includes(listFailure))
    .map((listFailure): Notice => ({ code: "unreadable", text: capitalized(listFailure.reason) }));
  if (folded.length === 0) return notices;
  const kinds = folded.map(({ kind, group }) => kind ?? group);
  const text = `Your role may not list ${kinds.length} kinds across the cluster: ${listed(kinds)}.`;
  return [...notices, { code: "forbidden-kinds", text }];
}
