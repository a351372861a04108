// Facts that the cluster does not show. They come from a profile, or from an annotation on a CRD.
import { cached } from "../objects/collections";
import { KIND } from "../objects/kinds";
import { kindKey, resourceName, type GroupKind } from "../objects/object";
import { perWorld, type World } from "../objects/world";
import { catalogue, type FinalizerRow } from "../profiles/catalogue";
import { PROFILES } from "../profiles/index";
import { DOMAIN } from "../objects/own-marks";
import type { Profile } from "../profiles/profile";
import { matchesPattern } from "./controllers/served";

type FactName = Exclude<keyof Profile, "gitOps" | "platform">;

export function namesInProfiles(fact: FactName): string[] {
  return PROFILES.flatMap((profile) => profile[fact]?.names ?? []);
}

/** The CRD's annotation comes first, so that `"false"` takes back what a profile says, and what `seemsSo`. */
function aboutKind(fact: FactName, annotation: string): (world: World, kind: GroupKind, seemsSo?: boolean) => boolean {
  const namesIn = perWorld(() => namesInProfiles(fact));
  return (world, kind, seemsSo = false) => {
    const served = world.kindOf(kind);
    const stated = world.find(KIND.crd, served && resourceName(served))?.annotations[`${DOMAIN}/${annotation}`];
    return stated === undefined
      ? seemsSo || matchesPattern(namesIn(world), kindKey(kind))
      : stated.trim().toLowerCase() !== "false";
  };
}

function aboutFinalizer(annotation: string, fact?: FactName): (world: World, finalizer: string) => boolean {
  const namesIn = perWorld((world) => {
    const stated = world
      .all(KIND.crd)
      .flatMap(({ annotations }) => annotations[`${DOMAIN}/${annotation}`]?.split(",") ?? []);
    return [...(fact ? namesInProfiles(fact) : []), ...stated.map((name) => name.trim())];
  });
  return (world, finalizer) => matchesPattern(namesIn(world), finalizer);
}

type KindFact = ReturnType<typeof aboutKind>;
type FinalizerFact = ReturnType<typeof aboutFinalizer>;

export const isDataKind: KindFact = aboutKind("data", "data");
export const isUndeletable: KindFact = aboutKind("undeletable", "undeletable");
export const isKnownToDeleteClaims: KindFact = aboutKind("deletesClaims", "deletes-claims");
export const bundlesReleases: KindFact = aboutKind("bundlesReleases", "deletes-claims");
export const isKnownNodeMaker: KindFact = aboutKind("nodeMakers", "node-maker");
export const isKnownNodeClass: KindFact = aboutKind("nodeClasses", "node-class");
export const isBystanderFinalizer: FinalizerFact = aboutFinalizer("bystander-finalizers", "bystanderFinalizers");
const isInClusterFinalizer = aboutFinalizer("in-cluster-finalizers");

/** How many characters of the value the best pattern spells out, or -1 if none matches. A `*` may stand at either end. */
function exactness(patterns: readonly string[], value: string): number {
  const matching = patterns.filter((pattern) =>
    pattern.startsWith("*") ? value.endsWith(pattern.slice(1)) : matchesPattern([pattern], value),
  );
  return Math.max(-1, ...matching.map((pattern) => pattern.replace("*", "").length));
}

const rowsFoundIn = perWorld(() => new Map<string, FinalizerRow[]>());

/** What the catalogue says of this finalizer on this kind. The row with the most exact kind wins, and then name. */
export function finalizerRowOf(world: World, kind: GroupKind, finalizer: string): FinalizerRow | undefined {
  const key = kindKey(kind);
  const byKind = ({ kinds = ["*"] }: FinalizerRow): number => exactness(kinds, key);
  const byName = ({ names }: FinalizerRow): number => exactness(names, finalizer);
  return cached(rowsFoundIn(world), `${key} ${finalizer}`, () =>
    catalogue()
      .filter((row) => byName(row) >= 0 && byKind(row) >= 0)
      .sort((a, b) => byKind(b) - byKind(a) || byName(b) - byName(a)),
  )[0];
}

/** Whether nothing outside the cluster is left behind if the finalizer never runs. */
export function leavesNothingOutside(world: World, kind: GroupKind, finalizer: string): boolean {
  if (isInClusterFinalizer(world, finalizer) || isBystanderFinalizer(world, finalizer)) return true;
  return finalizerRowOf(world, kind, finalizer)?.role === "inside";
}
