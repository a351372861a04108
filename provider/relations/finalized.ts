import { isKind } from "../objects/bodies";
import { groupBy } from "../objects/collections";
import { isCustom, KIND } from "../objects/kinds";
import { kindKey, nameOf, type LiveObject } from "../objects/object";
import type { World } from "../objects/world";
import { definedKind } from "./containment";
import { controllerFinalizers, isCsiFinalizer } from "./finalizers";
import { isLoadBalancer } from "./load-balancers";
import { grantsOf, RBAC_KINDS, Right, rightIn } from "./rbac";
import { Strength, type Relation, type Scope } from "./relation";
import { serverKey, serversOf, writersOf, type Server } from "./servers";
import { lastNodeOf, supportOf } from "./support";
import { workingConfigurationsOf } from "./webhooks";
import { WORKLOAD_KINDS } from "./workloads";

const CREDENTIAL_KINDS = [KIND.account, KIND.secret, KIND.configMap, ...RBAC_KINDS];

/** Finalized objects go before the workload that serves the finalizer, and before all that it works with. */
export function* finalizedBeforeServer(world: World, scope: Scope): Iterable<Relation> {
  const holds = scope.objects.flatMap((object) =>
    controllerFinalizers(object)
      .filter((finalizer) => !isCsiFinalizer(finalizer))
      .map((finalizer) => ({ object, finalizer })),
  );
  for (const group of groupBy(holds, ({ object, finalizer }) => serverKey(object, finalizer)).values()) {
    const users = group.map(({ object }) => object);
    const [{ object, finalizer }] = group as [(typeof group)[number]];
    const servers = serversOf(world, object, finalizer);
    for (const server of servers) yield* beforeServer(world, scope, users, server, `finalizer ${finalizer}`);
    if (servers.every(({ right, linked }) => right === Right.wildcard && !linked)) {
      yield {
        users,
        needed: scope.of(...WORKLOAD_KINDS, ...CREDENTIAL_KINDS),
        evidence: `no server of finalizer ${finalizer} was found, so any workload or credential may be needed`,
        strength: Strength.guess,
      };
    }
  }
  yield* servedBeforeServer(world, scope);
}

/** An object with no finalizer may get one at any moment, or have got one since it was read. */
function* servedBeforeServer(world: World, scope: Scope): Iterable<Relation> {
  const served = scope.objects.filter(
    (object) => (isCustom(object) || isLoadBalancer(object)) && controllerFinalizers(object).length === 0,
  );
  for (const users of groupBy(served, (object) => `${kindKey(object)}/${object.namespace ?? ""}`).values()) {
    for (const server of writersOf(world, users[0] as LiveObject)) {
      if (server.right === Right.subresource) yield* beforeServer(world, scope, users, server, "not finalized yet");
    }
  }
}

function* beforeServer(
  world: World,
  scope: Scope,
  users: LiveObject[],
  { workload, right, linked, evidence }: Server,
  need: string,
): Iterable<Relation> {
  const strength = right > Right.wildcard || linked ? Strength.service : Strength.guess;
  const name = nameOf(workload);
  yield { users, needed: [workload], evidence: `${need}: ${name} serves it, as ${evidence}`, strength };
  yield {
    users,
    needed: [...supportOf(world, workload), lastNodeOf(world, scope, workload)],
    evidence: `${need}: ${name} cannot run without it`,
    strength: strength === Strength.guess ? strength : Strength.support,
  };
  const namespaces = [workload.namespace, users[0]?.namespace];
  const watched = scope.of(KIND.crd).filter((crd) => {
    const kind = definedKind(world, crd.name);
    return kind !== undefined && grantsOf(world, workload).some((grant) => rightIn(grant, kind) > Right.wildcard);
  });
  const readable = users.some((user) => isKind(user, ...CREDENTIAL_KINDS))
    ? []
    : scope.of(KIND.secret, KIND.configMap).filter(({ namespace }) => namespaces.includes(namespace));
  yield {
    users,
    needed: [...watched, ...readable, ...workingConfigurationsOf(world, workload)],
    evidence: `${need}: ${name} may use it while it cleans up`,
    strength: Strength.guess,
  };
}
