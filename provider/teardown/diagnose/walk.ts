import { append,distinct,groupBy,reach,sortedByName } from "../../objects/collections";
import { kindKey,type LiveObject } from "../../objects/object";
import type { Root,Scene } from "./blocker";
import { holdsOn,inProgress } from "./blockers";

/** An object on the way from a top object to a cause, and what is said of it there. */
export interface Stop {
  object: LiveObject;
  text: string;
  above?: Stop;
}

/** Like paths to one root cause. */
export interface Trail {
  root: Root;
  /** From the top down. Each level has one stop for each object. */
  levels: (readonly [Stop, ...Stop[]])[];
  /** Every top object that this cause holds, by whichever path. */
  tops: readonly LiveObject[];
}

/** Follows what holds each object down to the root causes, by the shortest path from an object that holds no other. */
export function walk(scene: Scene, objects: readonly LiveObject[]): Trail[] {
  const holds = new Map<LiveObject, ReturnType<typeof holdsOn>>();
  const waiters = new Map<LiveObject, LiveObject[]>();
  const below = (object: LiveObject): LiveObject[] =>
    (holds.get(object) ?? []).flatMap((hold) => ("next" in hold ? hold.next : []));
  const starts = sortedByName(objects);
  reach(starts, (object) => {
    holds.set(object, holdsOn(scene, object));
    for (const next of below(object)) append(waiters, next, object);
    return below(object);
  });

  const tops = new Set<LiveObject>();
  const arrivals = new Map<LiveObject, Stop | undefined>();
  const ends: { root: Root; stop: Stop }[] = [];
  const descend = (from: readonly LiveObject[]): void => {
    for (const top of from) {
      tops.add(top);
      arrivals.set(top, undefined);
    }
    const queue = [...from];
    for (const object of queue) {
      for (const hold of holds.get(object) ?? []) {
        const stop = { object, text: hold.text, above: arrivals.get(object) };
        if ("root" in hold) ends.push({ root: hold.root, stop });
        for (const next of "next" in hold ? sortedByName(hold.next.filter((one) => !arrivals.has(one))) : []) {
          arrivals.set(next, stop);
          queue.push(next);
        }
      }
    }
  };
  descend(starts.filter((object) => !waiters.has(object)));
  // Objects that only wait for each other have no top.
  for (const object of starts) if (!arrivals.has(object)) descend([object]);

  const above = (from: readonly LiveObject[]): Set<LiveObject> => reach(from, (object) => waiters.get(object) ?? []);
  const explained = above(ends.map(({ stop }) => stop.object));
  for (const object of [...tops].filter((top) => !explained.has(top))) {
    const hold = inProgress(scene.world, object);
    if ("root" in hold) ends.push({ root: hold.root, stop: { object, text: hold.text } });
  }

  const shapeOf = ({ root, stop }: (typeof ends)[number]): string =>
    [root.key, ...pathTo(stop).map(({ object }) => kindKey(object))].join("\n");
  return [...groupBy(ends, shapeOf).values()].flatMap(([first, ...rest]) => {
    if (first === undefined) return [];
    const paths = rest.map(({ stop }) => pathTo(stop));
    const levels = pathTo(first.stop).map((lead, depth): Trail["levels"][number] => {
      const others = new Map(distinct(paths.map((path) => path[depth])).map((stop) => [stop.object, stop]));
      others.delete(lead.object);
      return [lead, ...others.values()];
    });
    const held = above([first, ...rest].map(({ stop }) => stop.object));
    return { root: first.root, levels, tops: [...held].filter((object) => tops.has(object)) };
  });
}

function pathTo(stop: Stop): Stop[] {
  const path: Stop[] = [];
  for (let at: Stop | undefined = stop; at !== undefined; at = at.above) path.push(at);
  return path.reverse();
}
