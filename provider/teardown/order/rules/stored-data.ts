import { distinct } from "../../../objects/collections";
import type { World } from "../../../objects/world";
import { backingsStoredIn } from "../../../relations/storage/stores";
import { claimOrSnapshotOf } from "../../../relations/storage/volumes";
import { Strength, type Relation, type Scope } from "../relation";

/** Some drivers keep each disk as a custom resource. It must outlast the claim and the volume that stand for it. */
export function* volumesBeforeTheirStorage(world: World, scope: Scope): Iterable<Relation> {
  for (const object of scope.objects) {
    for (const backing of backingsStoredIn(world, object)) {
      const users = distinct([backing, claimOrSnapshotOf(world, backing)]);
      yield {
        users,
        needed: [object],
        evidence: "the volume's handle or attributes name it",
        strength: Strength.service,
      };
    }
  }
}
