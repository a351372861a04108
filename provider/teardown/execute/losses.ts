import { allLosses, type Losses } from "../../contract/events";
import type { LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { lossesOf } from "../plan/outside";

/** Remembers the handles and addresses of what is being deleted, because they cannot be read once it is gone. */
export class LossRecorder {
  /** `losses` have gone. `remaining` are still to go, and bill until they have. */
  summary = { losses: allLosses([]), remaining: allLosses([]) };
  private readonly known = new Map<string, Losses>();
  private readonly gone = new Set<string>();

  record(world: World, left: readonly LiveObject[], gone: readonly LiveObject[]): void {
    for (const { uid } of gone) this.gone.add(uid);
    for (const object of left) {
      const losses = lossesOf(world, [object]);
      // A controller clears a load balancer's addresses before it removes its finalizer.
      if (losses.balancers[0]?.addresses.length !== 0 || !this.known.has(object.uid))
        this.known.set(object.uid, losses);
    }
    const of = (uids: Iterable<string>): Losses => allLosses([...uids].flatMap((uid) => this.known.get(uid) ?? []));
    this.summary = { losses: of(this.gone), remaining: of(left.map(({ uid }) => uid)) };
  }
}
