import type { Reader } from "../../cluster/cluster";
import type { ClusterError } from "../../cluster/errors/cluster-error";
import type { Finding } from "../../contract/events";
import { distinct } from "../../objects/collections";
import { isTerminating, toRef } from "../../objects/object";
import { capitalized } from "../../objects/text";
import { diagnose } from "../diagnose/diagnose";
import type { Plan } from "../plan/plan";
import { refusalsOf } from "../plan/refusals";
import { liveMembers } from "../select/selected-object";
import { awaitedObjects, readyGroups } from "./awaited";
import { failureOf, type WriteHistory } from "./retries";

/** Why a teardown that stops now is not done: what it refuses, and what holds the rest. Never empty. */
export async function findingsOf(reader: Reader, plan: Plan | undefined, history: WriteHistory): Promise<Finding[]> {
  if (plan === undefined) return [outOfTime(undefined, "The cluster could not be read in time")];
  const failures = new Map<string, ClusterError>();
  const failed = plan.groups.flatMap(liveMembers).flatMap(({ object }) => {
    const error = failureOf(history, object);
    if (error !== undefined) failures.set(object.uid, error);
    return error === undefined ? [] : [object];
  });
  // While a list fails, an object that only seems to be going may have an owner that we cannot see.
  const awaited = awaitedObjects(plan).filter((one) => plan.blockingListFailures.length === 0 || isTerminating(one));
  const stuck = distinct([...failed, ...awaited]);
  const later = plan.groups
    .filter(({ action }) => action !== "stay")
    .flatMap(liveMembers)
    .map(({ object }) => object);
  const findings = [
    ...refusalsOf(plan),
    ...(stuck.length > 0 ? await diagnose(reader, plan.world, stuck, failures, later) : []),
  ];
  return findings.length > 0 ? findings : [outOfTime(plan, "Time ran out with nothing stuck")];
}

/** For a teardown whose time ran out in the middle of a request, so that its last plan may be out of date. */
export function troubleFinding(trouble: string): Finding {
  const advice = [{ text: "Check the API server's health and the way to it, then try again." }];
  const cause = capitalized(trouble);
  return { chain: [], objects: [], code: "request-failed", cause, certainty: "evidence", notes: [], advice };
}

function outOfTime(plan: Plan | undefined, cause: string): Finding {
  const next = (plan ? readyGroups(plan) : []).flatMap(({ root }) => (root.tombstone ? [] : toRef(root.object)));
  const [subject] = next;
  return {
    chain: subject ? [{ subject, others: next.length - 1, text: "is next to go" }] : [],
    objects: next,
    code: "in-progress",
    cause,
    certainty: "evidence",
    notes: plan && !subject ? ["The objects are gone, but the wait for their clean-up to settle was not over."] : [],
    advice: [{ text: "Run it again, with a longer timeout." }],
  };
}
