// The commands that lift a refusal, each under the words that say what it destroys and what it leaves.
import type { Remedy, WayOn } from "../contract/events";
import { kindKey, qualifiedName, type ObjectRef } from "../objects/object";
import { listed } from "../objects/text";
import type { Commands } from "./advice";
import { isBilled, keptName, lossGroups, managedLines } from "./outside";
import { plain } from "./plain-text";
import { abridged, counted, groupsOf, indented } from "./words";

/** Kubernetes makes these for a workload, a Service or a claim, and they go with it. */
const PARTS = ["Pod", "ReplicaSet", "ControllerRevision", "Endpoints", "EndpointSlice", "VolumeAttachment"];

/** How many of a sort are named before the rest are counted. */
export const NAMES = { few: 1, usual: 3, all: Infinity } as const;

/** One paragraph for each way that this reader can take. */
export function wayParagraphs(ways: readonly WayOn[], { rerun }: Commands, limit: number = NAMES.usual): string[][] {
  return ways.flatMap((way) => {
    const command = rerun(way.remedy);
    return command === undefined ? [] : [[headingOf(way), ...indented([...effectLines(way, limit), command])]];
  });
}

function headingOf(way: WayOn): string {
  if (way.remedy.volumes === "delete" || lossGroups(way).some(({ isData }) => isData))
    return "To go on and destroy data:";
  if (way.remedy.releaseFinalizers) return "To go on by force:";
  if (Object.values(way.remedy.externalKinds ?? {}).includes("delete")) return "To go on and delete these:";
  return Object.values(way.remedy).includes("keep") || way.remedy.externalKinds
    ? "To go on and keep these, with no controller to clean up after them:"
    : "To go on and delete these:";
}

/** Every kind that goes is named, however long that makes a line. Only objects of one kind are folded. */
export function effectLines(way: WayOn, limit: number): string[] {
  const [billed, others] = [way.kept.filter(isBilled), way.kept.filter((one) => !isBilled(one))];
  return [
    ...lossGroups(way).map(
      ({ noun, isData, lines }) =>
        `- ${isData ? "Destroys" : "Deletes"} ${counted(lines.length, noun)}: ${listed(lines, limit)}`,
    ),
    ...(way.deleted.length > 0 ? [`- Deletes ${byKind(way.deleted, limit)}`] : []),
    ...managedLines(way, limit).map((line) => `- ${line}`),
    ...forcedBy(way.remedy),
    ...(billed.length > 0
      ? [
          `- Leaves billing: ${listed(
            billed.map((one) => keptName(one)),
            limit,
          )}`,
        ]
      : []),
    ...(others.length > 0
      ? [
          `- Leaves ${byKind(
            others.map(({ object }) => object),
            limit,
          )}`,
        ]
      : []),
  ].map(plain);
}

/** `Deployment shop/a, shop/b; Service shop/web; 12 Pods`. */
export function byKind(objects: readonly ObjectRef[], limit: number): string {
  const kinds = groupsOf(objects, kindKey).sort((a, b) => Number(isPart(a[0])) - Number(isPart(b[0])));
  const isCounted = (like: readonly ObjectRef[]): boolean =>
    limit === NAMES.few ? like.length > 1 : limit !== NAMES.all && like.length > limit && like.every(isPart);
  return kinds
    .map((like) =>
      isCounted(like)
        ? counted(like.length, like[0].kind)
        : `${like[0].kind} ${listed(like.map(abridged).map(qualifiedName), limit)}`,
    )
    .join(limit === NAMES.few ? ", " : "; ");
}

function isPart({ kind }: ObjectRef): boolean {
  return PARTS.includes(kind);
}

function forcedBy({ keepMarkers, releaseFinalizers = [] }: Remedy): string[] {
  return [
    ...(keepMarkers === "ignore" ? ["- Deletes what is marked to be kept"] : []),
    ...releaseFinalizers.map(({ name }) => `- Removes finalizer ${name} by force, so what it guards may leak`),
  ];
}
