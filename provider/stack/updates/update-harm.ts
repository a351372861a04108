// What the removals of an update do to live objects, and how sure that is.
import type { Casualty, Harm } from "../../contract/forecast";
import type { Target } from "../../contract/request";
import { groupBy } from "../../objects/collections";
import { refKey } from "../../objects/object";
import type { Forecast } from "../../teardown/index";
import type { Removal, Removals } from "./removals";
import { type Stack } from "../stack";
import type { StackResource } from "../export-format";
import type { StackObject } from "../stack-objects";
import { parseUrn } from "../urn";

export interface Update {
  stack: Stack;
  removals: Removals;
  /** What the guard depended on before the update. */
  held: ReadonlySet<StackResource>;
  isPreview: boolean;
}

const WORKLOADS = ["Deployment", "DaemonSet", "StatefulSet"];

/** The objects that may go with a plain DELETE request. A set's own delete and prune check what they strand. */
export function objectsLeaving({ stack, removals, held }: Update): StackObject[] {
  const staying = groupBy(stack.objects, ({ resource, ref, isComponents }) =>
    !isComponents && removals.of(resource) === "stays" ? refKey(ref) : undefined,
  );
  // The state has no UIDs for a Release, and the same chart may be installed in another cluster of the stack.
  const isAmbiguous = ({ resource, ref }: StackObject): boolean =>
    ref.uid === undefined &&
    (staying.get(refKey(ref)) ?? []).some((other) => held.has(other.resource) || !held.has(resource));
  return stack.objects
    .filter(({ fate, isComponents }) => fate === "deleted" && !isComponents)
    .filter((object) => ["removed", "doubtful"].includes(removals.of(object.resource)) && !isAmbiguous(object));
}

export function harmOf(forecast: Forecast, target: Target, update: Update): Harm {
  const { stack, removals, held } = update;
  const having = (objects: readonly StackObject[], ...fates: Removal[]): StackObject[] =>
    objects.filter(({ resource }) => fates.includes(removals.of(resource)));
  const all = stack.objects.filter(({ fate }) => fate === "deleted");
  const [going, ofSets] = [objectsLeaving(update), all.filter(({ isComponents }) => isComponents)];
  const departureOf = (leaving: readonly StackObject[]): ReturnType<Forecast["departure"]> => {
    // A guard answers for all that it held. Beyond that, it answers only for its controller's users.
    const isHeld = target.wholeCluster !== undefined || leaving.some(({ resource }) => held.has(resource));
    const change = {
      leaving: leaving.map(({ ref }) => ref),
      alsoLeaving: having(ofSets, "removed").map(({ ref }) => ref),
      staying: having(all, "stays")
        .filter(({ resource }) => held.has(resource))
        .map(({ ref }) => ref),
    };
    return forecast.departure(target, change, { onlyUsers: !isHeld });
  };
  const sure = departureOf(having(going, "removed"));
  const feared = having(going, "doubtful").length > 0 ? departureOf(going) : sure;

  const among = (objects: readonly StackObject[]): ((casualty: Casualty) => boolean) => {
    const keys = new Set(forecast.ownedWith(objects.map(({ ref }) => ref)).map(refKey));
    return ({ object }) => keys.has(refKey(object));
  };
  const mayGoToo = among(having(all, "unknown", "doubtful"));
  // The stack's own objects are updated after the guard, and may move to a controller that the update adds.
  const mayMove = among(removals.addsWorkload ? all : []);
  const stranded = mayHaveSuccessor(update) ? [] : sure.stranded.filter((each) => !mayMove(each));
  const proven = [...sure.destroyed, ...stranded].filter((each) => !mayGoToo(each));
  const named = new Set(proven.map(({ object }) => refKey(object)));
  const others = [sure, feared].flatMap(({ destroyed, stranded, suspected }) => [
    ...destroyed,
    ...stranded,
    ...suspected,
  ]);
  return {
    destroyed: proven.filter((each) => sure.destroyed.includes(each)),
    stranded: proven.filter((each) => stranded.includes(each)),
    suspected: others.filter(({ object }) => named.size < named.add(refKey(object)).size),
    kept: sure.kept.filter(({ object }) => !mayGoToo({ object, reason: "" })),
  };
}

/** A preview cannot see a new workload in the cluster, nor one of the same chart with its new rights. The update can. */
function mayHaveSuccessor(update: Update): boolean {
  const { stack, removals, isPreview } = update;
  if (!isPreview) return false;
  const workloads = stack.objects.filter(({ ref }) => WORKLOADS.includes(ref.kind));
  const chartsWith = (fate: Removal): (string | undefined)[] =>
    workloads
      .filter(({ resource }) => removals.of(resource) === fate && isInChart(resource))
      .map(({ resource }) => resource.parent);
  return removals.addsWorkload || chartsWith("removed").some((chart) => chartsWith("stays").includes(chart));
}

function isInChart({ parent = "" }: StackResource): boolean {
  return parseUrn(parent).types.some((type) => /^kubernetes:(yaml|kustomize|helm\.sh)[/:]/.test(type));
}
