import { append, distinct, groupBy, reach, sortedByName } from "../../objects/collections";
import { kindKey, type LiveObject } from "../../objects/object";
import type { DiagnosisInput, RootCause } from "./blocker";
import { blockerInCycle, blockersOf } from "./blockers";

/** An object on the way from a top object to a cause, and what is said of it there. */
export interface PathStep {
  object: LiveObject;
  text: string;
  above?: PathStep;
}

/** The paths to one root cause that pass through the same kinds. */
export interface BlockerPath {
  root: RootCause;
  /** From the top down. Each level has one step for each object. */
  levels: (readonly [PathStep, ...PathStep[]])[];
  /** Every top object that this cause blocks, by whichever path. */
  tops: readonly LiveObject[];
}

/** Follows what blocks each object down to the root causes, by the shortest path from an object that blocks no other. */
export function walk(input: DiagnosisInput, objects: readonly LiveObject[]): BlockerPath[] {
  const blockers = new Map<LiveObject, ReturnType<typeof blockersOf>>();
  const waiters = new Map<LiveObject, LiveObject[]>();
  const below = (object: LiveObject): LiveObject[] =>
    (blockers.get(object) ?? []).flatMap((blocker) => ("next" in blocker ? blocker.next : []));
  const starts = sortedByName(objects);
  reach(starts, (object) => {
    blockers.set(object, blockersOf(input, object));
    for (const next of below(object)) append(waiters, next, object);
    return below(object);
  });

  const tops = new Set<LiveObject>();
  const arrivals = new Map<LiveObject, PathStep | undefined>();
  const ends: { root: RootCause; stuck: LiveObject; step: PathStep }[] = [];
  const descend = (from: readonly LiveObject[]): void => {
    for (const top of from) {
      tops.add(top);
      arrivals.set(top, undefined);
    }
    const queue = [...from];
    for (const object of queue) {
      for (const blocker of blockers.get(object) ?? []) {
        const step = { object, text: blocker.text, above: arrivals.get(object) };
        if ("root" in blocker) {
          const last = blocker.via.reduce<PathStep>((above, detour) => ({ ...detour, above }), step);
          ends.push({ root: blocker.root, stuck: object, step: last });
        }
        for (const next of "next" in blocker ? sortedByName(blocker.next.filter((one) => !arrivals.has(one))) : []) {
          arrivals.set(next, step);
          queue.push(next);
        }
      }
    }
  };
  descend(starts.filter((object) => !waiters.has(object)));
  // Objects that only wait for each other have no top.
  for (const object of starts) if (!arrivals.has(object)) descend([object]);

  const above = (from: readonly LiveObject[]): Set<LiveObject> => reach(from, (object) => waiters.get(object) ?? []);
  const explained = above(ends.map(({ stuck }) => stuck));
  for (const object of [...tops].filter((top) => !explained.has(top))) {
    const { root, text } = blockerInCycle(input, object);
    ends.push({ root, stuck: object, step: { object, text } });
  }

  const shapeOf = ({ root, step }: (typeof ends)[number]): string =>
    [root.key, ...pathTo(step).map(({ object }) => kindKey(object))].join("\n");
  return [...groupBy(ends, shapeOf).values()].flatMap(([first, ...rest]) => {
    if (first === undefined) return [];
    const paths = rest.map(({ step }) => pathTo(step));
    const levels = pathTo(first.step).map((lead, depth): BlockerPath["levels"][number] => {
      const others = new Map(distinct(paths.map((path) => path[depth])).map((step) => [step.object, step]));
      others.delete(lead.object);
      return [lead, ...others.values()];
    });
    const stuck = above([first, ...rest].map(({ stuck }) => stuck));
    return { root: first.root, levels, tops: [...stuck].filter((object) => tops.has(object)) };
  });
}

function pathTo(step: PathStep): PathStep[] {
  const path: PathStep[] = [];
  for (let at: PathStep | undefined = step; at !== undefined; at = at.above) path.push(at);
  return path.reverse();
}
