// A command is offered only if its plan goes through, so each change of policy that a refusal suggests is planned here.
import { isDeepStrictEqual } from "node:util";
import type { Advice, Finding, Remedy, WayOn } from "../../contract/events";
import { groupOfExternalKey, hasConsent, merged, POLICIES, settingsFrom } from "../../contract/policy-table";
import { overridden, type Policy, type TeardownRequest } from "../../contract/request";
import { isUnread, wordsOf } from "../../contract/verdict";
import { cached, distinct } from "../../objects/collections";
import { withPlannedDeletes } from "./by-hand";
import { effectsOf } from "./outside";
import { plan, type Plan } from "./plan";
import type { Tracker } from "./tracker";
import { withheldReleases } from "./withheld-releases";

/** One consent can uncover the need for another, and a `keep` that does not help gives way to a `delete`. */
const MOST_TRIALS = 6;

/** Which of the changes that one refusal suggests are tried, and in which order. */
type Preference = (remedies: readonly (Remedy | undefined)[], policy: Policy) => (Remedy | undefined)[];

const keepsData: Preference = (remedies, { volumes }) => [
  ...remedies.filter(keeps),
  // A user who has said `delete` already is not steered towards leaving disks.
  ...(remedies[0]?.volumes === "delete" && volumes !== "delete" ? [{ volumes: "keep" } as const] : []),
  remedies[0],
  ...remedies.filter((remedy) => !remedy?.releaseFinalizers),
];
const followsFirstAdvice: Preference = (remedies) => remedies.slice(0, 1);
const leavesNothing: Preference = (remedies) => [...remedies.filter((remedy) => !keeps(remedy)), ...remedies];

export interface WaysOn {
  /** The findings, in which each advice that changes the policy has become one of `ways`, or has been dropped. */
  findings: Finding[];
  /** The one that loses least comes first. */
  ways: WayOn[];
  /** The way that the first advice of each refusal leads to. */
  remedy?: Remedy;
}

export function waysOn(
  findings: readonly Finding[],
  refused: Plan,
  request: TeardownRequest,
  earlier: Tracker,
): WaysOn {
  const withAdvice = (planned: (advice: Advice) => Advice[]): Finding[] =>
    withPlannedDeletes(refused.world, findings).map((one) => ({ ...one, advice: one.advice.flatMap(planned) }));
  // With nothing refused, the advice is about an object that is stuck, and its command goes on from the same plan.
  if (refused.refusals.length === 0) {
    const stuck = withAdvice((advice) => [unlessWithheld(refused, advice)]);
    return withReleasesJoined(stuck, refused, request.policy);
  }
  const trials = new Trials(refused, request, earlier);
  const found = [keepsData, followsFirstAdvice, leavesNothing].map((preference) => trials.search(preference));
  const remedies = distinct(found).filter(
    (one, at, all) => all.findIndex((other) => isDeepStrictEqual(one, other)) === at,
  );
  const planned = (advice: Advice): Advice[] => {
    if (advice.remedy === undefined) return [advice];
    const part = spelledOut(request.policy, advice.remedy);
    const remedy = remedies.find((whole) => includes(whole, part));
    return remedy ? [{ ...advice, remedy }] : [];
  };
  return {
    findings: withAdvice(planned),
    ways: remedies.map((remedy) => ({ remedy, ...effectsOf(trials.under(remedy), request.policy) })),
    remedy: remedies.find((one) => isDeepStrictEqual(one, found[1])),
  };
}

function unlessWithheld(current: Plan, advice: Advice): Advice {
  const [withheld] = withheldReleases(current, advice.remedy?.releaseFinalizers);
  return withheld ? { text: withheld.text } : advice;
}

/** A command that released only one of several stuck finalizers would time out on the next, so one releases them all. */
function withReleasesJoined(findings: Finding[], current: Plan, policy: Policy): WaysOn {
  const { releaseFinalizers = [] } = merged(...findings.flatMap(({ advice }) => advice.map(({ remedy }) => remedy)));
  if (releaseFinalizers.length < 2) return { findings, ways: [] };
  const withoutCommand = (advice: Advice): Advice => (advice.remedy?.releaseFinalizers ? wordsOf(advice) : advice);
  return {
    findings: findings.map((finding) => ({ ...finding, advice: finding.advice.map(withoutCommand) })),
    ways: [{ remedy: { releaseFinalizers }, ...effectsOf(current, policy) }],
  };
}

/** Plans of one World under changes of policy. The searches mostly try the same ones, so each is made once. */
class Trials {
  private readonly plans = new Map<string, Plan>();

  constructor(
    private readonly refused: Plan,
    private readonly request: TeardownRequest,
    private readonly earlier: Tracker,
  ) {}

  under(remedy: Remedy): Plan {
    const key = JSON.stringify(remedy);
    const request = { ...this.request, policy: overridden(this.request.policy, remedy) };
    return cached(this.plans, key, () => this.judged(plan(this.refused.world, request, this.earlier)));
  }

  private judged(trial: Plan): Plan {
    if (!this.request.isRecorded) return trial;
    return { ...trial, refusals: trial.refusals.filter((one) => !isUnread(one)), blockingListFailures: [] };
  }

  /** A change of policy under which nothing is refused, made of each refusal's most preferred change that helps. */
  search(preference: Preference): Remedy | undefined {
    const tried = new Set<string>();
    let remedy: Remedy = {};
    let { refusals } = this.judged(this.refused);
    if (refusals.length === 0) return undefined;
    for (let trial = 0; trial < MOST_TRIALS && refusals.length > 0; trial++) {
      const next = refusals.map(({ advice }) =>
        distinct(
          preference(
            advice.map((each) => each.remedy),
            this.request.policy,
          ),
        )
          .map((each) => spelledOut(this.request.policy, each))
          .find((each) => !tried.has(JSON.stringify(each))),
      );
      const changes = new Map(distinct(next).map((each) => [JSON.stringify(each), each]));
      if (changes.size === 0) return undefined;
      const wider = merged(remedy, ...changes.values());
      // Of two changes that contradict each other, the one that lost has not been tried yet.
      for (const [key, change] of changes) if (includes(wider, change)) tried.add(key);
      remedy = wider;
      refusals = this.under(remedy).refusals;
    }
    return this.goesThrough(remedy) ? this.narrowed(remedy) : undefined;
  }

  private goesThrough(remedy: Remedy): boolean {
    const { refusals, blockingListFailures } = this.under(remedy);
    const withheld = withheldReleases(this.under(remedy), remedy.releaseFinalizers);
    return refusals.length + blockingListFailures.length + withheld.length === 0;
  }

  /** What is kept may take away the need for a consent that was asked for beside it. */
  private narrowed(remedy: Remedy): Remedy {
    if (!keeps(remedy)) return remedy;
    return POLICIES.reduce((narrow, row) => {
      const words = row.write(narrow);
      if (words.length === 0 || keeps(settingsFrom(row, words))) return narrow;
      const without = merged({ ...narrow, ...Object.fromEntries(row.keys.map((key) => [key, undefined])) });
      return this.goesThrough(without) ? without : narrow;
    }, remedy);
  }
}

function keeps(remedy: Remedy = {}): boolean {
  return remedy.hooks === "skip" || hasConsent(remedy, "keep");
}

function includes(whole: Remedy, part: Remedy): boolean {
  return isDeepStrictEqual(merged(whole, part), merged(whole));
}

/**
 * One `external: "keep"` stands for any number of groups, as long as the user has named none. Once the user has, the
 * kinds of a group that have a consent of their own are repeated, so that a flag and a variable mean what was planned.
 */
function spelledOut(policy: Policy, remedy: Remedy): Remedy {
  const { externalKinds, ...others } = remedy;
  if (externalKinds === undefined) return remedy;
  if (policy.externalKinds === undefined && policy.external !== "delete" && keeps({ externalKinds }))
    return { ...others, external: "keep" };
  const exact = Object.entries(policy.externalKinds ?? {}).flatMap(([key, consent]) => {
    const forGroup = externalKinds[groupOfExternalKey(key)];
    return forGroup === undefined ? [] : [[key, consent === "wait" ? forGroup : consent] as const];
  });
  return { ...others, externalKinds: { ...Object.fromEntries(exact), ...externalKinds } };
}
