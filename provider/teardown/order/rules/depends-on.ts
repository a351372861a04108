import { DEPENDS_ON, parseDependsOn } from "../../../objects/depends-on";
import type { World } from "../../../objects/world";
import { Strength, type Relation, type Scope } from "../relation";

export function* declaredOrder(world: World, scope: Scope): Iterable<Relation> {
  for (const object of scope.objects) {
    if (!(DEPENDS_ON in object.annotations)) continue;
    const needed = parseDependsOn(object.annotations).refs.map((ref) => world.at(ref));
    yield { users: [object], needed, evidence: `annotation ${DEPENDS_ON}`, strength: Strength.declared };
  }
}
