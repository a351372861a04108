import { nameOf } from "../../../objects/object";
import type { World } from "../../../objects/world";
import { GITOPS_KINDS, healersOf, pruningAccountOf } from "../../../relations/gitops/gitops";
import { bindingsOfPruningAccount } from "../../../relations/needs";
import { aggregatedInto, grantOf } from "../../../relations/controllers/rbac";
import { Strength, type Relation, type Scope } from "../relation";

/** A parent whose ServiceAccount is gone drops its finalizer without pruning. One whose rights are gone hangs. */
export function* parentsBeforePruningAccount(world: World, scope: Scope): Iterable<Relation> {
  for (const parent of scope.of(...GITOPS_KINDS)) {
    const account = pruningAccountOf(world, parent);
    if (account === undefined) continue;
    const grants = bindingsOfPruningAccount(world, parent).map((binding) => grantOf(world, binding));
    const rights = grants.flatMap(({ binding, role }) => [binding, role, ...aggregatedInto(world, role)]);
    const evidence = `its controller prunes as ${nameOf(account)}`;
    yield { users: [parent], needed: [world.at(account), ...rights], evidence, strength: Strength.service };
  }
}

/** This matters where the parent does not prune the object, so that the teardown deletes both. */
export function* parentsBeforeWhatTheyPutBack(world: World, scope: Scope): Iterable<Relation> {
  if (scope.of(...GITOPS_KINDS).length === 0) return;
  for (const object of scope.objects) {
    const users = healersOf(world, object);
    if (users.length > 0)
      yield { users, needed: [object], evidence: "it would put the other back", strength: Strength.service };
  }
}
