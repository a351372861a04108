import type { Advice } from "../../contract/events";
import { bodyOf, isKind, type AdmissionRule, type ServiceRef, type Webhook } from "../../objects/bodies";
import { KIND } from "../../objects/kinds";
import { nameOf, type LiveObject } from "../../objects/object";
import { matchesSelector } from "../../objects/selector";
import { perWorld, type World } from "../../objects/world";
import { backendsOf, findService, WEBHOOK_KINDS, webhooksOf } from "../../relations/webhooks";
import { isRunning } from "../../relations/workloads";
import type { Verdict } from "./blocker";
import { kubectlOn } from "./wording";
import { canSee, troubleOf } from "./workload-trouble";

export type Operation = "DELETE" | "UPDATE";
type Selectors = Pick<Webhook, "namespaceSelector" | "objectSelector">;

export interface Registration {
  configuration: LiveObject;
  webhook: Webhook;
}

export interface BoundPolicy {
  policy: LiveObject;
  binding: LiveObject;
}

export const registrations: (world: World) => readonly Registration[] = perWorld((world) =>
  world
    .all(...WEBHOOK_KINDS)
    .flatMap((configuration) => webhooksOf(configuration).map((webhook) => ({ configuration, webhook }))),
);

const deadWebhooks = perWorld((world) =>
  registrations(world).filter(
    ({ webhook }) => webhook.failurePolicy !== "Ignore" && backendOutage(world, webhook.clientConfig?.service),
  ),
);

/** Why the Service cannot answer, if the cluster shows that it cannot. */
export function backendOutage(world: World, ref: ServiceRef | null | undefined): string | undefined {
  if (!ref || !canSee(world, [KIND.service, KIND.pod], ref.namespace)) return undefined;
  const service = findService(world, ref);
  if (service === undefined) return `Service ${ref.namespace}/${ref.name} does not exist`;
  const matchLabels = bodyOf(service, KIND.service).spec?.selector ?? {};
  // Without a selector, its endpoints may be anywhere.
  if (Object.keys(matchLabels).length === 0) return undefined;
  const serves = (pod: LiveObject): boolean => isRunning(pod) && matchesSelector({ matchLabels }, pod.labels);
  const isServed = world.inNamespace(ref.namespace ?? "").some((one) => isKind(one, KIND.pod) && serves(one));
  return isServed ? undefined : `${nameOf(service)} has no running pod`;
}

/** How to bring back what stands behind the Service. */
export function backendAdvice(world: World, ref: ServiceRef | null | undefined): Advice {
  const service = findService(world, ref);
  const [backend] = service ? backendsOf(world, service) : [];
  const trouble = backend && troubleOf(world, backend);
  if (!backend || !trouble) return { text: "If it is still wanted, bring its backend back." };
  return { ...trouble.advice, text: `Its backend, ${nameOf(backend)}, ${trouble.state}. ${trouble.advice.text}` };
}

/** The fail-closed webhooks with no backend that the API server must ask before this operation. */
export function deadWebhooksOver(world: World, object: LiveObject, operation: Operation): Registration[] {
  if (isKind(object, ...WEBHOOK_KINDS)) return [];
  return deadWebhooks(world).filter(
    ({ webhook }) => covers(world, webhook.rules, object, operation) && selects(world, webhook, object),
  );
}

export function judgeDeadWebhook(world: World, { configuration, webhook }: Registration): Verdict {
  const service = webhook.clientConfig?.service;
  const outage = backendOutage(world, service);
  const removal = "If it was uninstalled, delete its configuration. Its checks then stop for the whole cluster:";
  return {
    code: "webhook-down",
    cause: `Admission webhook ${webhook.name} ${outage ? `has no backend: ${outage}` : "does not answer"}`,
    advice: [backendAdvice(world, service), kubectlOn(removal, "delete", configuration)],
  };
}

/** The denying policies that look at this operation. Whether one denies it depends on expressions that we do not run. */
export function policiesOver(world: World, object: LiveObject, operation: Operation): BoundPolicy[] {
  return world.all(KIND.admissionPolicyBinding).flatMap((binding) => {
    const {
      policyName,
      validationActions,
      matchResources = {},
    } = bodyOf(binding, KIND.admissionPolicyBinding).spec ?? {};
    const policy = world.find(KIND.admissionPolicy, policyName);
    const constraints = bodyOf(policy, KIND.admissionPolicy).spec?.matchConstraints ?? {};
    const applies =
      validationActions?.includes("Deny") &&
      covers(world, constraints.resourceRules, object, operation) &&
      [constraints, matchResources].every((selectors) => selects(world, selectors, object));
    return policy && applies ? [{ policy, binding }] : [];
  });
}

function covers(world: World, rules: AdmissionRule[] | undefined, object: LiveObject, operation: Operation): boolean {
  const has = (values: string[] | undefined, value: string | undefined): boolean =>
    values?.some((each) => each === value || each === "*" || each === "*/*") ?? false;
  return (rules ?? []).some(
    ({ operations, apiGroups, resources, resourceNames = [] }) =>
      has(operations, operation) &&
      has(apiGroups, object.group) &&
      has(resources, world.kindOf(object)?.plural) &&
      (resourceNames.length === 0 || resourceNames.includes(object.name)),
  );
}

function selects(
  world: World,
  { namespaceSelector = {}, objectSelector = {} }: Selectors,
  object: LiveObject,
): boolean {
  const namespace = isKind(object, KIND.namespace) ? object : world.find(KIND.namespace, object.namespace);
  return (
    matchesSelector(objectSelector, object.labels) &&
    (!namespace || matchesSelector(namespaceSelector, namespace.labels))
  );
}
