import { distinct } from "../../objects/collections";
import { kindKey, type ObjectRef } from "../../objects/object";
import type { Advice } from "../events";

const MAX_LISTED = 3;

/** `a, b, c and 4 more`, each name once. */
export function listed(names: Iterable<string | undefined>): string {
  const all = distinct(names);
  const rest = all.length - MAX_LISTED;
  return all.slice(0, MAX_LISTED).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

/** `node a`, or `nodes a, b`. */
export function named(noun: string, names: Iterable<string | undefined>): string {
  const all = distinct(names);
  return `${noun}${all.length > 1 ? "s" : ""} ${listed(all)}`;
}

/** A step that runs kubectl on one object. In KIND/NAME form, no name can pass for a flag. */
export function kubectlOn(text: string, verb: string, object: ObjectRef, ...flags: readonly string[]): Advice {
  const where = object.namespace === undefined ? [] : ["-n", object.namespace];
  return { text, kubectl: [verb, `${kindKey(object).toLowerCase()}/${object.name}`, ...where, ...flags] };
}

export function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
