import type { PlannedEdge, PlanSummary } from "../contract/events";
import { kindKey, qualifiedName, refKey, type ObjectRef } from "../objects/object";
import { capped } from "../objects/text";
import { cascadeText, foldNames, foldStage, type Fold } from "./folding";
import { plain } from "./plain-text";
import { groupsOf, indented } from "./words";

const MAX_FOLDS = 5;
const MAX_LISTED = 5;

const STYLES = [
  "classDef delete fill:#e3edfb,stroke:#3b6fb6,color:#111",
  "classDef wait fill:#f4f4f4,stroke:#888,stroke-dasharray:4,color:#111",
  "classDef stay fill:#fff1cc,stroke:#b88a00,color:#111",
  "classDef alert fill:#fde4e1,stroke:#c0392b,color:#111",
  "classDef reason fill:#fff,stroke:#bbb,color:#111",
];

/** The plan as a flowchart. An arrow leads from what goes first to what must outlive it. */
export function renderMermaid(plan: PlanSummary): string {
  return flowchart(planNodes(plan, ""));
}

export function flowchart(lines: readonly string[]): string {
  return ["flowchart TB", ...indented([...lines, ...STYLES])].join("\n");
}

/** Every id starts with `prefix`, so that several plans can share a chart. */
export function planNodes(plan: PlanSummary, prefix: string): string[] {
  const nodeOf = new Map<string, string>();
  const stages = plan.stages.flatMap((stage, index) => {
    const nodes = foldStage(stage, MAX_FOLDS, { byReason: false }).map((fold, position) => {
      const id = `${prefix}s${index + 1}n${position + 1}`;
      for (const { object } of fold) nodeOf.set(refKey(object), id);
      return `${id}[${foldLabel(fold)}]:::${fold[0].action}`;
    });
    return [`subgraph ${prefix}stage${index + 1}["Stage ${index + 1}"]`, ...indented(nodes), "end"];
  });
  const body = stages.length === 0 ? [`${prefix}empty["Nothing to delete"]`] : stages;
  return [...body, ...arrows(plan.edges, nodeOf, prefix), ...alerts(plan, prefix)];
}

/** Mermaid reads quotes, HTML, Markdown and some keywords inside a label, so all but plain words become entities. */
export function mermaidText(text: string): string {
  const special = /^[^a-z]|[^a-z\d ,./()-]|(?<=direction) |(?<=www)\./giu;
  return plain(text).replace(special, (character) => `#${character.codePointAt(0)};`);
}

export function label(lines: readonly string[]): string {
  return `"${lines.map(mermaidText).join("<br/>")}"`;
}

function foldLabel(fold: Fold): string {
  const [{ action, object }] = fold;
  return label([`${action} ${kindKey(object)}`, foldNames(fold, 1), ...cascadeText(fold)]);
}

function arrows(edges: readonly PlannedEdge[], nodeOf: ReadonlyMap<string, string>, prefix: string): string[] {
  const nodes = (refs: readonly ObjectRef[]): string[] =>
    [...new Set(refs.flatMap((ref) => nodeOf.get(refKey(ref)) ?? []))].sort();
  const drawn = edges
    .map((edge) => ({ ...edge, from: nodes(edge.before), to: nodes(edge.after) }))
    .filter(({ from, to }) => from.length > 0 && to.length > 0);
  return groupsOf(drawn, ({ from, to }) => `${from.join()}/${to.join()}`).map(
    ([{ from, to, evidence, certainty }, ...like], index) => {
      const text = label(like.length > 0 ? [evidence, `and ${like.length} more like it`] : [evidence]);
      const [line, arrow] = certainty === "guess" ? ["-.-", "-.->"] : ["---", "-->"];
      if (from.length === 1 && to.length === 1) return `${from.join()} ${arrow}|${text}| ${to.join()}`;
      // One junction carries the reason, instead of an arrow for every pair.
      return `${from.join(" & ")} ${line} ${prefix}e${index + 1}(${text}):::reason ${arrow} ${to.join(" & ")}`;
    },
  );
}

function alerts({ disks, refusals }: PlanSummary, prefix: string): string[] {
  const box = (id: string, heading: string, lines: readonly string[]): string[] =>
    lines.length === 0 ? [] : [`${prefix}${id}[${label([heading, ...capped(lines, MAX_LISTED)])}]:::alert`];
  const losses = disks.map(({ object, handle, claim }) => `${qualifiedName(claim ?? object)} (${handle ?? "no ID"})`);
  const causes = refusals.map(({ cause }) => cause);
  const heading = `Would be destroyed${refusals.length > 0 ? " if not refused" : ""}`;
  return [...box("disks", heading, losses), ...box("refusals", "Would be refused", causes)];
}
