import type { Balancer, Disk, Losses } from "../../contract/events";
import { distinct } from "../../objects/collections";
import type { LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { balancerOf, diskOf } from "../plan/outside";

/** Remembers the handles and addresses of what is being deleted, because they cannot be read once it is gone. */
export class LossRecorder {
  private readonly disks = new Map<string, Disk | undefined>();
  private readonly balancers = new Map<string, Balancer>();
  private readonly gone = new Set<string>();

  record(world: World, left: readonly LiveObject[], gone: readonly LiveObject[]): void {
    for (const { uid } of gone) this.gone.add(uid);
    for (const object of left) {
      this.disks.set(object.uid, diskOf(world, object));
      const balancer = balancerOf(object);
      // A controller clears the addresses before it removes its finalizer.
      if (balancer && (balancer.addresses.length > 0 || !this.balancers.has(object.uid))) {
        this.balancers.set(object.uid, balancer);
      }
    }
  }

  get losses(): Losses {
    const gone = [...this.gone];
    return {
      disks: distinct(gone.map((uid) => this.disks.get(uid))),
      balancers: distinct(gone.map((uid) => this.balancers.get(uid))),
    };
  }
}
