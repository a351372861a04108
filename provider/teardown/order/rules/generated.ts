import { type World } from "../../../objects/world";
import { generatedFor, LOAD_BALANCER_KINDS } from "../../../relations/network/load-balancers";
import { Strength, type Relation, type Scope } from "../relation";

/** While the parent lives, its controller would only generate the object again. */
export function* parentsBeforeGenerated(world: World, scope: Scope): Iterable<Relation> {
  if (scope.of(...Object.values(LOAD_BALANCER_KINDS)).length === 0) return;
  for (const object of scope.objects) {
    const ref = generatedFor(object);
    const parent = ref && world.at(ref);
    if (parent === undefined) continue;
    yield { users: [parent], needed: [object], evidence: "a label names its parent", strength: Strength.support };
  }
}
