// What a program tells a guard's provider about itself. Only the program knows which resources it still declares.
import type { BindingRequest } from "./cluster-binding";

export interface DeclaredResource {
  /** Its URN, without the stack and the project. */
  key: string;
  /** The program declared it without waiting for anything, so its absence from a later run shows that it was removed. */
  isCertain?: boolean;
  /** It was declared before the guard. */
  isEarlier?: boolean;
  /** The guard depends on it directly. */
  isHeld?: boolean;
  /** It or a parent has an alias, so it may be an older resource under a new name. */
  isAliased?: boolean;
  /** For a component whose children another program or a manifest decides: whether all of them are listed. */
  members?: "all" | "unknown";
  /** It is one of those children. */
  isMember?: boolean;
  /** For a Kubernetes resource that Pulumi has got to already. It is empty if a preview creates or replaces it. */
  id?: string;
  /** `namespace/name` as the program states it, where either part may be empty. Null if a preview does not know it. */
  objectName?: string | null;
  /** It is a Helm `Release` that this preview changes. */
  isUpgrading?: boolean;
}

/** It is sent with the inputs of every check, as JSON, and is not stored. */
export interface ProgramView {
  /** The stack's name, as `pulumi --stack` takes it. */
  stack: string;
  isPreview: boolean;
  /** False in a plugin or a component provider, which sees only what the guard depends on. */
  isWholeProgram: boolean;
  /** Whether the guard has waited for all that it depends on. A preview skips an `apply()` on an unknown value. */
  hasAllHeld: boolean;
  resources: DeclaredResource[];
  /** For a `ClusterGuard`. */
  cluster?: Pick<BindingRequest, "parts" | "connection">;
}
