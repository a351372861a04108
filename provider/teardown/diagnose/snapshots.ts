// These rules follow the snapshot controller and its sidecar, in kubernetes-csi/external-snapshotter.
import { kubectlOn } from "../../contract/verdict";
import { bodyOf, isKind } from "../../objects/bodies";
import { KIND } from "../../objects/kinds";
import { isTerminating, nameOf, toRef, type LiveObject } from "../../objects/object";
import { listed } from "../../objects/text";
import type { World } from "../../objects/world";
import { isSnapshotFinalizer } from "../../relations/finalizers";
import { handleOf } from "../../relations/storage/drivers";
import { BEING_DELETED, isOrphanedContent, lacksDeletionMark } from "../../relations/storage/reclaim";
import { claimOrSnapshotRefOf, hasDeletePolicy } from "../../relations/storage/volumes";
import { blockedBy, MAX_COMMANDS, rooted, type Blocker, type RootCause } from "./blocker";

/** A claim stays while a snapshot of it is not ready, and a snapshot stays while a claim is being restored from it. */
export function snapshotPins(world: World, object: LiveObject, finalizer: string): Blocker[] {
  if (!isSnapshotFinalizer(finalizer)) return [];
  const neighbours = world.inNamespace(object.namespace ?? "");
  if (isKind(object, KIND.claim)) {
    const snapshots = neighbours.filter((one) => {
      const { spec, status } = bodyOf(one, KIND.snapshot);
      return spec?.source?.persistentVolumeClaimName === object.name && status?.readyToUse !== true;
    });
    return pinnedBy("is the source of an unfinished snapshot", snapshots, "is not ready", ([snapshot]) => ({
      code: "snapshot-pinned",
      cause: `The snapshot controller keeps ${nameOf(object)} until ${nameOf(snapshot)} is ready or gone`,
      advice: [
        kubectlOn("See why the snapshot is not ready, and repair that:", "describe", snapshot),
        kubectlOn(
          "If the snapshot is not wanted, delete it. The claim's data then goes without that copy:",
          "delete",
          snapshot,
        ),
      ],
    }));
  }
  const claims = neighbours.filter((one) => {
    const { spec, status } = bodyOf(one, KIND.claim);
    return (
      spec?.dataSource?.kind === object.kind && spec.dataSource.name === object.name && status?.phase === "Pending"
    );
  });
  return pinnedBy("is being restored to a claim", claims, "is Pending", ([claim]) => ({
    code: "snapshot-pinned",
    cause: `The snapshot controller keeps ${nameOf(object)} until ${nameOf(claim)} is bound or gone`,
    advice: [
      kubectlOn("See why the claim is not bound, and repair that:", "describe", claim),
      kubectlOn("If the restore is not wanted, delete the claim. The snapshot then goes unrestored:", "delete", claim),
    ],
  }));
}

function pinnedBy(text: string, pins: readonly LiveObject[], state: string, judge: RootCause["judge"]): Blocker[] {
  const staying = pins.filter((pin) => !isTerminating(pin));
  return [
    ...staying.map((pin) => rooted(text, `pin ${pin.uid}`, judge, [{ object: pin, text: state }])),
    ...blockedBy(text, pins.filter(isTerminating)),
  ];
}

/**
 * The snapshot controller deletes a content only on its snapshot's behalf, and the driver acts on that deletion only if
 * the controller has annotated the content. Neither happens once the snapshot is gone.
 */
export function orphanedContentBlockers(world: World, content: LiveObject): Blocker[] {
  const isDeleted = isTerminating(content);
  if (!(isDeleted ? lacksDeletionMark(world, content) : isOrphanedContent(world, content))) return [];
  const isLost = hasDeletePolicy(content);
  return [
    rooted("has outlived its VolumeSnapshot", `orphaned ${isDeleted} ${isLost}`, (contents) => {
      const shown = contents.slice(0, MAX_COMMANDS);
      const handles = listed(contents.map(handleOf)) || "the snapshot";
      const effect = isLost
        ? `That destroys ${handles} in the storage system`
        : `${handles} stays in the storage system`;
      const mark = `If the content may go, mark it for its driver${isDeleted ? "" : " and delete it"}. ${effect}:`;
      return {
        code: "snapshot-orphaned",
        cause: `${listed(contents.map((one) => nameOf(claimOrSnapshotRefOf(one) ?? one)))} no longer exists, and the snapshot controller never deletes a content whose snapshot is gone`,
        advice: shown.flatMap((one) => [
          { ...kubectlOn(mark, "annotate", one, `${BEING_DELETED}=yes`, "--overwrite"), deletes: [toRef(one)] },
          ...(isDeleted ? [] : [kubectlOn(mark, "delete", one)]),
        ]),
      };
    }),
  ];
}
