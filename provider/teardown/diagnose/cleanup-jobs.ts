// A controller or Helm often cleans up by running a Job, and waits for it however long it takes.
import { kubectlOn, type Verdict } from "../../contract/verdict";
import { bodyOf, conditionOf, isKind } from "../../objects/bodies";
import { append, distinct, sortedByName } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { isTerminating, nameOf, type LiveObject } from "../../objects/object";
import { endingsOf } from "../../objects/text";
import { perWorld, type World } from "../../objects/world";
import { isDeletionPending } from "../../relations/cascade";
import { asReleaseRecord, mayBeHookOf, releaseRecordsIn } from "../../relations/gitops/helm";
import { isDeleteHook } from "../../relations/gitops/hooks";
import {
  isFinished,
  nodeOf,
  podsOf,
  resultOf,
  startFailureOf,
  topWorkloads,
  workloadBody,
} from "../../relations/workloads";
import { isClosed, nodeOutage } from "../../relations/running";
import { rooted, type Blocker, type DiagnosisInput, type Evidence, type RootBlocker } from "./blocker";
import { complaintIn, isRecent, timeSince } from "./reports";

const CLEANUP_NAME = /clean|delete|uninstall|finaliz|teardown|destroy|remov|purge|deprovision/;

/** Jobs and bare pods that have not succeeded, and that nobody is deleting. */
const openJobs = perWorld(
  (world) =>
    new Set(
      [...world.all(KIND.job), ...topWorkloads(world).filter((one) => isKind(one, KIND.pod))].filter(
        (job) => !isTerminating(job) && resultOf(job) !== "succeeded" && !isClosed(world, job.namespace),
      ),
    ),
);

/** An owner reference cannot cross namespaces, so a Job may carry its object's name or UID in its own name or a label. */
const jobsByMention = perWorld((world) => {
  const jobs = new Map<string, LiveObject[]>();
  for (const job of openJobs(world)) {
    if (job.owners.length > 0 || !(hasDeleteHookAnnotation(job) || CLEANUP_NAME.test(job.name))) continue;
    const values = [...Object.values(job.labels), ...Object.values(job.annotations)];
    const parts = endingsOf(job.name).flatMap((ending) =>
      ending.split("-").map((_, index, words) => words.slice(0, index + 1).join("-")),
    );
    for (const mention of distinct([...parts, ...values.map((value) => value.split(":")[0])]))
      append(jobs, mention, job);
  }
  return jobs;
});

function hasDeleteHookAnnotation(job: LiveObject): boolean {
  return isDeleteHook({ metadata: job });
}

/** The clean-up Jobs that a terminating object's controller is waiting for. `mentioned` is what its reports name. */
export function cleanupBlockers(
  input: DiagnosisInput,
  text: string,
  object: LiveObject,
  mentioned: readonly LiveObject[],
): Blocker[] {
  const { world } = input;
  const isItsCleanup = (job: LiveObject): boolean => {
    const isNew = job.createdAt >= (object.deletedAt ?? Infinity);
    const isCleanup =
      hasDeleteHookAnnotation(job) || CLEANUP_NAME.test(`-${job.name}-`.replace(`-${object.name}-`, "-"));
    if (mentioned.includes(job)) return isKind(job, KIND.job) || isCleanup;
    // A controller goes on replacing the pods that it runs, so a new pod is not a clean-up for being new.
    if (job.owners.some(({ uid }) => uid === object.uid)) return isCleanup || (isNew && isKind(job, KIND.job));
    return isCleanup && (isNew || job.namespace === object.namespace);
  };
  const labelled = [object.name, object.uid].flatMap((mention) => jobsByMention(world).get(mention) ?? []);
  const jobs = [...mentioned, ...world.ownedBy(object.uid), ...labelled].filter(
    (job) => openJobs(world).has(job) && isItsCleanup(job),
  );
  const hooks = uninstallsOf(world, object).flatMap((record) => openHooksOf(world, record));
  return distinct([...sortedByName(jobs), ...hooks]).map((job) => jobBlocker(input, text, job));
}

const uninstallingReleases = perWorld((world) => {
  const records = new Map<string, LiveObject[]>();
  for (const { object, name } of releaseRecordsIn(world))
    for (const ending of isUninstalling(world, object) ? endingsOf(name) : []) append(records, ending, object);
  return records;
});

export function isUninstalling(world: World, record: LiveObject): boolean {
  return asReleaseRecord(record)?.isUninstalling === true && !isDeletionPending(world, record);
}

export function uninstallStart(record: LiveObject): number {
  return asReleaseRecord(record)?.modifiedAt ?? record.createdAt;
}

/** A controller that runs Helm names the release after its object, sometimes with a namespace in front. */
function uninstallsOf(world: World, object: LiveObject): LiveObject[] {
  const records = uninstallingReleases(world).get(object.name) ?? [];
  return records.filter(({ namespace }) => namespace === (object.namespace ?? namespace));
}

const openHooks = perWorld((world) => sortedByName([...openJobs(world)].filter(hasDeleteHookAnnotation)));

function openHooksOf(world: World, record: LiveObject): LiveObject[] {
  const release = asReleaseRecord(record);
  return openHooks(world).filter((job) => release && mayBeHookOf(job, release));
}

/** Why a Helm release is still being uninstalled. */
export function uninstallBlockers(input: DiagnosisInput, record: LiveObject): Blocker[] {
  const name = asReleaseRecord(record)?.name;
  const release = `Helm release ${name}`;
  const text = `shows that ${release} has been uninstalling for ${timeSince(uninstallStart(record), input.now)}`;
  // This is no command to copy, since it could not repeat the reader's kubeconfig and context in Helm's own flags.
  const again = { text: `If Helm is no longer running, repeat the helm uninstall of release ${name}.` };
  const skip = {
    text: "As a last resort, add --no-hooks. That leaves behind whatever the hook would have cleaned up.",
  };
  const hooks = openHooksOf(input.world, record).map((job) => {
    const { root, via } = jobBlocker(input, text, job);
    const judge: typeof root.judge = (objects, evidence) => {
      const verdict = root.judge(objects, evidence);
      return { ...verdict, advice: [...verdict.advice, again, skip] };
    };
    return rooted(text, root.key, judge, via);
  });
  if (hooks.length > 0) return hooks;
  const cause = `No hook blocks ${release}, so Helm was probably interrupted, or is waiting for the release's objects`;
  return [
    rooted(text, `uninstall ${record.uid}`, () => ({
      code: "uninstall-unfinished",
      cause,
      certainty: "guess",
      advice: [again],
    })),
  ];
}

export function jobBlocker(input: DiagnosisInput, text: string, job: LiveObject): RootBlocker {
  const pods = podsOf(input.world, job).filter((pod) => !isTerminating(pod));
  const pod = pods.find((one) => !isFinished(one)) ?? pods.toSorted((a, b) => b.createdAt - a.createdAt)[0];
  const role = hasDeleteHookAnnotation(job) ? "is a delete hook" : "is the clean-up";
  const via = [{ object: job, text: `${role}, and has not succeeded` }];
  if (pod !== undefined && pod !== job) {
    via.push({ object: pod, text: `is in phase ${bodyOf(pod, KIND.pod).status?.phase ?? "Pending"}` });
  }
  return rooted(
    text,
    `job ${job.uid}`,
    (_, evidence) => ({ code: "cleanup-job", ...judgeJob(input, job, pod, evidence) }),
    via,
  );
}

function judgeJob(
  { world, now }: DiagnosisInput,
  job: LiveObject,
  pod: LiveObject | undefined,
  { reports }: Evidence,
): Omit<Verdict, "code"> {
  const condition = conditionOf(job, "Failed");
  const failed = condition?.status === "True" ? condition : undefined;
  if (failed !== undefined || (pod !== undefined && isFinished(pod))) {
    const look = pod
      ? kubectlOn("Read why the pod failed, and repair that:", "logs", pod, "--all-containers")
      : kubectlOn("See why the Job failed, and repair that:", "describe", job);
    const retry = kubectlOn(`Then delete ${nameOf(job)}, so that whatever made it can run it again:`, "delete", job);
    const cause = `${nameOf(failed ? job : (pod ?? job))} has failed${failed?.message ? `: ${failed.message}` : ""}`;
    return { cause, advice: failed || pod === job ? [look, retry] : [look] };
  }
  if (workloadBody(job).spec?.suspend) {
    const resume = kubectlOn("Resume the Job:", "patch", job, "-p", '{"spec":{"suspend":false}}');
    return { cause: `${nameOf(job)} is suspended`, advice: [resume] };
  }
  const complaint = complaintIn(reports);
  if (pod === undefined) {
    const cause = `${nameOf(job)} has no pod${complaint ? `. ${complaint.text}` : ""}`;
    return {
      cause,
      quoted: complaint,
      advice: [kubectlOn("Give the Job what it needs to create its pod:", "describe", job)],
    };
  }
  const problem = startProblemOf(world, pod);
  if (problem !== undefined) {
    const advice = [kubectlOn("Give the pod what it needs to run. The clean-up then goes on:", "describe", pod)];
    return { cause: `${nameOf(pod)} ${problem}`, advice };
  }
  const isStarted = bodyOf(pod, KIND.pod).status?.phase === "Running";
  const isFresh = isRecent(pod.createdAt, now) && isStarted && complaint === undefined;
  const lead = isFresh ? "The clean-up has just begun, and may only need more time. " : "";
  return {
    cause: `${nameOf(pod)} has been ${isStarted ? "running" : "waiting to start"} for ${timeSince(pod.createdAt, now)}`,
    advice: [
      isStarted
        ? kubectlOn(`${lead}Read the pod's log:`, "logs", pod, "--all-containers", "--tail=50")
        : kubectlOn("See what the pod waits for, and provide it:", "describe", pod),
    ],
  };
}

function startProblemOf(world: World, pod: LiveObject): string | undefined {
  const outage = nodeOutage(world, nodeOf(pod));
  if (outage) return `is on node ${nodeOf(pod)}, which ${outage}`;
  const failure = startFailureOf(pod);
  if (failure === undefined) return undefined;
  const { isScheduled, reason, message } = failure;
  return isScheduled
    ? `cannot start (${reason})${message ? `: ${message}` : ""}`
    : `cannot be scheduled: ${message ?? reason}`;
}
