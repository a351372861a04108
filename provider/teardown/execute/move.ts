import type { DeletePolicy } from "../../cluster/cluster";
import type { Member } from "../select/selected-object";

/** One write that a plan calls for. */
export type Move =
  /** `delete` is a root's. `collect` does the collector's work on a child. */
  | { step: "delete" | "collect"; member: Member; policy: DeletePolicy | undefined }
  /** The second DELETE, which drops `foregroundDeletion`. */
  | { step: "let-go"; member: Member; policy: "Background"; livelock: boolean }
  | { step: "release"; member: Member; finalizer: string };
