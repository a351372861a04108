import { bodyOf } from "../../../objects/bodies";
import { KIND } from "../../../objects/kinds";
import type { LiveObject } from "../../../objects/object";
import type { World } from "../../../objects/world";
import { driversOf } from "../../../relations/storage/drivers";
import { backingOf, claimsOf, podsKeepingAttached, volumeOf } from "../../../relations/storage/volumes";
import { nodeOf, WORKLOAD_KINDS } from "../../../relations/workloads";
import { Strength, type Relation, type Scope } from "../relation";

/** Pods, then their claims and attachments, then the volumes. */
export function* volumeOrder(world: World, scope: Scope): Iterable<Relation> {
  const before = (users: LiveObject[], needed: Relation["needed"], evidence: string): Relation => ({
    users,
    needed,
    evidence,
    strength: Strength.structure,
  });
  for (const workload of scope.of(...WORKLOAD_KINDS)) {
    yield before([workload], claimsOf(world, workload), "its pods mount the claim");
  }
  for (const data of scope.of(KIND.claim, KIND.snapshot)) {
    yield before([data], [backingOf(world, data)], "it is bound to it");
  }
  for (const attachment of scope.of(KIND.attachment)) {
    yield before(podsKeepingAttached(world, attachment), [attachment], "the volume is attached for this pod");
    yield before([attachment], [volumeOf(world, attachment)], "the volume is attached");
  }
  if (scope.of(KIND.node).length === 0) return;
  for (const user of scope.of(KIND.pod, KIND.attachment)) {
    if (driversOf(world, user).length === 0) continue;
    const node = world.find(KIND.node, nodeOf(user) ?? bodyOf(user, KIND.attachment).spec?.nodeName);
    yield { users: [user], needed: [node], evidence: "the node must let go of the volume", strength: Strength.support };
  }
}
