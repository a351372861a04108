// Whatever a finding advises to delete with kubectl is planned like any other deletion, so that its text can say what goes.
import type { Advice, Effects, Finding } from "../../contract/events";
import { wordsOf } from "../../contract/verdict";
import { isKind } from "../../objects/bodies";
import { cached, distinct } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import type { World } from "../../objects/world";
import { isDeletionPending } from "../../relations/cascade";
import { isData } from "../../relations/data";
import { claimsOf } from "../../relations/storage/volumes";
import { liveObjectsAt } from "../select/own";
import { effectsOfDeleting } from "./outside";
import { planRemoval } from "./removal";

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
      const like = finding.advice.filter((one) => one.text === text);
      const effects = cached(byText, text, () => effectsBeyond(world, like, finding));
      return effects ? { ...advice, effects } : advice;
    };
    return { ...finding, advice: finding.advice.map(planned) };
  });
}

/** It is undefined if the commands do no more than they say. */
function effectsBeyond(world: World, commands: readonly Advice[], { chain, objects }: Finding): Effects | undefined {
  const refs = commands.flatMap(({ deletes = [] }) => deletes);
  const named = commands.filter(({ kubectl }) => kubectl?.[0] === "delete");
  // Data that is terminating goes as soon as the obstacle is deleted, or a pod that mounts it.
  const mounted = liveObjectsAt(world, planRemoval(world, refs, { declared: true }).objects).flatMap((one) =>
    isKind(one, KIND.pod) ? claimsOf(world, one) : [],
  );
  const freed = liveObjectsAt(world, [...chain.map(({ subject }) => subject), ...objects, ...mounted]).filter(
    (object) => isData(world, object) && isDeletionPending(world, object),
  );
  const { uids, casualties, kept } = planRemoval(world, [...refs, ...freed], { declared: true });
  const harmed = casualties.filter(({ harm }) => harm !== "data");
  const effects = { ...effectsOfDeleting(world, distinct(uids.map((uid) => world.byUid(uid)))), kept, harmed };
  const { deleted, disks, balancers, outside = [], managed = [] } = effects;
  const isPlain = [disks, balancers, outside, managed, kept, harmed].every(({ length }) => length === 0);
  return isPlain && deleted.length <= named.length ? undefined : effects;
}
