import type { DeletePolicy } from "../../cluster/cluster";
import type { SelectedObject } from "../select/selected-object";

/** One write that a plan calls for. */
export type Write =
  /** `delete` is for a group's root. `delete-child` does the garbage collector's work on a child. */
  | { step: "delete" | "delete-child"; member: SelectedObject; policy: DeletePolicy | undefined }
  /** The second DELETE, which drops `foregroundDeletion`. */
  | { step: "finish-foreground"; member: SelectedObject; policy: "Background"; livelock: boolean }
  /** Annotates a VolumeSnapshotContent whose snapshot is gone, so that its driver acts on its deletion. */
  | { step: "mark-content"; member: SelectedObject }
  /** `leak` is what the finalizer would have removed, if that is known. */
  | { step: "release"; member: SelectedObject; finalizer: string; leak?: string };
