// Why a controller that is able to work has not removed its finalizer.
import type { Advice } from "../../contract/events";
import { kubectlOn, type Verdict } from "../../contract/verdict";
import { distinct } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { nameOf, type LiveObject } from "../../objects/object";
import { listed } from "../../objects/text";
import { policiesOver } from "../../relations/admission/admission";
import { isDeletionPending } from "../../relations/cascade";
import { objectsNaming, waitsForUsers } from "../../relations/references";
import { isClosed } from "../../relations/running";
import type { DiagnosisInput, Evidence, Group } from "./blocker";
import { missingReferences, objectsAwaitedIn } from "./references";
import { complaintIn, deletionStart, isMoving, timeSince } from "./reports";
import { blame, type Suspect } from "./suspects";

const NOTABLE_SILENCE_MS = 10_000;
/** Many controllers can be told to leave one object alone, each under its own domain. Most then skip its deletion too. */
const PAUSE = /\/(paused?|pause-reconcil\w+|reconcil\w+-paused|skip-reconcil\w+)$/;

/** `release` is offered only if nothing that the reader can repair is in sight, and nothing is moving. */
export function judgeRunning(
  input: DiagnosisInput,
  objects: Group,
  finalizer: string,
  suspect: Suspect,
  evidence: Evidence,
  release: readonly Advice[],
): Verdict {
  const { world, now } = input;
  const [object] = objects;
  const { reports } = evidence;
  const complaint = complaintIn(reports);
  const isRunning = world.canList([KIND.pod, KIND.replicaSet], suspect.workload.namespace) ? "is running but " : "";
  const log = logAdvice(input, object, suspect.workload, evidence);

  const missing = missingReferences(world, objects);
  const isQuoted = missing?.names.some((name) => complaint?.message.includes(name)) ?? false;
  if (missing && (isQuoted || (complaint === undefined && !isMoving(reports, now)))) {
    const { cause, notes, certainty } = blame(
      suspect,
      isQuoted ? "cannot clean up without that" : "probably cannot clean up without that",
    );
    return {
      code: "reference-missing",
      cause: `${missing.fact}. ${cause}`,
      certainty: isQuoted ? certainty : "guess",
      notes,
      advice: [missing.advice, log],
    };
  }

  const staying = (all: readonly LiveObject[]): LiveObject[] => all.filter((one) => !isDeletionPending(world, one));
  const users = staying(objectsNaming(world, object));
  const awaited = staying(objectsAwaitedIn(world, object, reports)).filter((one) => users.includes(one));
  const referrers =
    awaited.length === 0 && waitsForUsers(object, finalizer) && complaint?.tone !== "failure" ? users : awaited;
  if (referrers.length > 0) {
    const names = listed(referrers.map(nameOf));
    const { cause, notes, certainty } = blame(
      suspect,
      `${awaited.length > 0 ? "waits" : "probably waits"} until nothing does`,
    );
    return {
      code: "still-referenced",
      cause: `${names} still ${referrers.length === 1 ? "names" : "name"} ${nameOf(object)}. ${cause}`,
      certainty: awaited.length > 0 ? certainty : "guess",
      notes,
      advice: [{ text: `Nothing is deleting ${names}. Delete or change whatever still names ${nameOf(object)}.` }, log],
    };
  }

  const { cause, notes = [], certainty } = blame(suspect, `${isRunning}has not removed the finalizer`);
  const policies = policiesOver(world, object, "UPDATE").map(({ policy }) => policy.name);
  const pause = Object.entries(object.annotations).find(([key, value]) => PAUSE.test(key) && value !== "false")?.[0];
  const guesses = complaint
    ? []
    : [
        pause && `the controller ignores ${nameOf(object)} for as long as it has the annotation ${pause}`,
        isClosed(world, object.namespace)
          ? "the clean-up may need to create something, which a terminating namespace refuses"
          : undefined,
        policies.length > 0
          ? `ValidatingAdmissionPolicy ${listed(policies)} may deny the controller's update`
          : undefined,
        users.length > 0
          ? `the controller may be waiting until ${nameOf(object)} is no longer named by ${listed(users.map(nameOf))}`
          : undefined,
      ];
  return {
    code: "controller-slow",
    cause: complaint ? `${cause}. ${complaint.text}` : cause,
    quoted: complaint,
    certainty,
    notes: distinct([
      missing && `${missing.fact}.`,
      ...notes,
      ...distinct(guesses).map((guess) => `A guess: ${guess}.`),
    ]),
    advice: [log, ...(isMoving(reports, now) ? [] : release)],
  };
}

/** Sends the reader to a running controller's log. Waiting is advised only if the controller has taken a step lately. */
export function logAdvice(
  { now }: DiagnosisInput,
  object: LiveObject,
  workload: LiveObject,
  { reports }: Evidence,
): Advice {
  const start = deletionStart(object);
  const age = start === undefined || now - start < NOTABLE_SILENCE_MS ? "" : timeSince(start, now);
  let text = `The controller has reported no progress${age && ` in the ${age} since the deletion began`}. Read its log:`;
  if (complaintIn(reports)) text = "Remove the obstacle that the controller reports. Its log says more:";
  else if (isMoving(reports, now))
    text = "The controller has just reported progress, and may only need more time. Its log says more:";
  else if (reports.length > 0) text = "The controller has reported nothing new lately. Read its log:";
  return kubectlOn(text, "logs", workload, "--all-containers", "--tail=50");
}
