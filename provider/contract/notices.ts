import type { ObjectRef } from "../objects/object";
import type { KubectlArguments } from "./kubectl";

/** A warning or a piece of information, which stops nothing. It is worded where it is raised. */
export interface Notice {
  /** What code and tests recognise it by, such as `kind-gone`. */
  code: string;
  /** The sentences that users read, in text and in JSON alike. */
  text: string;
  /** A command that follows the text. Only the printer knows the flags that lead it to this cluster. */
  kubectl?: KubectlArguments;
  /** The objects that it is about, where other code needs them. */
  objects?: readonly ObjectRef[];
}
