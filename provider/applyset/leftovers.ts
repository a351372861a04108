// An unfinished delete or prune stores what it was waiting for, since the objects that led to it may be gone by the next run.
import { z } from "zod";
import type { Outcome } from "../contract/events";
import type { PinnedRef } from "../contract/request";
import { toRef } from "../objects/object";
import { isClaimOrSnapshot } from "../relations/storage/volumes";

/** This many fit beside the largest inventory. */
const MOST_LEFTOVERS = 100;

const schema = z.array(
  z.object({
    group: z.string(),
    kind: z.string(),
    namespace: z.string().optional(),
    name: z.string(),
    uid: z.string(),
  }),
);

/** The next run only waits for these. Claims are left out, because the inventory alone says which of them may be deleted. */
export function leftoversToKeep({ leftovers = [] }: Outcome): PinnedRef[] {
  return leftovers
    .filter((leftover) => !leftover.isFoundByName && !isClaimOrSnapshot(leftover))
    .slice(0, MOST_LEFTOVERS)
    .map((leftover) => ({ ...toRef(leftover), uid: leftover.uid }));
}

/** A damaged list counts as empty, so that it cannot make the set undeletable. */
export function decodeLeftovers(text = "[]"): PinnedRef[] {
  try {
    return schema.parse(JSON.parse(text)).filter((leftover) => !isClaimOrSnapshot(leftover));
  } catch {
    return [];
  }
}
