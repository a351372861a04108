// The commands that lift a refusal, each under the words that say what it destroys and what it leaves.
import type { Effects, PlanSummary, Remedy, WayOn } from "../contract/events";
import { hasConsent, POLICIES } from "../contract/policy-table";
import { nameOf, qualifiedName, type ObjectRef } from "../objects/object";
import { capped, listed } from "../objects/text";
import { isBilled, keptName, lossGroups, managedLines } from "./outside";
import { plain } from "./plain-text";
import { counted, groupsOf, indented } from "./words";

/** Kubernetes makes these for a workload, a Service or a claim, so their names tell a reader nothing. */
const GENERATED = ["ControllerRevision", "Endpoints", "EndpointSlice", "PersistentVolume", "VolumeAttachment"];

/** How many of a sort are named before the rest are counted. */
export const NAMES = { few: 1, usual: 3, all: Infinity } as const;

/** The ways to carry out a plan: as it is, or else by each change of policy that lifts its refusals. */
export function waysThrough(plan: PlanSummary): readonly WayOn[] {
  return plan.refusals.length === 0 ? [{ ...plan, remedy: {} }] : (plan.ways ?? []);
}

/** One paragraph for each way that this reader can take. */
export function wayParagraphs(
  ways: readonly WayOn[],
  rerun: (remedy: Remedy) => string | undefined,
  limit: number = NAMES.usual,
  heading: (way: WayOn) => string = headingOf,
): string[][] {
  return ways.flatMap((way) => {
    const command = rerun(way.remedy);
    return command === undefined ? [] : [[heading(way), ...indented([...effectLines(way, limit), command])]];
  });
}

function headingOf(way: WayOn): string {
  const { dependents, volumes, hooks, releaseFinalizers } = way.remedy;
  const lead = releaseFinalizers ? "To go on by force" : "To go on";
  if (volumes === "delete" || destroysData(way)) return `${lead} and destroy data:`;
  if (releaseFinalizers) return `${lead}:`;
  if (dependents === "keep") return "To go on and leave these, with no controller to clean up after them:";
  if (hooks) return `To go on and ${hooks} the hooks:`;
  return hasConsent(way.remedy, "keep") && !hasConsent({ ...way.remedy, dependents: undefined }, "delete")
    ? "To go on and keep these, which then go on billing:"
    : "To go on and delete these:";
}

export function destroysData(effects: Effects | undefined): boolean {
  return lossGroups(effects).some(({ isData }) => isData);
}

/** Every kind that goes is named, however long that makes the list. Only objects of one kind are folded. */
export function effectLines(way: Effects & { remedy?: Remedy }, limit: number): string[] {
  const losses = lossGroups(way);
  // A claim and its volume are one disk.
  const billed = groupsOf(way.kept.filter(isBilled), (one) => one.handle ?? keptName(one)).map(([one]) =>
    keptName(one),
  );
  const others = way.kept.filter((one) => limit === NAMES.few || !isBilled(one)).map(({ object }) => object);
  const inside = way.deleted.length > 0 ? [byKind(way.deleted, limit)] : [];
  const outside = new Intl.ListFormat("en-GB").format(losses.map(({ noun, lines }) => counted(lines.length, noun)));
  const deletions =
    limit === NAMES.few && losses.length > 0
      ? [`Deletes ${[outside, ...inside].join(", with ")}`]
      : [
          ...losses.map(
            ({ noun, isData, lines }) =>
              `${isData ? "Destroys" : "Deletes"} ${counted(lines.length, noun)}: ${listed(lines, limit)}`,
          ),
          ...inside.map((names) => `Deletes ${names}`),
        ];
  return [
    ...(billed.length > 0 && limit !== NAMES.few ? [`Leaves billing: ${listed(billed, limit)}`] : []),
    ...(others.length > 0 ? [`Leaves ${byKind(others, limit)}`] : []),
    ...deletions,
    ...managedLines(way, limit),
    ...capped(way.harmed?.map(({ object, reason }) => `${nameOf(object)} ${reason}`) ?? [], limit),
    ...POLICIES.flatMap(({ risks }) => risks?.(way.remedy ?? {}) ?? []),
  ].map((line) => plain(`- ${line}`));
}

/** `Deployment shop/a, shop/b; Service shop/web; 12 EndpointSlices`. */
export function byKind(objects: readonly ObjectRef[], limit: number): string {
  const kinds = groupsOf(objects, ({ kind }) => kind).sort(
    (a, b) => Number(isGenerated(a[0])) - Number(isGenerated(b[0])),
  );
  return kinds
    .map((like) =>
      (isGenerated(like[0]) && limit !== NAMES.all) || (limit === NAMES.few && like.length > 1)
        ? counted(like.length, like[0].kind)
        : `${like[0].kind} ${listed(like.map(qualifiedName), limit)}`,
    )
    .join(limit === NAMES.few ? ", " : "; ");
}

export function isGenerated({ kind }: ObjectRef): boolean {
  return GENERATED.includes(kind);
}
