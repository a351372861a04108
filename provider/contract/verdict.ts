import { kindKey, toRef, type ObjectRef } from "../objects/object";
import type { Advice, CauseCode, Finding } from "./events";
import type { KubectlArguments } from "./kubectl";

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

/** The verdict about these objects, with the chain that leads to them. */
export function findingOf(verdict: Verdict, chain: Finding["chain"], objects: readonly ObjectRef[]): Finding {
  const { code, cause, certainty = "evidence", notes = [], advice } = verdict;
  return { chain, objects: objects.map(toRef), code, cause, certainty, notes, advice };
}

/** A verdict about like objects that no other object leads to. `text` reads after the name of the first. */
export function findingAbout(objects: readonly ObjectRef[], text: string, verdict: Verdict): Finding {
  const chain = objects.slice(0, 1).map((first) => ({ subject: toRef(first), others: objects.length - 1, text }));
  return findingOf(verdict, chain, objects);
}

/** A step that runs kubectl on one object. In KIND/NAME form, no name can pass for a flag. */
export function kubectlOn(
  text: string,
  verb: KubectlArguments[0],
  object: ObjectRef,
  ...flags: readonly string[]
): Advice {
  const where = object.namespace === undefined ? [] : ["-n", object.namespace];
  const kubectl: KubectlArguments = [verb, `${kindKey(object).toLowerCase()}/${object.name}`, ...where, ...flags];
  return { text, kubectl, ...(verb === "delete" && { deletes: [toRef(object)] }) };
}

/** The advice without its command. */
export function wordsOf({ text }: Advice): Advice {
  return { text: text.replace(/:$/, ".") };
}

/** Whether the cause is only that something could not be read. */
export function isUnread({ code }: Pick<Verdict, "code">): boolean {
  return code === "access-denied" || code === "unreadable";
}
