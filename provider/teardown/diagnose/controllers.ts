import type { Advice } from "../../contract/events";
import { protectedFinalizerProblem } from "../../contract/policy-checks";
import { DEFAULT_RELEASE_SECONDS } from "../../contract/policy-text";
import { KIND } from "../../objects/kinds";
import { isTerminating, nameOf, qualifiedName, resourceName, type LiveObject } from "../../objects/object";
import { listed } from "../../objects/text";
import type { World } from "../../objects/world";
import type { FinalizerController } from "../../relations/finalizer-controllers";
import { knownFinalizer, leakOf } from "../../relations/known-finalizers";
import { Right } from "../../relations/rbac";
import { accountOf } from "../../relations/workloads";
import { policiesOver } from "../../relations/admission";
import type { Evidence, Verdict } from "./blocker";
import { quotedRefusal } from "./refused-writes";
import { abandonedAccount, hasLostRights, seesControllers, suspectsOf } from "./suspects";
import { kubectlOn } from "./wording";
import { canSee, troubleOf, type Trouble } from "./workload-trouble";

const CLOSED_NAMESPACE = /because it is being terminated|NamespaceTerminating/;

/** The last resort, and never for a finalizer that protects something of Kubernetes' own. */
export function releaseAdvice(finalizer: string): Advice[] {
  if (protectedFinalizerProblem(finalizer) !== undefined) return [];
  const leak = leakOf(finalizer) ?? "whatever its controller would have cleaned up";
  const remedy = { releaseFinalizers: [{ name: finalizer, afterSeconds: DEFAULT_RELEASE_SECONDS }] };
  return [{ text: `As a last resort, release ${finalizer}. That leaves behind ${leak}:`, remedy }];
}

/** A suspect that is able to work, if there is one. */
export function workingSuspect(world: World, object: LiveObject, finalizer: string): FinalizerController | undefined {
  return suspectsOf(world, object, finalizer).find((suspect) => obstacleOf(world, object, suspect) === undefined);
}

/** Why nobody has removed the finalizer from this object. */
export function judgeFinalizer(world: World, object: LiveObject, finalizer: string, evidence: Evidence): Verdict {
  const suspect = workingSuspect(world, object, finalizer) ?? suspectsOf(world, object, finalizer)[0];
  const trouble = suspect && obstacleOf(world, object, suspect);
  const reported = trouble ? undefined : reportedCause(world, object, evidence);
  const verdict =
    reported ?? (suspect ? blame(world, object, suspect, trouble) : judgeUnseen(world, object, finalizer));
  const caution = suspect && !trouble ? undefined : knownFinalizer(finalizer)?.caution;
  const canRelease = reported === undefined || reported.code === "namespace-terminating";
  return {
    ...verdict,
    notes: [...(verdict.notes ?? []), ...(caution ? [caution] : [])],
    advice: [...verdict.advice, ...(canRelease ? releaseAdvice(finalizer) : [])],
  };
}

function obstacleOf(world: World, object: LiveObject, suspect: FinalizerController): Trouble | undefined {
  const trouble = troubleOf(world, suspect.workload);
  const kind = world.kindOf(object);
  if (trouble !== undefined || kind === undefined || !hasLostRights(world, suspect)) return trouble;
  const account = qualifiedName({ ...suspect.workload, name: accountOf(suspect.workload) });
  return {
    code: "controller-unauthorized",
    state: `may not update ${resourceName(kind)}`,
    advice: { text: `Restore the roles and bindings of its account ${account}: apply the controller's install again.` },
  };
}

/** What the controller itself gives as the reason, in an Event or a condition. */
function reportedCause(world: World, object: LiveObject, { own }: Evidence): Verdict | undefined {
  if (!own.some((text) => CLOSED_NAMESPACE.test(text)) || !isInClosedNamespace(world, object)) {
    return quotedRefusal(world, own);
  }
  return {
    code: "namespace-terminating",
    cause: "Its controller must create something to clean up, and a terminating namespace accepts nothing new",
    advice: [{ text: "A namespace cannot be reopened, so do the controller's clean-up by hand." }],
  };
}

function isInClosedNamespace(world: World, object: LiveObject): boolean {
  const namespace = world.find(KIND.namespace, object.namespace);
  return namespace !== undefined && isTerminating(namespace);
}

function blame(world: World, object: LiveObject, suspect: FinalizerController, trouble: Trouble | undefined): Verdict {
  const { workload, linked, right, evidence } = suspect;
  const subject = `Its controller, ${nameOf(workload)},`;
  const certainty = linked || right === Right.subresource ? "evidence" : "guess";
  const notes = [`Taken for the controller because ${evidence}.`];
  if (trouble)
    return { code: trouble.code, cause: `${subject} ${trouble.state}`, certainty, notes, advice: [trouble.advice] };
  if (isInClosedNamespace(world, object)) {
    notes.push("A guess: its clean-up may need to create something, which a terminating namespace refuses.");
  }
  const policies = policiesOver(world, object, "UPDATE").map(({ policy }) => policy.name);
  if (policies.length > 0) notes.push(`A guess: ValidatingAdmissionPolicy ${listed(policies)} may deny its update.`);
  const state = canSee(world, [KIND.pod, KIND.replicaSet], workload.namespace) ? "is running but has" : "has";
  return {
    code: "controller-slow",
    cause: `${subject} ${state} not removed the finalizer`,
    certainty,
    notes,
    advice: [kubectlOn("It may only need more time. Its log says what it is doing:", "logs", workload, "--tail=50")],
  };
}

function judgeUnseen(world: World, object: LiveObject, finalizer: string): Verdict {
  const known = knownFinalizer(finalizer);
  const manager = object.finalizerManagers[finalizer];
  const isComplete = seesControllers(world);
  const notes = [
    ...(known ? [`This finalizer belongs to ${known.controller}.`] : []),
    ...(manager ? [`It was set by field manager ${manager}.`] : []),
    ...(isComplete ? [] : ["The controller could not be identified, as some workloads or roles could not be read."]),
  ];
  const account = isComplete ? abandonedAccount(world, object) : undefined;
  if (account !== undefined) {
    return {
      code: "controller-missing",
      cause: `Its controller was uninstalled: no workload runs as ${account}, the account that may finalize it`,
      certainty: "guess",
      notes,
      advice: [{ text: "Install the controller again, and let it finish before you remove it." }],
    };
  }
  const text = known?.external
    ? "That controller usually runs outside the cluster, and can take an hour. Wait, and check the cloud's own logs."
    : "If it runs outside the cluster, give it time. If it was uninstalled, install it again and let it finish.";
  return {
    code: "controller-unseen",
    cause: isComplete ? "No controller for it is visible in the cluster" : "Its controller has not removed it",
    notes,
    advice: [{ text }],
  };
}
