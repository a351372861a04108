import { kindKey, toRef, type ObjectRef } from "../objects/object";
import type { Advice, CauseCode, Finding } from "./events";

/** Why something cannot go, and what to do about it. A refusal is a verdict with a subject, and so is a finding. */
export interface Verdict {
  code: CauseCode;
  cause: string;
  /** The default is `evidence`. */
  certainty?: Finding["certainty"];
  /** The Event or condition that the cause quotes, so that the notes need not repeat it. */
  quoted?: { text: string };
  notes?: readonly string[];
  advice: readonly Advice[];
}

/** A step that runs kubectl on one object. In KIND/NAME form, no name can pass for a flag. */
export function kubectlOn(text: string, verb: string, object: ObjectRef, ...flags: readonly string[]): Advice {
  const where = object.namespace === undefined ? [] : ["-n", object.namespace];
  const kubectl = [verb, `${kindKey(object).toLowerCase()}/${object.name}`, ...where, ...flags];
  return { text, kubectl, ...(verb === "delete" && { deletes: toRef(object) }) };
}

/** The advice without its command. */
export function wordsOf({ text }: Advice): Advice {
  return { text: text.replace(/:$/, ".") };
}

/** Whether the cause is only that something could not be read. */
export function isUnread({ code }: Pick<Verdict, "code">): boolean {
  return code === "access-denied" || code === "unreadable";
}
