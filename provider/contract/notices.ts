import type { ObjectRef } from "../objects/object";

/** A warning or a piece of information, which stops nothing. It is worded where it is raised. */
export interface Notice {
  /** What code and tests recognise it by, such as `kind-gone`. */
  code: string;
  /** The sentences that users read, in text and in JSON alike. */
  text: string;
  /** The objects that it is about, where other code needs them. */
  objects?: readonly ObjectRef[];
}
