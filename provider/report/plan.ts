import type { PlannedEdge, PlannedHook, PlannedStep, PlanSummary } from "../contract/events";
import { isCustom } from "../objects/kinds";
import { kindKey, nameOf, type ObjectRef } from "../objects/object";
import { capped, listed } from "../objects/text";
import type { Commands } from "./advice";
import { failureParagraphs } from "./finding";
import { cascadeText, foldNames, foldStage, type Fold } from "./folding";
import { keptLines, lossGroups, lossLines, managedLines, section } from "./outside";
import { plain } from "./plain-text";
import { isGenerated } from "./ways-on";
import { abridged, counted, groupsOf, paragraphs, withOthers } from "./words";

const MAX_FOLDS = 12;
const MAX_NAMES = 3;
const MAX_EDGES = 25;
const BLOCKS_CREATION = "First, an admission policy would block new load balancers, claims and node pools.";
const RECORDS_HOOKS = "An annotation on the objects that go last would record that the hooks have succeeded.";

export interface View {
  /** The API server's address. */
  server?: string;
  /** Also the stages with their evidence, and every name. */
  verbose?: boolean;
}

/** The line that says which cluster a report is about. */
export function serverLines({ server }: View): string[] {
  return server === undefined ? [] : [plain(`Cluster: ${server}`)];
}

/** What would be destroyed and what would go on billing, and then what else goes. */
export function renderPlan(plan: PlanSummary, title: string, view: View = {}): string {
  const { hooks = [], stages, edges, kept, refusals } = plan;
  const isRefused = refusals.length > 0;
  // Whoever is asked to agree must see all data that would be lost. A refused plan loses none.
  const limit = isRefused && !view.verbose ? MAX_NAMES : Infinity;
  const ending = (verb: string): string => `that would be ${verb}${isRefused ? " if it were not refused" : ""}`;
  return paragraphs([
    headLines(plan, title, view),
    lossLines(plan, ending, limit),
    keptLines("Would be kept:", kept, limit),
    plan.blocksCreation ? [BLOCKS_CREATION] : [],
    section("Hooks, in this order:", hooks.map(hookLine)),
    hooks.some(({ state }) => state === "due" || state === "running") ? [RECORDS_HOOKS] : [],
    ...(view.verbose
      ? [...stages.map(stageLines), section("Why this order:", edgeLines(edges))]
      : [section("Would be deleted:", foldStage(stages.flat(), 0).map(kindLine))]),
    managedLines(plan, view.verbose ? Infinity : MAX_NAMES),
  ]);
}

/** The plan, why it would be refused, and the ways on. Each of those says what it deletes, so the plan need not. */
export function renderRefusedPlan(plan: PlanSummary, title: string, commands: Commands, view: View = {}): string {
  const { refusals: findings, ways = [] } = plan;
  const isShort = !view.verbose && (ways.length > 0 || findings.some(({ decision }) => decision));
  const shown = isShort ? [] : [[renderPlan(plan, title, view)]];
  const heading = isShort
    ? [plain(`The plan for ${title} would be refused.`), ...serverLines(view)]
    : ["This plan would be refused."];
  const rest = failureParagraphs({ findings, ways }, commands, { heading, damage: "Nothing was deleted.", ...view });
  return paragraphs([...shown, ...rest]);
}

function headLines({ stages, deleted }: PlanSummary, title: string, view: View): string[] {
  const objects = deleted.length;
  const size =
    objects === 0 ? "nothing to delete" : `${counted(objects, "object")} in ${counted(stages.length, "stage")}`;
  return [plain(`Plan for ${title}: ${size}.`), ...serverLines(view)];
}

function kindLine(fold: Fold): string {
  const [{ object, action }] = fold;
  if (action === "wait" && isGenerated(object)) return counted(fold.length, object.kind);
  return plain(
    [`${isCustom(object) ? kindKey(object) : object.kind} ${foldNames(fold, MAX_NAMES)}`, ...cascadeText(fold)].join(
      ", ",
    ),
  );
}

function hookLine({ object, weight, state, isPostDelete }: PlannedHook): string {
  const [action, why] = {
    due: ["run", `weight ${weight}${isPostDelete ? ", once the rest is gone" : ""}`],
    running: ["wait", "an earlier run started it"],
    succeeded: ["skip", "it has succeeded already"],
    unneeded: ["skip", "nothing is left to uninstall"],
  }[state] as [string, string];
  return plain(`${action.padEnd(8)}${nameOf(object)} (${why})`);
}

function stageLines(stage: readonly PlannedStep[], index: number): string[] {
  return section(`Stage ${index + 1}`, foldStage(stage, MAX_FOLDS).flatMap(foldLines).map(plain));
}

function foldLines(fold: Fold): string[] {
  const [{ action, object, reason }] = fold;
  const why = fold.every((step) => step.reason === reason) ? reason : `the first: ${reason}`;
  return [
    `${action.padEnd(8)}${kindKey(object)} ${foldNames(fold, Infinity)}`,
    `${" ".repeat(10)}${[why, ...cascadeText(fold)].join("; ")}`,
  ];
}

function edgeLines(edges: readonly PlannedEdge[]): string[] {
  const kinds = (refs: readonly ObjectRef[]): string => [...new Set(refs.map(kindKey))].sort().join();
  const groups = groupsOf(edges, (edge) => `${kinds(edge.before)}/${kinds(edge.after)}/${edge.certainty}`);
  const entries = groups.map(([{ before, after, evidence, certainty }, ...like]) => {
    const reason = `${evidence}${certainty === "guess" ? " (a guess)" : ""}`;
    const more = like.length > 0 ? `; and ${like.length} more like it` : "";
    return `${plain(`${sideOf(before)} before ${sideOf(after)}`)}\n  ${plain(reason + more)}`;
  });
  return capped(entries, MAX_EDGES);
}

function sideOf([first, ...rest]: readonly ObjectRef[]): string {
  return first ? withOthers(abridged(first), rest.length) : "nothing";
}

/** What a guard would have to delete now, in one sentence or two. */
export function renderCoverage(plan: PlanSummary, title: string): string {
  const { stages, refusals } = plan;
  const users = stages.flat().filter(({ action }) => action !== "wait");
  if (users.length === 0)
    return plain(`Covers ${title}.${refusals.length > 0 ? "" : " A destroy would now have nothing to delete."}`);
  const outside = lossGroups(plan).map(({ noun, lines }) => counted(lines.length, noun));
  const names = listed(users.map(({ object }) => nameOf(object)));
  return plain(
    `Covers ${title}. A destroy would now have to delete ${names}${outside.length > 0 ? `, with ${outside.join(" and ")}` : ""}.`,
  );
}
