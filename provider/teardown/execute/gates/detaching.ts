import { isKind } from "../../../objects/bodies";
import { cached } from "../../../objects/collections";
import { KIND } from "../../../objects/kinds";
import type { LiveObject } from "../../../objects/object";
import { isDestroyedWithClaim } from "../../../relations/storage/reclaim";
import { attachmentsOf, backingOf } from "../../../relations/storage/volumes";
import type { Round } from "../../plan/planner";
import { liveMembers } from "../../select/selected-object";
import { readyGroups } from "../awaited";
import type { Gate, Delay } from "./gate";

/**
 * Delays a claim's deletion until its volume is detached. A provisioner that finds a released volume still attached fails to
 * delete the disk, and may not try again for half an hour.
 */
export class Detaching implements Gate {
  private readonly since = new Map<string, number>();

  /** After `longestMs` the claim goes all the same, since some drivers detach only then. */
  constructor(private readonly longestMs: number) {}

  check({ plan }: Round, now: number): Delay {
    const { world, groups } = plan;
    const isDetaching = (attachment: LiveObject): boolean => going.has(attachment);
    const going = new Set(
      groups.flatMap(liveMembers).flatMap(({ role, object }) => (role === "reclaimed" ? object : [])),
    );
    const delayed = readyGroups(plan).filter(({ action, root: { object } }) => {
      const volume = action === "delete" && isKind(object, KIND.claim) ? backingOf(world, object) : undefined;
      if (!volume || !isDestroyedWithClaim(world, volume) || !attachmentsOf(world, volume).some(isDetaching))
        return false;
      return now - cached(this.since, object.uid, () => now) < this.longestMs;
    });
    const objects = delayed.map(({ root }) => root.object);
    return { groups: new Set(delayed), awaited: { objects, reason: "its volume is being detached" } };
  }
}
