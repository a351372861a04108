// What the preview of a destroy asks of each of the package's resources.
import type { Reader } from "../../cluster/index";
import type { PlainRef, Policy, TeardownRequest } from "../../contract/request";
import type { Operation } from "../operation";
import type { Stack } from "../stack";

/** What a preview of a whole destroy gives each resource. */
export interface DestroyView {
  /** It leads to the recorded cluster. */
  reader: Reader;
  stack: Stack;
  /** The resource's arguments and overrides, joined as a whole destroy joins them. */
  policy: Policy;
  /** It has the overrides of the stack's other components too. */
  env?: NodeJS.ProcessEnv;
  /** By default, a destroy with no flags. */
  operation?: Operation;
}

/** What a whole destroy would ask of the engine for one resource, or why it would ask nothing. */
export type PlannedDelete = { title: string } & (
  | {
      request: TeardownRequest;
      /** What the resource itself deletes afterwards. */
      alsoDeletes?: readonly PlainRef[];
    }
  | { idleBecause: string }
);
