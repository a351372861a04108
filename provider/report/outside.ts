// Disks and load balancers, named as a cloud's console names them.
import type { Balancer, Disk, Kept, Losses } from "../contract/events";
import { nameOf } from "../objects/object";
import { plain } from "./plain-text";
import { capped, indented } from "./words";

const MAX_KEPT = 20;

export function diskLine({ object, handle, claim }: Disk): string {
  return plain(`${nameOf(object)}${handle ? ` (${handle})` : ""}${claim ? `, of ${nameOf(claim)}` : ""}`);
}

export function balancerLine({ object, addresses }: Balancer): string {
  return plain(`${nameOf(object)} (${addresses.join(", ") || "no address"})`);
}

/** What has gone. It is never capped, since it may be the only record of these handles. */
export function lossLines({ disks, balancers }: Losses = { disks: [], balancers: [] }): string[] {
  return [
    ...section("Disks and snapshots destroyed:", disks.map(diskLine)),
    ...section("Load balancers deleted:", balancers.map(balancerLine)),
  ];
}

/** What still costs money outside the cluster comes first, and is never capped. */
export function keptLines(heading: string, kept: readonly Kept[]): string[] {
  const lineOf = ({ object, reason, handle, addresses = [] }: Kept): string => {
    const names = [handle ?? [], addresses].flat().filter((name) => !reason.includes(name));
    return plain(`${nameOf(object)}${names.length > 0 ? ` (${names.join(", ")})` : ""}: ${reason}`);
  };
  const isOutside = ({ handle, addresses }: Kept): boolean => handle !== undefined || addresses !== undefined;
  const others = kept.filter((each) => !isOutside(each));
  return section(heading, [...kept.filter(isOutside).map(lineOf), ...capped(others.map(lineOf), MAX_KEPT)]);
}

export function section(heading: string, lines: readonly string[]): string[] {
  return lines.length === 0 ? [] : [heading, ...indented(lines)];
}
