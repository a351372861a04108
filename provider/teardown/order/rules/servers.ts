import { isKind } from "../../../objects/bodies";
import { groupBy } from "../../../objects/collections";
import { KIND } from "../../../objects/kinds";
import { nameOf } from "../../../objects/object";
import type { World } from "../../../objects/world";
import { podDependenciesOf } from "../../../relations/controllers/pod-dependencies";
import { withBackends } from "../../../relations/controllers/related-workloads";
import { serversOf } from "../../../relations/servers";
import { Strength, type Relation, type Scope } from "../relation";

export function* usersBeforeServers(world: World, scope: Scope): Iterable<Relation> {
  const calls = scope.objects.flatMap((user) => serversOf(world, user).map((call) => ({ user, ...call })));
  for (const like of groupBy(calls, ({ server, role }) => `${server.uid} ${role}`).values()) {
    const [{ server, role, grade }] = like as [(typeof calls)[number]];
    yield {
      users: like.map(({ user }) => user),
      needed: isKind(server, KIND.service)
        ? withBackends(world, server)
        : [server, ...podDependenciesOf(world, server)],
      evidence: `${nameOf(server)} is ${role}`,
      strength: grade === "proof" ? Strength.service : Strength.reference,
    };
  }
}
