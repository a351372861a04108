// What a teardown does outside the cluster, named as a cloud's console names it.
import type { Balancer, Disk, Effects, Kept, Losses, OutsideResource } from "../contract/events";
import { sortedBy } from "../objects/collections";
import { nameOf, refKey } from "../objects/object";
import { capitalized, capped, listed } from "../objects/text";
import { plain } from "./plain-text";
import { groupsOf, indented } from "./words";

const MAX_KEPT = 20;

/** A volume's own name is a generated one, so it is given only if the handle or the claim is not known. */
export function diskLine({ object, handle, claim }: Disk): string {
  if (handle && claim) return plain(`${handle} of ${nameOf(claim)}`);
  return plain(`${nameOf(object)}${handle ? ` (${handle})` : ""}${claim ? `, of ${nameOf(claim)}` : ""}`);
}

export function balancerLine({ object, addresses }: Balancer): string {
  return plain(`${nameOf(object)} (${addresses.join(", ") || "no address"})`);
}

function resourceLine({ object, id }: OutsideResource): string {
  return plain(`${nameOf(object)}${id ? ` (${id})` : ""}`);
}

/** One sort of thing outside the cluster, with a line for each. */
interface LossGroup {
  /** In the singular. */
  noun: string;
  isData: boolean;
  lines: string[];
}

/** The sorts that have a member, with data first. */
export function lossGroups({ disks = [], balancers = [], outside = [] }: Partial<Losses> = {}): LossGroup[] {
  const standingFor = (what?: string): string[] => outside.filter((one) => one.standsFor === what).map(resourceLine);
  const hasSnapshots = disks.some(({ object }) => object.kind !== "PersistentVolume");
  return [
    {
      noun: hasSnapshots ? "disk or snapshot" : "disk",
      isData: true,
      lines: sortedBy(disks, ({ claim, object }) => refKey(claim ?? object)).map(diskLine),
    },
    { noun: "database", isData: true, lines: standingFor("database") },
    { noun: "backup", isData: true, lines: standingFor("backup") },
    { noun: "other cluster", isData: true, lines: standingFor("cluster") },
    { noun: "data store", isData: true, lines: standingFor("data") },
    { noun: "load balancer", isData: false, lines: balancers.map(balancerLine) },
    { noun: "external object", isData: false, lines: standingFor(undefined) },
  ].filter(({ lines }) => lines.length > 0);
}

/** A section for each sort, under a heading such as "Disks destroyed:". Without a limit, it is a full record. */
export function lossLines(
  losses: Partial<Losses> | undefined,
  ending: (verb: string) => string,
  limit = Infinity,
): string[] {
  return lossGroups(losses).flatMap(({ noun, isData, lines }) => {
    const sort = noun === "disk or snapshot" || noun === "disk" ? "Disks and snapshots" : `${capitalized(noun)}s`;
    return section(`${sort} ${ending(isData ? "destroyed" : "deleted")}:`, capped(lines, limit));
  });
}

/** Whether the object stands for something that costs money outside the cluster. */
export function isBilled({ handle, addresses }: Kept): boolean {
  return handle !== undefined || addresses !== undefined;
}

/** `Service shop/web (203.0.113.7)`, without what `said` has told already. */
export function keptName({ object, handle, addresses = [] }: Kept, said = ""): string {
  const names = [handle ?? [], addresses].flat().filter((name) => !said.includes(name));
  return plain(`${nameOf(object)}${names.length > 0 ? ` (${names.join(", ")})` : ""}`);
}

/** What still costs money outside the cluster comes first, and is capped only by `limit`. */
export function keptLines(heading: string, kept: readonly Kept[], limit = Infinity): string[] {
  const lineOf = (one: Kept): string => `${keptName(one, one.reason)}: ${plain(one.reason)}`;
  const others = groupsOf(
    kept.filter((each) => !isBilled(each)),
    ({ reason }) => reason,
  ).map((like) => plain(`${listed(like.map(({ object }) => nameOf(object)))}: ${like[0].reason}`));
  return section(heading, [
    ...capped(kept.filter(isBilled).map(lineOf), limit),
    ...capped(others, Math.min(limit, MAX_KEPT)),
  ]);
}

/** A line for each stack or set whose objects go. */
export function managedLines({ managed = [] }: Effects, limit?: number): string[] {
  return groupsOf(managed, ({ manager }) => manager).map((like) =>
    plain(
      `Managed by ${like[0].manager}: ${listed(
        like.map(({ object }) => nameOf(object)),
        limit,
      )}`,
    ),
  );
}

export function section(heading: string, lines: readonly string[]): string[] {
  return lines.length === 0 ? [] : [heading, ...indented(lines)];
}
