import { type World } from "../../../objects/world";
import { LOAD_BALANCER_KINDS } from "../../../relations/network/load-balancers";
import { balancersFollowedBy } from "../../select/whole-cluster/followers";
import { Strength, type Relation, type Scope } from "../relation";

/** While the load balancer lives, its controller keeps what it generated for it, or generates that again. */
export function* parentsBeforeGenerated(world: World, scope: Scope): Iterable<Relation> {
  if (scope.of(...Object.values(LOAD_BALANCER_KINDS)).length === 0) return;
  for (const object of scope.objects) {
    const users = balancersFollowedBy(world, object);
    if (users.length === 0) continue;
    yield { users, needed: [object], evidence: "it was generated for that load balancer", strength: Strength.support };
  }
}
