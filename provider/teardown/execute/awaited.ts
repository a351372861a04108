import { isKind } from "../../objects/bodies";
import { cached } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { isTerminating, kindKey, type LiveObject, type ObjectRef } from "../../objects/object";
import { possiblePlugins } from "../../relations/storage/csi-plugins";
import { driversOf } from "../../relations/storage/drivers";
import { FOREGROUND } from "../../relations/finalizers";
import { claimOrSnapshotRefOf, volumeOf } from "../../relations/storage/volumes";
import type { Plan } from "../plan/plan";
import type { KindsToPoll } from "../scan/scope";
import { liveMembers, type DeletionGroup, type SelectedObject } from "../select/selected-object";

/** Whether nothing is left to delete, to refuse or to read. */
export function isEmpty({ groups, refusals, blockingListFailures }: Plan): boolean {
  return [groups, refusals, blockingListFailures].every(({ length }) => length === 0);
}

/** The groups that wait for no other group. */
export function readyGroups({ groups, depths }: Plan): DeletionGroup[] {
  return groups.filter((deletionGroup) => depths.get(deletionGroup) === 0);
}

/** What must be read to see what can change without a further write of ours. */
export function kindsToPollOf({ world, groups, depths }: Plan, alsoAwaited: readonly ObjectRef[]): KindsToPoll {
  const kindsToPoll = new Map<string, Map<string | undefined, Set<string> | "all">>();
  const add = (key: string, namespace: string | undefined, name?: string): void => {
    const awaited = cached(kindsToPoll, key, () => new Map<string | undefined, Set<string> | "all">());
    const names = awaited.get(namespace) ?? new Set<string>();
    awaited.set(namespace, names === "all" || name === undefined ? "all" : names.add(name));
  };
  for (const deletionGroup of groups.filter((one) => depths.get(one) === 0 || one.action !== "delete")) {
    for (const { object } of liveMembers(deletionGroup)) {
      add(kindKey(object), object.namespace, object.name);
      // Whether a pod can unmount depends on the driver's pods.
      for (const driver of isKind(object, KIND.pod) ? driversOf(world, object) : [])
        for (const { workload } of possiblePlugins(world, driver)) add(KIND.pod, workload.namespace);
      // A new pod can take up a volume while it is waited for.
      const volume = volumeOf(world, object);
      const claim = isKind(object, KIND.claim) ? object : volume && claimOrSnapshotRefOf(volume);
      if (claim !== undefined) add(KIND.pod, claim.namespace);
    }
  }
  for (const object of alsoAwaited) add(kindKey(object), object.namespace);
  return kindsToPoll;
}

/** The objects that should be going now. */
export function awaitedObjects({ groups, depths }: Plan): LiveObject[] {
  const isDue = ({ parent }: SelectedObject): boolean =>
    parent === undefined || parent.tombstone !== undefined || parent.object.finalizers.includes(FOREGROUND);
  return groups.flatMap((deletionGroup) => {
    const isUnderWay = deletionGroup.action === "wait" && depths.get(deletionGroup) === 0;
    return liveMembers(deletionGroup)
      .filter((member) => isTerminating(member.object) || (isUnderWay && isDue(member)))
      .map(({ object }) => object);
  });
}
