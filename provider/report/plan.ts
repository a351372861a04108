import type { PlannedEdge, PlannedHook, PlannedStep, PlanSummary } from "../contract/events";
import { kindKey, nameOf, type ObjectRef } from "../objects/object";
import { listed } from "../objects/text";
import { stepLines, type Commands } from "./advice";
import { causesAndLastSteps } from "./finding";
import { cascadeText, foldNames, foldStage, type Fold } from "./folding";
import { balancerLine, diskLine, keptLines } from "./outside";
import { plain } from "./plain-text";
import { abridged, capped, counted, groupsOf, indented, paragraphs, withOthers } from "./words";

const MAX_FOLDS = 12;
const MAX_NAMES = 3;
const MAX_EDGES = 25;

/** The stages, the reason for each edge, and what would be lost or kept. */
export function renderPlan(
  { hooks = [], stages, edges, disks, balancers = [], kept, refusals }: PlanSummary,
  title: string,
): string {
  const objects = stages.flat().reduce((sum, { cascade }) => sum + 1 + cascade.length, 0);
  const size =
    objects === 0 ? "nothing to delete" : `${counted(objects, "object")} in ${counted(stages.length, "stage")}`;
  const losses = `Disks and snapshots that would be destroyed${refusals.length > 0 ? " if it were not refused" : ""}:`;
  return paragraphs([
    [plain(`Plan for ${title}: ${size}.`)],
    hooks.length === 0 ? [] : ["Pre-delete hooks, first and in this order", ...indented(hooks.map(hookLine))],
    ...stages.map(stageLines),
    edges.length === 0 ? [] : ["Why this order:", ...indented(edgeLines(edges))],
    // Never capped: each line is data that would be lost.
    disks.length === 0 ? [] : [losses, ...indented(disks.map(diskLine))],
    balancers.length === 0 ? [] : ["Load balancers that would be deleted:", ...indented(balancers.map(balancerLine))],
    keptLines("Would be kept:", kept),
  ]);
}

/** Why the plan would be refused, and the way forward. */
export function renderRefusals({ refusals, remedy }: PlanSummary, commands: Commands): string {
  const { causes, lastSteps } = causesAndLastSteps(refusals, commands, remedy);
  return paragraphs([["This plan would be refused:"], ...causes, ["Nothing was deleted.", ...stepLines(lastSteps)]]);
}

function hookLine({ object, weight, state }: PlannedHook): string {
  const [action, why] = {
    due: ["run", `weight ${weight}`],
    running: ["wait", "an earlier run started it"],
    succeeded: ["skip", "it has succeeded already"],
    unneeded: ["skip", "nothing is left to uninstall"],
  }[state] as [string, string];
  return plain(`${action.padEnd(8)}${nameOf(object)} (${why})`);
}

function stageLines(stage: readonly PlannedStep[], index: number): string[] {
  return [`Stage ${index + 1}`, ...indented(foldStage(stage, MAX_FOLDS).flatMap(foldLines).map(plain))];
}

function foldLines(fold: Fold): string[] {
  const [{ action, object, reason }] = fold;
  const why = fold.every((step) => step.reason === reason) ? reason : `the first: ${reason}`;
  return [
    `${action.padEnd(8)}${kindKey(object)} ${foldNames(fold, MAX_NAMES)}`,
    `${" ".repeat(10)}${[why, ...cascadeText(fold)].join("; ")}`,
  ];
}

function edgeLines(edges: readonly PlannedEdge[]): string[] {
  const kinds = (refs: readonly ObjectRef[]): string => [...new Set(refs.map(kindKey))].sort().join();
  const groups = groupsOf(edges, (edge) => `${kinds(edge.before)}/${kinds(edge.after)}/${edge.certainty}`);
  const entries = groups.map(([{ before, after, evidence, certainty }, ...like]) => {
    const reason = `${evidence}${certainty === "guess" ? " (a guess)" : ""}`;
    const more = like.length > 0 ? `; and ${like.length} more like it` : "";
    return `${plain(`${sideOf(before)} before ${sideOf(after)}`)}\n    ${plain(reason + more)}`;
  });
  return capped(entries, MAX_EDGES);
}

function sideOf([first, ...rest]: readonly ObjectRef[]): string {
  return first ? withOthers(abridged(first), rest.length) : "nothing";
}

/** What a guard would have to clear away now, in one sentence or two. */
export function renderCoverage({ stages, disks, balancers = [], refusals }: PlanSummary, title: string): string {
  const users = stages.flat().filter(({ action }) => action !== "wait");
  if (users.length === 0)
    return plain(`Covers ${title}.${refusals.length > 0 ? "" : " Nothing needs clearing away now."}`);
  const outside = [
    ...(disks.length > 0 ? [counted(disks.length, "disk")] : []),
    ...(balancers.length > 0 ? [counted(balancers.length, "load balancer")] : []),
  ];
  const names = listed(users.map(({ object }) => nameOf(object)));
  return plain(
    `Covers ${title}. It now answers for ${names}${outside.length > 0 ? `, with ${outside.join(" and ")}` : ""}.`,
  );
}
