import type { ClusterError } from "../../cluster/errors/cluster-error";
import type { Finding } from "../../contract/events";
import { findingAbout } from "../../contract/verdict";
import { distinct } from "../../objects/collections";
import { isTerminating } from "../../objects/object";
import { capitalized } from "../../objects/text";
import { diagnose } from "../diagnose/diagnose";
import type { EvidenceSource } from "../diagnose/evidence";
import type { Plan } from "../plan/plan";
import { refusalsOf } from "../plan/refusals";
import { liveMembers } from "../select/selected-object";
import { awaitedObjects, readyGroups } from "./awaited";
import type { Delay } from "./gates/gate";
import { failureOf, type WriteHistory } from "./retries";

/** Why a teardown that stops now is not done: what it refuses, and what blocks the rest. Never empty. */
export async function findingsOf(
  reader: EvidenceSource,
  plan: Plan | undefined,
  history: WriteHistory,
  delays: readonly Delay[],
): Promise<Finding[]> {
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
    ...delays.flatMap(({ finding }) => finding ?? []),
    ...(stuck.length > 0 ? await diagnose(reader, plan.world, stuck, failures, later) : []),
  ];
  return findings.length > 0 ? findings : [outOfTime(plan, "Time ran out with nothing stuck")];
}

/** For a teardown whose time ran out in the middle of a request, so that its last plan may be out of date. */
export function troubleFinding(trouble: string): Finding {
  const advice = [{ text: "Check the API server's health and the way to it, then try again." }];
  return findingAbout([], "", { code: "request-failed", cause: capitalized(trouble), advice });
}

function outOfTime(plan: Plan | undefined, cause: string): Finding {
  const next = (plan ? readyGroups(plan) : []).flatMap(({ root }) => (root.tombstone ? [] : root.object));
  const notes =
    plan && next.length === 0 ? ["The objects are gone, but the wait for their clean-up to settle was not over."] : [];
  const advice = [{ text: "Run it again, with a longer timeout." }];
  return findingAbout(next, "is next to go", { code: "in-progress", cause, notes, advice });
}
