// A `kubectl delete` that a finding advises is planned like any other deletion, so that its text can say what goes.
import type { Advice, Effects, Finding } from "../../contract/events";
import { wordsOf } from "../../contract/verdict";
import { cached, distinct } from "../../objects/collections";
import type { ObjectRef } from "../../objects/object";
import type { World } from "../../objects/world";
import { isDeletionPending } from "../../relations/cascade";
import { isData } from "../../relations/data";
import { effectsOfDeleting } from "./outside";
import { liveObjectsAt, planRemoval } from "./removal";

/** Each plan may read the whole World, so the findings beyond these keep their words and lose the command. */
const MOST_PLANNED = 20;

export function withPlannedDeletes(world: World, findings: readonly Finding[]): Finding[] {
  let count = 0;
  return findings.map((finding) => {
    if (finding.advice.every(({ deletes }) => deletes === undefined)) return finding;
    const isPlanned = ++count <= MOST_PLANNED;
    // The commands that share a text are printed under it together.
    const byText = new Map<string, Effects | undefined>();
    const planned = (advice: Advice): Advice => {
      const { text, deletes } = advice;
      if (deletes === undefined) return advice;
      if (!isPlanned) return wordsOf(advice);
      const refs = distinct(finding.advice.map((one) => (one.text === text ? one.deletes : undefined)));
      const effects = cached(byText, text, () => effectsBeyond(world, refs, finding));
      return effects ? { ...advice, effects } : advice;
    };
    return { ...finding, advice: finding.advice.map(planned) };
  });
}

/** It is undefined if the commands do no more than they say. */
function effectsBeyond(world: World, refs: readonly ObjectRef[], { chain, objects }: Finding): Effects | undefined {
  // Data that is terminating goes as soon as the obstacle is deleted.
  const freed = liveObjectsAt(world, [...chain.map(({ subject }) => subject), ...objects]).filter(
    (object) => isData(world, object) && isDeletionPending(world, object),
  );
  const { uids, casualties, kept } = planRemoval(world, [...refs, ...freed], { declared: true });
  const harmed = casualties.filter(({ harm }) => harm !== "data");
  const effects = { ...effectsOfDeleting(world, distinct(uids.map((uid) => world.byUid(uid)))), kept, harmed };
  const { deleted, disks, balancers, outside = [], managed = [] } = effects;
  const isPlain = [disks, balancers, outside, managed, kept, harmed].every(({ length }) => length === 0);
  return isPlain && deleted.length <= refs.length ? undefined : effects;
}
