// What `pulumi destroy` of a stack would do to each of its clusters, as text and JSON.
import type { ClusterPlan, Leaks } from "../contract/stack-plan";
import { nameOf, toRef } from "../objects/object";
import { capped, listed } from "../objects/text";
import { type Commands } from "./advice";
import { causeParagraphs } from "./finding";
import { lossFields, planFields } from "./json";
import { keptLines, lossGroups, lossLines, section, isBilled } from "./outside";
import { plain } from "./plain-text";
import { NAMES, wayParagraphs } from "./ways-on";
import { counted, paragraphs } from "./words";

const MAX_LINES = 10;

export interface ClusterReport extends ClusterPlan {
  name?: string;
  /** `delete --stack` for this cluster. */
  commands: Commands;
  /** The code that adds a guard, and the lines that present it. */
  guard: { code: string; lines: string[] };
}

function countsOf(leaks: Leaks): string[] {
  const nodes = leaks.nodes.length > 0 ? [counted(leaks.nodes.length, "machine")] : [];
  return [...lossGroups(leaks).map(({ noun, lines }) => counted(lines.length, noun)), ...nodes];
}

function labelOf({ name, server }: ClusterReport): string {
  return name === undefined ? server : `cluster ${name}`;
}

/** One sentence for each reason why this cluster makes the plan fail. */
export function clusterFaults(cluster: ClusterReport): string[] {
  const { undrained, stranded, problems } = cluster;
  const [label, faults] = [labelOf(cluster), [...problems]];
  const counts = undrained ? countsOf(undrained.leaks) : [];
  if (counts.length > 0 && !undrained?.isRefused)
    faults.push(`This destroy would leak ${new Intl.ListFormat("en-GB").format(counts)} of ${label}.`);
  if (undrained?.isRefused)
    faults.push(`This destroy would be refused: the update that made ${label} failed before its guard was complete.`);
  if (undrained?.plan.refusals.some(({ code }) => code === "unreadable" || code === "access-denied"))
    faults.push(`Not all of ${label} can be read, so more may leak.`);
  if (stranded.length > 0)
    faults.push(
      `This destroy would remove the controllers of ${counted(stranded.length, "object")} in ${label} too early.`,
    );
  return faults.map(plain);
}

/** A cluster that its guard drains with no fault has nothing to add to that guard's plan. */
export function clusterLines(cluster: ClusterReport, verbose: boolean): string[] {
  const { server, name, stays, undrained, stranded, warnings } = cluster;
  const limit = verbose ? Infinity : MAX_LINES;
  const fate = stays !== undefined ? `stays, because ${stays}` : undrained ? "goes, and no guard drains it" : "goes";
  if (stays === undefined && !undrained && stranded.length + warnings.length === 0) return [];
  const cure =
    stays === undefined && !undrained
      ? "Make the ClusterGuard depend on those controllers, by declaring it after them. Then run `pulumi up`."
      : stays === undefined
        ? "A ClusterGuard deletes them in time."
        : "Delete them first, or give each add-on a ControllerGuard. If they are meant to stay, add --dependents keep.";
  const strandedLines = section(
    "Pulumi would remove the controller of these first, so that they hang or leak:",
    capped(
      stranded.map(({ object, reason }) => plain(`${nameOf(object)} ${reason}`)),
      limit,
    ),
  );
  const text = paragraphs([
    [plain(`Cluster ${name === undefined ? server : `${name} (${server})`} ${fate}.`)],
    name === undefined ? ["If one of the stack's resources creates it, name that with --cluster."] : [],
    cluster.isGuess ? [plain(`Resource ${name} seems to create it. If another does, name that with --cluster.`)] : [],
    stranded.length > 0 ? [...strandedLines, cure] : [],
    ...(undrained ? undrainedParagraphs(cluster, undrained, limit) : []),
    warnings.map((each) => plain(`warning: ${each}`)),
  ]);
  return [text];
}

function undrainedParagraphs(
  { commands, guard }: ClusterReport,
  { leaks, plan, isRefused }: NonNullable<ClusterPlan["undrained"]>,
  limit: number,
): string[][] {
  const { platform, refusals, ways = [] } = plan;
  const cleaned = platform?.deletedWithCluster ?? [];
  const asItIs = plan.deleted.length > 0 ? [{ ...plan, remedy: {} }] : [];
  const offered = wayParagraphs(refusals.length > 0 ? ways : asItIs, commands.rerun, NAMES.few);
  const drain =
    offered.length > 0 || refusals.length === 0
      ? [offered.length > 0 ? ["It can also be drained now, so that a plain destroy can follow."] : [], ...offered]
      : [["A drain would be refused."], ...causeParagraphs(refusals, () => [])];
  return [
    countsOf(leaks).length > 0
      ? [
          ...lossLines(leaks, () => "that would go on billing", limit),
          ...section(
            "Nodes whose machines would go on billing:",
            capped(
              leaks.nodes.map((node) => plain(nameOf(node))),
              limit,
            ),
          ),
        ]
      : ["As the cluster is now, nothing would leak."],
    cleaned.length > 0
      ? [plain(`${platform?.name} removes the cloud resources of ${listed(cleaned.map(nameOf))} with the cluster.`)]
      : [],
    keptLines("Would be kept:", plan.kept.filter(isBilled), limit),
    isRefused ? [] : guard.lines.map(plain),
    ...drain,
  ];
}

export function clusterFields(cluster: ClusterReport): object {
  const { name, urn, server, stays, undrained, stranded, warnings, commands, guard } = cluster;
  return {
    ...{ name, urn, server, stays },
    guarded: stays === undefined ? undrained === undefined : undefined,
    leaks: undrained && { ...lossFields(undrained.leaks), nodes: undrained.leaks.nodes.map(toRef) },
    drain: undrained && planFields(undrained.plan, commands),
    guardCode: undrained && guard.code,
    stranded: stranded.map(({ object, reason }) => ({ object: toRef(object), reason })),
    problems: clusterFaults(cluster),
    warnings,
  };
}
