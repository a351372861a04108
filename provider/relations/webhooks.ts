import { bodyOf, isKind, type ServiceRef, type Webhook } from "../objects/bodies";
import { distinct, groupBy } from "../objects/collections";
import { KIND } from "../objects/kinds";
import { kindKey, type LiveObject } from "../objects/object";
import { matchesSelector } from "../objects/selector";
import { perObject, type World } from "../objects/world";
import { crdOf } from "./containment";
import { Strength, type Relation, type Scope } from "./relation";
import { supportOf } from "./support";
import { podTemplateOf, runningPodsOf, topWorkloads } from "./workloads";

export const WEBHOOK_KINDS = [KIND.validatingWebhooks, KIND.mutatingWebhooks] as const;

export function webhooksOf(configuration: LiveObject): Webhook[] {
  return bodyOf(configuration, ...WEBHOOK_KINDS).webhooks ?? [];
}

export function findService(world: World, ref: ServiceRef | null | undefined): LiveObject | undefined {
  return world.find(KIND.service, ref?.name, ref?.namespace);
}

/** The Services that the API server calls for a webhook configuration, an APIService or a CRD's conversion. */
function servicesCalledFor(world: World, object: LiveObject): LiveObject[] {
  const refs = [
    ...webhooksOf(object).map(({ clientConfig }) => clientConfig?.service),
    bodyOf(object, KIND.apiService).spec?.service,
    bodyOf(object, KIND.crd).spec?.conversion?.webhook?.clientConfig?.service,
  ];
  return distinct(refs.map((ref) => findService(world, ref)));
}

export const backendsOf: (world: World, service: LiveObject) => readonly LiveObject[] = perObject((world, service) => {
  const matchLabels = bodyOf(service, KIND.service).spec?.selector ?? {};
  if (Object.keys(matchLabels).length === 0) return [];
  return topWorkloads(world).filter(
    (workload) =>
      workload.namespace === service.namespace &&
      matchesSelector({ matchLabels }, podTemplateOf(workload).metadata?.labels ?? {}),
  );
});

/** The admission webhooks of a running controller. They stay while it has work, as they may protect that work. */
export const workingConfigurationsOf: (world: World, workload: LiveObject) => readonly LiveObject[] = perObject(
  (world, workload) =>
    runningPodsOf(world, workload).length === 0
      ? []
      : world
          .all(...WEBHOOK_KINDS)
          .filter((one) =>
            servicesCalledFor(world, one).some((service) => backendsOf(world, service).includes(workload)),
          ),
);

/** Why the APIService does not answer, if it does not. */
export function outageOf(apiService: LiveObject): string | undefined {
  const available = bodyOf(apiService, KIND.apiService).status?.conditions?.find(({ type }) => type === "Available");
  return available === undefined || available.status === "True" ? undefined : (available.message ?? "no reason given");
}

/** Fail-closed webhooks and APIServices that would be left with no backend. They would block the whole cluster. */
export function strandedCallers(world: World, isDoomed: (object: LiveObject) => boolean): LiveObject[] {
  const isLost = (service: LiveObject | undefined): boolean => {
    if (service === undefined) return false;
    const backends = backendsOf(world, service);
    return isDoomed(service) || (backends.length > 0 && backends.every(isDoomed));
  };
  const configurations = world.all(...WEBHOOK_KINDS).filter((configuration) => {
    const webhooks = webhooksOf(configuration);
    return (
      webhooks.some(({ failurePolicy }) => failurePolicy !== "Ignore") &&
      webhooks.every(({ clientConfig }) => isLost(findService(world, clientConfig?.service)))
    );
  });
  return [...configurations, ...world.all(KIND.apiService).filter((one) => servicesCalledFor(world, one).some(isLost))];
}

/** What a fail-closed webhook with no running backend keeps from being deleted or finalized. */
function obstructedBy(world: World, scope: Scope, configuration: LiveObject): LiveObject[] {
  const rules = webhooksOf(configuration).flatMap(({ failurePolicy, clientConfig, rules = [] }) => {
    if (failurePolicy === "Ignore" || clientConfig?.service === undefined) return [];
    const service = findService(world, clientConfig.service);
    const backends = service === undefined ? [] : backendsOf(world, service);
    return backends.some((backend) => runningPodsOf(world, backend).length > 0) ? [] : rules;
  });
  const covers = (names: string[] = [], name: string): boolean =>
    names.some((one) => one === name || one === "*" || one === "*/*");
  const kinds = world.kinds.filter(({ group, plural }) =>
    rules.some(
      ({ operations, apiGroups, resources }) =>
        (covers(operations, "DELETE") || covers(operations, "UPDATE")) &&
        covers(apiGroups, group) &&
        covers(resources, plural),
    ),
  );
  // The API server calls no webhook for webhook configurations.
  return scope.of(...kinds.map(kindKey)).filter((object) => !isKind(object, ...WEBHOOK_KINDS));
}

/** The Services that the API server calls for the object, their backends, and what those run with. */
function answeringFor(world: World, object: LiveObject): LiveObject[] {
  const services = servicesCalledFor(world, object);
  const backends = services.flatMap((service) => backendsOf(world, service));
  return [...services, ...backends, ...backends.flatMap((backend) => supportOf(world, backend))];
}

export function* configurationsBeforeBackends(world: World, scope: Scope): Iterable<Relation> {
  for (const object of scope.of(...WEBHOOK_KINDS, KIND.apiService)) {
    const needed = answeringFor(world, object);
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
  // Instances need the conversion webhook even where their CRD stays.
  for (const [crd, users] of groupBy(scope.objects, (one) => (isKind(one, KIND.crd) ? one : crdOf(world, one)))) {
    const needed = answeringFor(world, crd);
    yield { users, needed, evidence: `it is the conversion webhook of ${crd.name}`, strength: Strength.service };
  }
  for (const apiService of scope.of(KIND.apiService)) {
    const { group, service } = bodyOf(apiService, KIND.apiService).spec ?? {};
    if (!service) continue;
    const users = scope.objects.filter((object) => object.group === group);
    yield { users, needed: [apiService], evidence: "the APIService serves its kind", strength: Strength.structure };
    yield {
      users: [apiService],
      needed: scope.of(KIND.namespace),
      evidence: "an APIService that does not answer holds every namespace",
      strength: Strength.support,
    };
  }
}
