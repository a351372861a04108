// The documented `-o json` format. Every field is mapped by name, so that the engine's types can change beneath it.
import type { Effects, Explanation, Finding, Kept, Losses, Outcome, PlanSummary, WayOn } from "../contract/events";
import { toRef, type ObjectRef } from "../objects/object";
import { nextSteps, type Commands, type NextStep } from "./advice";

const FORMAT_VERSION = 1;

type StepsOf = (finding: Finding) => NextStep[];

/** One document. What a terminal would act on is written as `\uXXXX`, which a parser reads back unchanged. */
export function renderJson(
  kind: "Explanation" | "Plan" | "Outcome" | "Error" | "StackPlan" | "Receipt" | "Recorded",
  fields: object,
): string {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify({ version: FORMAT_VERSION, kind, ...fields }, undefined, 2).replace(
    /[\x7f-\x9f\u2028\u2029\p{Cf}]/gu,
    (character) => character.split("").map(escape).join(""),
  );
}

export function explanationFields({ findings, healthy, absent, similar = [] }: Explanation, stepsOf: StepsOf): object {
  return {
    findings: findings.map((finding) => findingFields(finding, stepsOf(finding))),
    notDeleting: refs(healthy),
    absent: refs(absent),
    similar: refs(similar),
  };
}

export function planFields(plan: PlanSummary, commands: Commands): object {
  return {
    blocksCreation: plan.blocksCreation,
    hooks: plan.hooks?.map(({ object, weight, state, isPostDelete }) => ({
      object: toRef(object),
      weight,
      state,
      isPostDelete,
    })),
    stages: plan.stages.map((stage) => ({
      steps: stage.map(({ object, action, reason, cascade }) => ({
        object: toRef(object),
        action,
        reason,
        cascade: refs(cascade),
      })),
    })),
    edges: plan.edges.map(({ before, after, evidence, certainty }) => ({
      before: refs(before),
      after: refs(after),
      evidence,
      certainty,
    })),
    ...lossFields(plan),
    kept: plan.kept.map(keptFields),
    refusals: plan.refusals.map((finding) => findingFields(finding, nextSteps(finding.advice, commands))),
    managed: managedFields(plan),
    ways: waysFields(plan.ways, commands),
    nextCommand: plan.remedy && commands.rerun(plan.remedy),
  };
}

export function outcomeFields(outcome: Outcome, commands: Commands): object {
  const canResume = outcome.result !== "done" && outcome.result !== "refused";
  return {
    result: outcome.result,
    seconds: rounded(outcome.seconds),
    changed: outcome.written > 0 || (outcome.hooks ?? []).length > 0,
    gone: refs(outcome.gone),
    ...lossFields(outcome.losses ?? {}),
    left: refs(outcome.left),
    remaining: lossFields(outcome.remaining ?? {}),
    kept: outcome.kept.map(keptFields),
    stages: outcome.stages.map(({ objects, seconds }) => ({ objects, seconds: rounded(seconds) })),
    findings: outcome.findings.map((finding) => findingFields(finding, nextSteps(finding.advice, commands))),
    ways: waysFields(outcome.ways, commands),
    nextCommand: outcome.remedy || canResume ? commands.rerun(outcome.remedy) : undefined,
    undo: outcome.undo && nextSteps(outcome.undo, commands).map(({ text, command }) => ({ text, command })),
  };
}

function findingFields(finding: Finding, steps: readonly NextStep[]): object {
  const { decision } = finding;
  const { policy, key, choices, id, removes, bytes } = decision ?? {};
  return {
    code: finding.code,
    cause: finding.cause,
    certainty: finding.certainty,
    chain: finding.chain.map(({ subject, others, text }) => ({ object: toRef(subject), others, text })),
    objects: refs(finding.objects),
    notes: finding.notes,
    advice: steps.map(({ text, command, effects }) => ({ text, command, ...(effects && effectFields(effects)) })),
    decision: decision && { policy, key, choices, id, removes, bytes },
  };
}

function waysFields(ways: readonly WayOn[] = [], { rerun }: Commands): object[] {
  return ways.flatMap((way) => {
    const command = rerun(way.remedy);
    return command === undefined ? [] : { command, ...effectFields(way) };
  });
}

function effectFields(effects: Effects): object {
  return {
    deleted: refs(effects.deleted),
    ...lossFields(effects),
    managed: managedFields(effects),
    kept: effects.kept.map(keptFields),
    harmed: effects.harmed?.map(({ object, reason }) => ({ object: toRef(object), reason })),
  };
}

function managedFields({ managed = [] }: Effects): object[] {
  return managed.map(({ object, manager }) => ({ object: toRef(object), manager }));
}

export function lossFields({ disks = [], balancers = [], outside = [] }: Partial<Losses>): object {
  return {
    disks: disks.map(({ object, handle, claim }) => ({ object: toRef(object), handle, claim: claim && toRef(claim) })),
    balancers: balancers.map(({ object, addresses }) => ({ object: toRef(object), addresses })),
    outside: outside.map(({ object, standsFor, id }) => ({ object: toRef(object), standsFor, id })),
  };
}

function keptFields({ object, reason, handle, addresses }: Kept): object {
  return { object: toRef(object), reason, handle, addresses };
}

function refs(objects: readonly ObjectRef[]): ObjectRef[] {
  return objects.map(toRef);
}

function rounded(seconds: number): number {
  return Number(seconds.toFixed(3));
}
