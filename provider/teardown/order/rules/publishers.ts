import { append } from "../../../objects/collections";
import { nameOf, type LiveObject } from "../../../objects/object";
import type { World } from "../../../objects/world";
import { podDependenciesOf } from "../../../relations/controllers/pod-dependencies";
import { publishersOf } from "../../../relations/network/publishers";
import { Strength, type Relation, type Scope } from "../relation";

/** A publisher removes its record only if it still runs after the object has gone. */
export function* objectsBeforePublisher(world: World, scope: Scope): Iterable<Relation> {
  const published = new Map<LiveObject, LiveObject[]>();
  for (const object of scope.objects) {
    for (const publisher of publishersOf(world, object)) append(published, publisher, object);
  }
  for (const [publisher, users] of published) {
    yield {
      users,
      needed: [publisher, ...podDependenciesOf(world, publisher)],
      evidence: `${nameOf(publisher)} publishes it, and sets no finalizer`,
      strength: Strength.reference,
    };
  }
}
