import type { Notice } from "../../contract/notices";
import { elapsed, parseDuration } from "../../contract/policy-text";
import type { TeardownRequest } from "../../contract/request";
import { distinct } from "../../objects/collections";
import { nameOf, refKey, type LiveObject } from "../../objects/object";
import { listed } from "../../objects/text";
import type { World } from "../../objects/world";
import { isDeletionPending } from "../../relations/cascade";
import { allPublishers, hostNamesOf, publishedAmong, syncOf } from "../../relations/network/publishers";
import { areAllStopped } from "../../relations/running";
import { troubleOf, type Trouble } from "../diagnose/workload-trouble";
import type { Exceptions } from "../select/exceptions";
import { liveMembers, type DeletionGroup, type Refusal } from "../select/selected-object";

/** The sync itself takes time, after the interval has passed. */
const SYNC_SECONDS = 10;

/** The objects of a plan whose addresses one publisher has copied to somewhere outside the cluster. */
interface Publication {
  publisher: LiveObject;
  objects: LiveObject[];
  /** Why it will not remove their records. */
  keepsBecause?: string;
  /** Set if it is meant to remove their records, and cannot until somebody repairs it. */
  trouble?: Trouble;
  /** For how long after the last object it needs to run. Absent if it stays anyway, or would remove nothing. */
  needsSeconds?: number;
}

interface Selected {
  world: World;
  groups: readonly DeletionGroup[];
  exceptions: Exceptions;
}

export function publicationsOf({ world, groups, exceptions }: Selected, { target }: TeardownRequest): Publication[] {
  const { stopsAllWorkloads } = exceptions;
  const going = new Set(groups.flatMap(liveMembers).map(({ object }) => object));
  const install = new Set(target.install?.map(refKey));
  // In a whole cluster, a publisher with no object may still have to remove the records of one that has just gone.
  const idle = (stopsAllWorkloads ? allPublishers(world) : []).map((one): [LiveObject, LiveObject[]] => [one, []]);
  return [...new Map([...idle, ...publishedAmong(world, going)])].map(([publisher, objects]) => {
    const { keepsBecause, interval, usualSeconds, followsEvents } = syncOf(publisher);
    const goes = stopsAllWorkloads || going.has(publisher) || install.has(refKey(publisher));
    if (keepsBecause !== undefined) return { publisher, objects, keepsBecause };
    const trouble = areAllStopped(world, [publisher]) ? troubleOf(world, publisher) : undefined;
    // It is too late to repair a publisher that is being deleted.
    if (!goes || (trouble && isDeletionPending(world, publisher))) return { publisher, objects, trouble };
    const seconds = parseDuration(interval ?? "") ?? usualSeconds;
    const longest = followsEvents ? usualSeconds : Infinity;
    return { publisher, objects, trouble, needsSeconds: Math.min(seconds, longest) + SYNC_SECONDS };
  });
}

/** The publishers whose next sync would never come, or only after the timeout. */
export function latePublishers(plan: Selected, request: TeardownRequest): Refusal[] {
  const { settleSeconds, timeoutSeconds } = request.policy;
  return publicationsOf(plan, request).flatMap(({ publisher, objects, trouble, needsSeconds }): Refusal[] => {
    if (needsSeconds === undefined || objects.length === 0) return [];
    const seconds = settleSeconds ?? needsSeconds;
    const about = { root: publisher, object: publisher };
    if (trouble !== undefined && seconds > 0) {
      const [text, cause] = ["must remove DNS records before it goes", `${nameOf(publisher)} ${trouble.state}`];
      const advice = [trouble.advice, { text: "Or set the settle time to 0, which leaves its records." }];
      // It may be in the middle of a restart.
      return [{ ...about, code: trouble.code, text, cause, advice, patient: true }];
    }
    if (seconds < timeoutSeconds) return [];
    const advice = [
      { text: "To allow for that time:", remedy: { timeoutSeconds: timeoutSeconds + seconds } },
      { text: "Shorten the publisher's interval, or set a shorter settle time, after which its records may stay." },
    ];
    const [text, cause] = [`needs ${elapsed(seconds)} to remove DNS records`, "The timeout is too short for that"];
    return [{ ...about, code: "dead-end", text, cause, advice, patient: false }];
  });
}

/** The API does not show the records, so the plan says what becomes of them. */
export function recordWarnings(plan: Selected, request: TeardownRequest): Notice[] {
  const { settleSeconds } = request.policy;
  return publicationsOf(plan, request).flatMap(
    ({ publisher, objects, keepsBecause, trouble, needsSeconds }): Notice[] => {
      if (objects.length === 0) return [];
      const names = distinct(objects.flatMap((one) => (hostNamesOf(one).length > 0 ? hostNamesOf(one) : nameOf(one))));
      const who = nameOf(publisher);
      const why = keepsBecause ?? trouble?.state;
      if (why !== undefined) {
        const text = `The DNS records of ${listed(names, 20)} are left, because ${who} ${why}. Remove them yourself.`;
        return [{ code: "records-left", text }];
      }
      if (needsSeconds === undefined || (settleSeconds ?? 0) >= needsSeconds) return [];
      const outcome =
        settleSeconds === undefined
          ? `It gets ${elapsed(needsSeconds)} after the last of their objects to remove them`
          : `They may stay: it needs up to ${elapsed(needsSeconds)} to remove them, and the settle time is ${elapsed(settleSeconds)}`;
      return [{ code: "publisher", text: `${who} publishes the DNS records of ${listed(names)}. ${outcome}.` }];
    },
  );
}
