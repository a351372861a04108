import { bodyOf, isKind } from "../../objects/bodies";
import { append, distinct, groupBy } from "../../objects/collections";
import { KIND, parseKindKey } from "../../objects/kinds";
import { refKey, type LiveObject, type ObjectRef } from "../../objects/object";
import { perNamespace, perWorld, type World } from "../../objects/world";
import { claimsOfStatefulSet } from "./claim-templates";
import { nodeOf, podSpecOf, WORKLOAD_KINDS } from "../workloads";

// A VolumeSnapshot is to its content what a claim is to its PersistentVolume. A "backing" is a volume or a content.

export function isClaimOrSnapshot(ref: ObjectRef): boolean {
  return isKind(ref, KIND.claim, KIND.snapshot);
}

export function isVolumeOrContent(ref: ObjectRef): boolean {
  return isKind(ref, KIND.volume, KIND.snapshotContent);
}

/** A generic ephemeral volume's claim, which is made for one pod and holds nothing that outlives it. */
export function isEphemeralClaim(world: World, claim: LiveObject): boolean {
  const owner = claim.owners.find(({ kind, group, controller }) => controller && kind === "Pod" && group === "");
  if (owner === undefined || !isKind(claim, KIND.claim)) return false;
  const pod = world.byUid(owner.uid);
  if (pod === undefined) return claim.name.startsWith(`${owner.name}-`);
  return (podSpecOf(pod).volumes ?? []).some(
    ({ name, ephemeral }) => ephemeral && claim.name === `${pod.name}-${name}`,
  );
}

/** The claims that a pod mounts, or that a workload's pods would. */
export function claimsOf(world: World, workload: LiveObject): LiveObject[] {
  const named = (podSpecOf(workload).volumes ?? []).map(({ name, persistentVolumeClaim, ephemeral }) => {
    const generated = ephemeral && isKind(workload, KIND.pod) ? `${workload.name}-${name}` : undefined;
    return world.find(KIND.claim, persistentVolumeClaim?.claimName ?? generated, workload.namespace);
  });
  return distinct([...named, ...claimsOfStatefulSet(world, workload)]);
}

const usersByClaim = perNamespace((world, namespace) => {
  const users = new Map<string, LiveObject[]>();
  for (const workload of world.allIn([namespace], ...WORKLOAD_KINDS)) {
    for (const claim of claimsOf(world, workload)) append(users, claim.uid, workload);
  }
  return users;
});

export function workloadsUsing(world: World, claim: LiveObject): readonly LiveObject[] {
  return (isKind(claim, KIND.claim) ? usersByClaim(world, claim.namespace).get(claim.uid) : undefined) ?? [];
}

export function podsUsing(world: World, claim: LiveObject): LiveObject[] {
  return workloadsUsing(world, claim).filter((user) => isKind(user, KIND.pod));
}

/** Its pods, and the workloads that would mount it again although they have no pod now. */
export function lastingUsersOf(world: World, claim: LiveObject): LiveObject[] {
  // An old ReplicaSet or a Job says nothing about the pods to come.
  return workloadsUsing(world, claim).filter((user) => !isKind(user, KIND.job, KIND.replicaSet));
}

/** The claim or snapshot that a backing object is, or was, bound to. */
export function claimOrSnapshotRefOf(backing: LiveObject): (ObjectRef & { uid?: string }) | undefined {
  const ref =
    bodyOf(backing, KIND.volume).spec?.claimRef ?? bodyOf(backing, KIND.snapshotContent).spec?.volumeSnapshotRef;
  if (ref?.name === undefined) return undefined;
  const kind = parseKindKey(isKind(backing, KIND.volume) ? KIND.claim : KIND.snapshot);
  return { ...kind, namespace: ref.namespace, name: ref.name, uid: ref.uid };
}

export function claimOrSnapshotOf(world: World, backing: LiveObject): LiveObject | undefined {
  const ref = claimOrSnapshotRefOf(backing);
  const data = ref && world.at(ref);
  return ref?.uid === undefined || data?.uid === ref.uid ? data : undefined;
}

/** Whether the claim or snapshot that it was bound to is gone. */
export function isReleased(world: World, backing: LiveObject): boolean {
  const ref = claimOrSnapshotRefOf(backing);
  return (
    ref?.uid !== undefined && claimOrSnapshotOf(world, backing) === undefined && world.listFailureAt(ref) === undefined
  );
}

const backingsByData = perWorld((world) =>
  groupBy(world.all(KIND.volume, KIND.snapshotContent), (backing) => {
    const ref = claimOrSnapshotRefOf(backing);
    return ref && refKey(ref);
  }),
);

/** Found from the backing's side, which is written first and outlives the claim. */
export function backingOf(world: World, data: LiveObject): LiveObject | undefined {
  return backingsByData(world)
    .get(refKey(data))
    ?.find((backing) => (claimOrSnapshotRefOf(backing)?.uid ?? data.uid) === data.uid);
}

/** Whether the disk or snapshot is destroyed once its claim is gone. */
export function hasDeletePolicy(backing: LiveObject): boolean {
  const policy =
    bodyOf(backing, KIND.volume).spec?.persistentVolumeReclaimPolicy ??
    bodyOf(backing, KIND.snapshotContent).spec?.deletionPolicy;
  return policy === "Delete";
}

/** Whether a provisioner made the volume, and not a person. */
export function isProvisioned({ annotations }: LiveObject): boolean {
  return "pv.kubernetes.io/provisioned-by" in annotations;
}

/** Deleting such an object can leak its disk. It goes by itself after its claim. */
export function isDynamic(backing: LiveObject): boolean {
  return (isKind(backing, KIND.snapshotContent) || isProvisioned(backing)) && hasDeletePolicy(backing);
}

/** Whether a provisioner may be making the claim's disk right now, so that a volume could appear after it is gone. */
export function isProvisioning(world: World, claim: LiveObject): boolean {
  if (bodyOf(claim, KIND.claim).status?.phase !== "Pending" || backingOf(world, claim) !== undefined) return false;
  return Object.keys(claim.annotations).some((key) => key.endsWith("kubernetes.io/storage-provisioner"));
}

export function volumeOf(world: World, attachment: LiveObject): LiveObject | undefined {
  return world.find(KIND.volume, bodyOf(attachment, KIND.attachment).spec?.source?.persistentVolumeName);
}

const attachmentsByVolume = perWorld((world) =>
  groupBy(world.all(KIND.attachment), (one) => bodyOf(one, KIND.attachment).spec?.source?.persistentVolumeName),
);

export function attachmentsOf(world: World, volume: LiveObject | undefined): readonly LiveObject[] {
  return (volume && isKind(volume, KIND.volume) ? attachmentsByVolume(world).get(volume.name) : undefined) ?? [];
}

/** The pods for whose sake the volume is attached to that node. */
export function podsKeepingAttached(world: World, attachment: LiveObject): LiveObject[] {
  const volume = volumeOf(world, attachment);
  const claim = volume && claimOrSnapshotOf(world, volume);
  const node = bodyOf(attachment, KIND.attachment).spec?.nodeName;
  return claim === undefined ? [] : podsUsing(world, claim).filter((pod) => nodeOf(pod) === node);
}
