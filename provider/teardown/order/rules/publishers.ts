import { nameOf } from "../../../objects/object";
import type { World } from "../../../objects/world";
import { podDependenciesOf } from "../../../relations/controllers/pod-dependencies";
import { publishedAmong } from "../../../relations/network/publishers";
import { Strength, type Relation, type Scope } from "../relation";

/** A publisher removes its record only if it still runs after the object has gone. */
export function* objectsBeforePublisher(world: World, scope: Scope): Iterable<Relation> {
  for (const [publisher, users] of publishedAmong(world, scope.objects)) {
    yield {
      users,
      needed: [publisher, ...podDependenciesOf(world, publisher)],
      evidence: `${nameOf(publisher)} publishes it, and sets no finalizer`,
      strength: Strength.reference,
    };
  }
}
