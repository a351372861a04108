// What `pulumi destroy` of a stack would do, as text, JSON and Mermaid.
import type { Losses, PlanSummary, Remedy, WayOn } from "../contract/events";
import type { ComponentPlan, StackPlan } from "../contract/stack-plan";
import { distinct } from "../objects/collections";
import { toRef } from "../objects/object";
import { capped } from "../objects/text";
import { nextSteps, type Commands } from "./advice";
import { causeParagraphs } from "./finding";
import { lossFields, planFields } from "./json";
import { flowchart, label, planNodes } from "./mermaid";
import { balancerLine, diskLine, section, lossLines } from "./outside";
import { plain, plainLines } from "./plain-text";
import { renderPlan } from "./plan";
import { counted, groupsOf, indented, paragraphs } from "./words";
import { destroysData, effectLines, NAMES } from "./ways-on";
import { clusterFaults, clusterFields, clusterLines, type ClusterReport } from "./stack-clusters";
import { merged } from "../contract/policy-table";

const MAX_PROTECTED = 10;

export interface StackCommands {
  /** The destroy, with a change of policy for each of these components. Undefined if no command can say that. */
  lift: (remedies: ReadonlyMap<string, Remedy>) => string | undefined;
  /** What makes kubectl talk to that component's cluster. */
  kubectlFlags: (component: ComponentPlan) => readonly string[];
}

export interface StackPreview extends StackPlan {
  commands: StackCommands;
}

/** The preview as the command shows it, with its advice for each cluster. */
interface StackReport extends StackPreview {
  clusters: readonly ClusterReport[];
}

function planOf({ result }: ComponentPlan): PlanSummary | undefined {
  return result.type === "plan" ? result.plan : undefined;
}

export function isRefused(component: ComponentPlan): boolean {
  return (planOf(component)?.refusals.length ?? 0) > 0;
}

/** By component name. Components that share a name share their overrides too. */
function remediesOf(
  components: readonly ComponentPlan[],
  remedyOf = (component: ComponentPlan): Remedy | undefined => planOf(component)?.remedy,
): Map<string, Remedy> {
  const remedies = new Map<string, Remedy>();
  for (const component of components) {
    const remedy = remedyOf(component);
    if (remedy) remedies.set(component.name, merged(remedies.get(component.name), remedy));
  }
  return remedies;
}

export function renderStackPlan(preview: StackReport, title: string, verbose = false): string {
  const { components, clusters, byPulumi } = preview;
  const count =
    components.length === 0 ? "it has no component of this package" : counted(components.length, "component");
  return paragraphs([
    [plain(`Plan for the destroy of ${title}: ${count}.`)],
    ...components.map((component) => [
      plain(`Step ${component.step}: ${labelOf(component)}`),
      ...indented([renderComponentPlan(component, verbose)]),
    ]),
    byPulumi.objects.length === 0
      ? []
      : [`Pulumi's own deletes remove ${counted(byPulumi.objects.length, "more object")}.`],
    pulumisLossLines(byPulumi),
    ...clusters.map((cluster) => clusterLines(cluster, verbose)),
    [renderStackVerdict(preview)],
  ]);
}

/** What one component prints in Pulumi's own preview. The first of them also tells what Pulumi itself destroys. */
export function renderOwnPart(preview: StackPreview, logUrn: string): { text: string; isTrouble: boolean } {
  const { components, byPulumi, commands } = preview;
  const own = components.find((component) => component.logUrn === logUrn) as ComponentPlan;
  if (own.result.type === "error") throw own.result.error;
  const text = paragraphs([
    [renderComponentPlan(own)],
    own === components.find(planOf) ? pulumisLossLines(byPulumi) : [],
    ...refusalParagraphs([own], commands),
    isRefused(own) ? liftLines(components, commands) : [],
  ]);
  return { text, isTrouble: isRefused(own) || own.warnings.length > 0 };
}

function pulumisLossLines(losses: Losses): string[] {
  return lossLines(losses, () => "that go with Pulumi's own deletes");
}

/** One component's part, without its refusals. */
function renderComponentPlan(component: ComponentPlan, verbose = false): string {
  const { title, server, result } = component;
  if (result.type === "idle") return plain(`Nothing would be deleted: ${result.reason}.`);
  if (result.type === "error") return plainLines(result.error.message);
  return paragraphs([
    [renderPlan(result.plan, title, { server, verbose })],
    warningsOf(component).map((text) => plain(`warning: ${text}`)),
  ]);
}

/** Whether the destroy would run, with every refusal and the one command that lifts them. */
export function renderStackVerdict({ components, clusters, unchecked, protectedUrns, commands }: StackReport): string {
  const unknown = components.filter(({ result }) => result.type === "error").map(labelOf);
  const blocks = [
    section(
      "Pulumi would refuse the destroy, because these are protected:",
      capped(protectedUrns.map(plain), MAX_PROTECTED),
    ),
    section("These would fail, or could not be previewed:", unknown.map(plain)),
    section(
      "These could not be checked:",
      unchecked.map(({ label, error }) => plainLines(`${label}: ${error.message}`)),
    ),
    clusters.flatMap(clusterFaults),
    ...refusalParagraphs(components, commands),
    liftLines(components, commands),
  ];
  return paragraphs(blocks) || "No component would refuse the destroy, and nothing was found that would leak.";
}

/** A change of policy is left to `liftLines`, which says what it does. Any other advice stands under its cause. */
export function refusalParagraphs(components: readonly ComponentPlan[], commands: StackCommands): string[][] {
  return components.filter(isRefused).map((component) => {
    const own = { ...commandsOf(component, commands), rerun: () => undefined };
    const causes = causeParagraphs(planOf(component)?.refusals ?? [], ({ advice }) => nextSteps(advice, own));
    return section(plain(`${labelOf(component)} would refuse:`), [paragraphs(causes)]);
  });
}

/** The commands that lift the refusals: first by each component's way that loses least, then by its next one. */
export function liftLines(components: readonly ComponentPlan[], commands: StackCommands): string[] {
  const waysOf = (component: ComponentPlan): readonly WayOn[] => planOf(component)?.ways ?? [];
  const liftable = components.filter((one) => waysOf(one).length > 0);
  const names = distinct(liftable.map(({ name }) => name));
  const which = liftable.length === components.filter(isRefused).length ? "every refusal" : undefined;
  const ranks = Array.from({ length: Math.max(0, ...liftable.map((one) => waysOf(one).length)) }, (_, rank) => rank);
  const texts = ranks.flatMap((rank) => {
    const wayOf = (one: ComponentPlan): WayOn => (waysOf(one)[rank] ?? waysOf(one).at(-1)) as WayOn;
    const lifting = (what: string, lifted: readonly ComponentPlan[]): string | undefined => {
      const command = commands.lift(remediesOf(lifted, (one) => wayOf(one).remedy));
      const ways = lifted.map(wayOf);
      const heading = plain(`To lift ${what}${ways.some(destroysData) ? ", which destroys data" : ""}:`);
      const effects = ways.flatMap((way) => effectLines(way, NAMES.usual));
      return command && section(heading, [...effects, command]).join("\n");
    };
    return (
      lifting(`${which ?? `the refusals of ${names.join(", ")}`} at once`, liftable) ??
      groupsOf(liftable, ({ name }) => name).map((like) => lifting(`the refusals of ${like[0].name}`, like))
    );
  });
  return distinct(texts);
}

export function stackPlanFields({
  components,
  clusters,
  unchecked,
  byPulumi,
  protectedUrns,
  commands,
}: StackReport): object {
  const remedies = remediesOf(components);
  return {
    refused:
      protectedUrns.length > 0 || components.some(isRefused) || clusters.some(({ undrained }) => undrained?.isRefused),
    components: components.map((component) => {
      const { urn, name, type, step, result } = component;
      return {
        ...{ urn, name, type, step },
        plan: result.type === "plan" ? planFields(result.plan, commandsOf(component, commands)) : undefined,
        idle: result.type === "idle" ? result.reason : undefined,
        error: result.type === "error" ? result.error.message : undefined,
        warnings: warningsOf(component),
      };
    }),
    clusters: clusters.map(clusterFields),
    unchecked: unchecked.map(({ label, error }) => ({ name: label, error: error.message })),
    byPulumi: { objects: byPulumi.objects.map(toRef), ...lossFields(byPulumi) },
    protected: protectedUrns,
    nextCommand: remedies.size === 0 ? undefined : commands.lift(remedies),
  };
}

/** One box for each component, with its plan inside. An arrow leads from each step to the next. */
export function renderStackMermaid({ components, byPulumi }: StackPlan): string {
  const idOf = (component: ComponentPlan): string => `c${components.indexOf(component) + 1}`;
  const boxes = components.flatMap((component) => {
    const [id, plan] = [idOf(component), planOf(component)];
    const style = component.result.type === "error" ? "alert" : "wait";
    const nodes = plan ? planNodes(plan, id) : [`${id}note[${label([renderComponentPlan(component)])}]:::${style}`];
    return [`subgraph ${id}[${label([labelOf(component)])}]`, ...indented(nodes), "end"];
  });
  const steps = groupsOf(components, ({ step }) => String(step)).map((together) => together.map(idOf).join(" & "));
  const arrows = steps.slice(1).map((step, index) => `${steps[index]} --> ${step}`);
  const losses = [...byPulumi.disks.map(diskLine), ...byPulumi.balancers.map(balancerLine)];
  const own = `pulumi[${label([`Pulumi's own deletes: ${counted(byPulumi.objects.length, "object")}`, ...losses])}]`;
  return flowchart([...boxes, ...arrows, `${own}:::${losses.length > 0 ? "alert" : "wait"}`]);
}

function commandsOf(component: ComponentPlan, { lift, kubectlFlags }: StackCommands): Commands {
  return { rerun: (remedy = {}) => lift(new Map([[component.name, remedy]])), kubectlFlags: kubectlFlags(component) };
}

function warningsOf(component: ComponentPlan): string[] {
  return [...component.warnings, ...(planOf(component)?.warnings.map(({ text }) => text) ?? [])];
}

function labelOf({ type, name }: ComponentPlan): string {
  return `${type} ${name}`;
}
