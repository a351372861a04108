import { bodyOf } from "../../../objects/bodies";
import { KIND } from "../../../objects/kinds";
import { type LiveObject } from "../../../objects/object";
import { type World } from "../../../objects/world";
import { deadWebhooksOver } from "../../../relations/admission/admission";
import { withBackends } from "../../../relations/controllers/related-workloads";
import { servicesCalledFor, WEBHOOK_KINDS } from "../../../relations/admission/webhooks";
import { Strength, type Relation, type Scope } from "../relation";

/** What a fail-closed webhook with no running backend keeps from being deleted or finalized. */
function obstructedBy(world: World, scope: Scope, configuration: LiveObject): LiveObject[] {
  return scope.objects.filter((object) =>
    (["DELETE", "UPDATE"] as const).some((operation) =>
      deadWebhooksOver(world, object, operation).some((dead) => dead.configuration === configuration),
    ),
  );
}

export function* configurationsBeforeBackends(world: World, scope: Scope): Iterable<Relation> {
  for (const object of scope.of(...WEBHOOK_KINDS, KIND.apiService)) {
    const needed = servicesCalledFor(world, object).flatMap((service) => withBackends(world, service));
    yield { users: [object], needed, evidence: "the API server calls this backend", strength: Strength.service };
  }
  for (const configuration of scope.of(...WEBHOOK_KINDS)) {
    yield {
      users: [configuration],
      needed: obstructedBy(world, scope, configuration),
      evidence: "its webhook has no backend, and refuses changes to it",
      strength: Strength.support,
    };
  }
  for (const apiService of scope.of(KIND.apiService)) {
    const { group, service } = bodyOf(apiService, KIND.apiService).spec ?? {};
    if (!service) continue;
    const users = scope.objects.filter((object) => object.group === group);
    yield { users, needed: [apiService], evidence: "the APIService serves its kind", strength: Strength.structure };
    yield {
      users: [apiService],
      needed: scope.of(KIND.namespace),
      evidence: "an APIService that does not answer blocks every namespace",
      strength: Strength.support,
    };
  }
}
