import type { Advice } from "../../contract/events";
import { kindKey, type ObjectRef } from "../../objects/object";

/** A step that runs kubectl on one object. In KIND/NAME form, no name can pass for a flag. */
export function kubectlOn(text: string, verb: string, object: ObjectRef, ...flags: readonly string[]): Advice {
  const where = object.namespace === undefined ? [] : ["-n", object.namespace];
  return { text, kubectl: [verb, `${kindKey(object).toLowerCase()}/${object.name}`, ...where, ...flags] };
}
