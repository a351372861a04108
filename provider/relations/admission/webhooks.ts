import { bodyOf, conditionOf, isKind, type ServiceRef, type Webhook } from "../../objects/bodies";
import { distinct } from "../../objects/collections";
import { KIND, parseKindKey } from "../../objects/kinds";
import { refKey, type LiveObject } from "../../objects/object";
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

/** The calls that the API server makes for a webhook configuration, an APIService or a CRD's conversion. */
export function callsOf(object: LiveObject): Pick<Webhook, "clientConfig" | "failurePolicy">[] {
  if (isKind(object, ...WEBHOOK_KINDS)) return webhooksOf(object);
  const service =
    bodyOf(object, KIND.apiService).spec?.service ??
    bodyOf(object, KIND.crd).spec?.conversion?.webhook?.clientConfig?.service;
  return service ? [{ clientConfig: { service } }] : [];
}

export function servicesCalledFor(world: World, object: LiveObject): LiveObject[] {
  return distinct(callsOf(object).map(({ clientConfig }) => findService(world, clientConfig?.service)));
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
  const available = conditionOf(apiService, "Available");
  return available === undefined || available.status === "True" ? undefined : (available.message ?? "no reason given");
}

/**
 * The APIServices, and the configurations with a fail-closed webhook, that are left with no backend once these objects
 * are gone. They would block requests in the whole cluster. `gone` has the keys of objects that were deleted already.
 */
export function callersLosingBackends(
  world: World,
  going: ReadonlySet<LiveObject>,
  gone: ReadonlySet<string> = new Set(),
): { user: LiveObject; providers: LiveObject[]; isPartial: boolean }[] {
  const namespaces = new Set([...going].map(({ namespace }) => namespace));
  /** What the caller loses of the Service and its workloads. It is undefined if the Service would still answer. */
  const lossOf = (caller: LiveObject, ref: ServiceRef | null | undefined): readonly LiveObject[] | undefined => {
    if (ref?.name === undefined) return undefined;
    const name = { ...parseKindKey(KIND.service), namespace: ref.namespace, name: ref.name };
    const wasPutBack = gone.has(refKey(caller));
    if (!gone.has(refKey(name)) && !namespaces.has(ref.namespace) && !wasPutBack) return undefined;
    const service = findService(world, ref);
    if (service === undefined) return gone.has(refKey(name)) && !world.listFailureAt(name) ? [] : undefined;
    if (going.has(service)) return [service];
    const backends = backendsOf(world, service);
    if (backends.length > 0) return backends.every((backend) => going.has(backend)) ? backends : undefined;
    // The teardown deleted this caller, and its backend created it again before going too. Its Service now selects nothing.
    return wasPutBack && bodyOf(service, KIND.service).spec?.selector !== undefined ? [] : undefined;
  };
  return world.all(...WEBHOOK_KINDS, KIND.apiService).flatMap((user) => {
    const calls = callsOf(user);
    const lost = calls.filter(({ clientConfig }) => lossOf(user, clientConfig?.service) !== undefined);
    if (lost.every(({ failurePolicy }) => failurePolicy === "Ignore")) return [];
    const providers = distinct(lost.flatMap(({ clientConfig }) => lossOf(user, clientConfig?.service) ?? []));
    return [{ user, providers, isPartial: lost.length < calls.length }];
  });
}
