// Why a finalizer's controller has not removed it, where no other object is in the way.
import type { Advice } from "../../contract/events";
import { protectedFinalizerProblem } from "../../contract/policy-checks";
import { DEFAULT_RELEASE_SECONDS } from "../../contract/policy-text";
import type { Verdict } from "../../contract/verdict";
import { distinct } from "../../objects/collections";
import { isCustom } from "../../objects/kinds";
import { nameOf, type ApiKind, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { controllerOf, possibleControllersOf } from "../../relations/controllers/controller";
import { mayBeServedFromOutside } from "../../relations/controllers/rbac";
import { seesControllers, suspectsOf } from "../../relations/controllers/suspects";
import { finalizerRowOf } from "../../relations/facts";
import { isLoadBalancer } from "../../relations/network/load-balancers";
import { isHosted } from "../../relations/platform";
import { WORKLOAD_KINDS } from "../../relations/workloads";
import { areAllStopped, isClosed } from "../../relations/running";
import {
  rooted,
  Urgency,
  type DiagnosisInput,
  type Evidence,
  type Group,
  type RootBlocker,
  type Status,
} from "./blocker";
import { isOlderThanCrd, judgeOlderThanCrd } from "./containers";
import { missingReferences, missingReferencesOf } from "./references";
import { quotedRefusal } from "./refused-writes";
import { complaintIn, deletionStart, isMoving, isRecent } from "./reports";
import { judgeRunning } from "./running-controller";
import { blame, suspectOf } from "./suspects";
import { troubleOf } from "./workload-trouble";

const CLOSED_NAMESPACE = /because it is being terminated|NamespaceTerminating/;
/** A cloud's own controllers have been seen to take this long. */
const CLOUD_PATIENCE_MS = 3_600_000;

/** The last resort. It is never offered for one of Kubernetes' own protections. */
export function releaseAdvice(world: World, objects: Group, finalizer: string): Advice[] {
  if (protectedFinalizerProblem(finalizer) !== undefined) return [];
  const subject = objects.length === 1 ? nameOf(objects[0]) : "these objects";
  const leak =
    finalizerRowOf(world, objects[0], finalizer)?.removes ??
    `whatever the controller made for ${subject}, in the cluster or outside it`;
  const remedy = { releaseFinalizers: [{ name: finalizer, afterSeconds: DEFAULT_RELEASE_SECONDS }] };
  return [{ text: `As a last resort, release ${finalizer}. That leaves behind ${leak}:`, remedy }];
}

export function hasWorkingController(world: World, object: LiveObject, finalizer: string): boolean {
  const suspect = suspectOf(world, object, finalizer);
  return suspect !== undefined && suspect.trouble === undefined;
}

/** Whether the cluster shows already that nobody will remove the finalizer once the object is deleted. */
export function willNotFinalize(world: World, object: LiveObject, finalizer: string): boolean {
  const suspect = suspectOf(world, object, finalizer);
  return suspect ? suspect.trouble !== undefined : isControllerUnseen(world, object, finalizer);
}

/** Whether the finalizer's controller should run in the cluster, and no workload seems to be it. */
export function isControllerUnseen(world: World, object: LiveObject, finalizer: string): boolean {
  if (isHosted(world, object, finalizer)) return false;
  // A load balancer's finalizer that the catalogue does not know may well be a cloud's own.
  if (isLoadBalancer(object) && finalizerRowOf(world, object, finalizer) === undefined) return false;
  return suspectOf(world, object, finalizer) === undefined && seesControllers(world);
}

/**
 * What `why` would say of the finalizer's controller once the object is deleted, if that controller is stopped or
 * uninstalled. The verdict is a guess if anything else could still remove the finalizer.
 */
export function judgeBeforeDeletion(world: World, object: LiveObject, finalizer: string): Verdict | undefined {
  const { grade } = controllerOf(world, object, finalizer);
  if (grade === "none") {
    // Looking further has every pod read, which is in vain for a mark on a built-in kind or a cloud's own load balancer.
    if (!isCustom(object) && !isLoadBalancer(object)) return undefined;
    if (isHosted(world, object, finalizer))
      return isCustom(object) ? judgeUninstalled(world, object, finalizer) : undefined;
  }
  const suspect = suspectOf(world, object, finalizer);
  if (suspect === undefined) return judgeUninstalled(world, object, finalizer);
  const { trouble } = suspect;
  if (trouble === undefined || trouble.mayPass) return undefined;
  const possible = possibleControllersOf(world, object, finalizer).map(({ workload }) => workload);
  const isCertain = suspectsOf(world, object, finalizer).lostRights
    ? suspect.isCertain || possible.length === 0
    : areAllStopped(world, possible) &&
      (grade === "proof" || !mayBeServedFromOutside(world, world.kindOf(object) as ApiKind));
  const certainty = isCertain ? "evidence" : "guess";
  return { ...blame(suspect, trouble.state), code: trouble.code, certainty, advice: [trouble.advice] };
}

export function finalizerStatus(world: World, object: LiveObject, finalizer: string): Status {
  // A status line is not worth reading every pod for, so in a large cluster it leaves out controllers that lack rights.
  const seesAll = world.hasRead(...WORKLOAD_KINDS);
  const { best } = controllerOf(world, object, finalizer);
  const suspect = seesAll ? suspectOf(world, object, finalizer) : best && { trouble: troubleOf(world, best.workload) };
  if (suspect === undefined) {
    const isUnseen = seesAll && seesControllers(world);
    return [Urgency.unseen, `finalizer ${finalizer}${isUnseen ? ", with no controller visible" : ""}`];
  }
  if (suspect.trouble === undefined) return [Urgency.finalizer, `finalizer ${finalizer}`];
  return [Urgency.trouble, `finalizer ${finalizer}, whose controller ${suspect.trouble.state}`];
}

export function controllerBlocker(input: DiagnosisInput, object: LiveObject, finalizer: string): RootBlocker {
  const { world } = input;
  const isOlder = isOlderThanCrd(world, object);
  const suspect = suspectOf(world, object, finalizer);
  // A controller that runs may be stuck on each object for another reason.
  const reasons = hasWorkingController(world, object, finalizer)
    ? [
        complaintIn(input.evidence.get(object)?.reports ?? [])?.label,
        ...missingReferencesOf(world, object).map(({ kind }) => kind),
      ]
    : [];
  const key = [
    "finalizer",
    finalizer,
    suspect?.workload.uid ?? suspectsOf(world, object, finalizer).traceOfUninstall,
    isOlder,
    ...reasons,
  ].join(" ");
  return rooted(`is blocked by finalizer ${finalizer}`, key, (objects, evidence) => {
    const verdict = judgeFinalizer(input, objects, finalizer, evidence);
    return isOlder ? judgeOlderThanCrd(world, objects[0], verdict) : verdict;
  });
}

function judgeFinalizer(input: DiagnosisInput, objects: Group, finalizer: string, evidence: Evidence): Verdict {
  const { world } = input;
  const [object] = objects;
  const suspect = suspectOf(world, object, finalizer);
  const reported = suspect?.trouble ? undefined : reportedCause(world, objects, finalizer, evidence);
  if (reported !== undefined) return reported;
  if (suspect && !suspect.trouble)
    return judgeRunning(input, objects, finalizer, suspect, evidence, releaseAdvice(world, objects, finalizer));
  const verdict = suspect?.trouble
    ? { ...blame(suspect, suspect.trouble.state), code: suspect.trouble.code, advice: [suspect.trouble.advice] }
    : judgeUnseen(input, object, finalizer, evidence);
  const missing = missingReferences(world, objects);
  return {
    ...verdict,
    notes: distinct([
      ...(verdict.notes ?? []),
      missing && `${missing.fact}.`,
      finalizerRowOf(world, object, finalizer)?.caution,
    ]),
    advice: distinct([...verdict.advice, missing?.advice, ...releaseAdvice(world, objects, finalizer)]),
  };
}

/** A refusal of the API server's that the controller quotes in an Event or a condition. */
function reportedCause(world: World, objects: Group, finalizer: string, { reports }: Evidence): Verdict | undefined {
  if (!reports.some(({ message }) => CLOSED_NAMESPACE.test(message)) || !isClosed(world, objects[0].namespace)) {
    const refusal = quotedRefusal(world, reports);
    const missing = missingReferences(world, objects);
    return refusal && missing
      ? {
          ...refusal,
          notes: [`${missing.fact}.`, ...(refusal.notes ?? [])],
          advice: [missing.advice, ...refusal.advice],
        }
      : refusal;
  }
  return {
    code: "namespace-terminating",
    cause:
      "The finalizer's controller must create something to clean up, and a terminating namespace accepts nothing new",
    advice: [
      { text: "A namespace cannot be reopened, so do the controller's clean-up by hand." },
      ...releaseAdvice(world, objects, finalizer),
    ],
  };
}

function judgeUninstalled(world: World, object: LiveObject, finalizer: string): Verdict | undefined {
  const { traceOfUninstall, isCertain } = suspectsOf(world, object, finalizer);
  if (traceOfUninstall === undefined) return undefined;
  return {
    code: "controller-missing",
    cause: `The finalizer's controller was ${isCertain ? "" : "probably "}uninstalled: ${traceOfUninstall}`,
    certainty: isCertain ? "evidence" : "guess",
    advice: [{ text: "Install the controller again, and let it finish before you remove it." }],
  };
}

function judgeUnseen(
  { world, now }: DiagnosisInput,
  object: LiveObject,
  finalizer: string,
  { reports }: Evidence,
): Verdict {
  const known = finalizerRowOf(world, object, finalizer);
  const manager = object.finalizerManagers[finalizer];
  const isComplete = seesControllers(world);
  const notes = [
    ...(known ? [`The finalizer belongs to ${known.project}.`] : []),
    ...(manager ? [`The finalizer was set by field manager ${manager}.`] : []),
    ...(isComplete ? [] : ["The controller could not be identified, as some workloads or roles could not be read."]),
  ];
  const uninstalled = judgeUninstalled(world, object, finalizer);
  if (uninstalled !== undefined) return { ...uninstalled, notes };
  const start = deletionStart(object);
  const runsOutside = isHosted(world, object, finalizer);
  const mayBeAtWork = runsOutside ? now - (start ?? 0) < CLOUD_PATIENCE_MS : isRecent(start, now);
  let outside = isMoving(reports, now) || mayBeAtWork ? "give it time" : "read its log there";
  if (complaintIn(reports)) outside = "remove the obstacle that it reports";
  const text = runsOutside
    ? `That controller usually runs outside the cluster, and can take an hour: ${outside}. The cloud's own logs say more.`
    : `If the controller was uninstalled, install it again and let it finish. If it runs outside the cluster, ${outside}.`;
  return {
    code: "controller-unseen",
    cause: isComplete
      ? `No controller for finalizer ${finalizer} is visible in the cluster`
      : `Finalizer ${finalizer} has not been removed by its controller`,
    notes,
    advice: [{ text }],
  };
}
