import { bodyOf, type ServiceRef, type Webhook } from "../../objects/bodies";
import { distinct } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { type LiveObject } from "../../objects/object";
import { matchesSelector } from "../../objects/selector";
import { perObject, type World } from "../../objects/world";
import { podTemplateOf, runningPodsOf, topWorkloadsIn } from "../workloads";

export const WEBHOOK_KINDS = [KIND.validatingWebhooks, KIND.mutatingWebhooks] as const;

export function webhooksOf(configuration: LiveObject): Webhook[] {
  return bodyOf(configuration, ...WEBHOOK_KINDS).webhooks ?? [];
}

export function findService(world: World, ref: ServiceRef | null | undefined): LiveObject | undefined {
  return world.find(KIND.service, ref?.name, ref?.namespace);
}

/** The Services that the API server calls for a webhook configuration, an APIService or a CRD's conversion. */
export function servicesCalledFor(world: World, object: LiveObject): LiveObject[] {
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
  return topWorkloadsIn(world, service.namespace).filter((workload) =>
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
export function strandedCallers(world: World, doomed: ReadonlySet<LiveObject>): LiveObject[] {
  const namespaces = new Set([...doomed].map(({ namespace }) => namespace));
  const isLost = (ref: ServiceRef | null | undefined): boolean => {
    const service = namespaces.has(ref?.namespace) ? findService(world, ref) : undefined;
    if (service === undefined) return false;
    const backends = backendsOf(world, service);
    return doomed.has(service) || (backends.length > 0 && backends.every((backend) => doomed.has(backend)));
  };
  const configurations = world.all(...WEBHOOK_KINDS).filter((configuration) => {
    const webhooks = webhooksOf(configuration);
    return (
      webhooks.some(({ failurePolicy }) => failurePolicy !== "Ignore") &&
      webhooks.every(({ clientConfig }) => isLost(clientConfig?.service))
    );
  });
  return [
    ...configurations,
    ...world.all(KIND.apiService).filter((one) => isLost(bodyOf(one, KIND.apiService).spec?.service)),
  ];
}
