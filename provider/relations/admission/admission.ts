// Which admission webhooks and policies stand between a request and an object.
import { bodyOf, conditionOf, isKind, type AdmissionRule, type ServiceRef, type Webhook } from "../../objects/bodies";
import { cached } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { kindKey, nameOf, type LiveObject } from "../../objects/object";
import { matchesSelector } from "../../objects/selector";
import { perWorld, type World } from "../../objects/world";
import { BLOCK_NAME } from "./block";
import { backendsOf, findService, WEBHOOK_KINDS, webhooksOf } from "./webhooks";
import { isWorking } from "../running";
import { isRunning, podsOf } from "../workloads";

export type AdmittedOperation = "DELETE" | "UPDATE";
type Selectors = Pick<Webhook, "namespaceSelector" | "objectSelector">;

export interface Registration {
  configuration: LiveObject;
  webhook: Webhook;
}

interface BoundPolicy {
  policy: LiveObject;
  binding: LiveObject;
}

export const registrations: (world: World) => readonly Registration[] = perWorld((world) =>
  world
    .all(...WEBHOOK_KINDS)
    .flatMap((configuration) => webhooksOf(configuration).map((webhook) => ({ configuration, webhook }))),
);

const deadByKind = perWorld(() => new Map<string, Registration[]>());

/** Why the Service cannot answer, if the cluster shows that it cannot. */
export function backendOutage(world: World, ref: ServiceRef | null | undefined): string | undefined {
  if (!ref || !world.canList([KIND.service, KIND.pod], ref.namespace)) return undefined;
  const service = findService(world, ref);
  if (service === undefined) return `Service ${ref.namespace}/${ref.name} does not exist`;
  const matchLabels = bodyOf(service, KIND.service).spec?.selector ?? {};
  // A Service with no selector may have its endpoints outside the cluster.
  if (Object.keys(matchLabels).length === 0) return undefined;
  // A Service sends requests to a pod for as long as that is ready, whatever has become of its node.
  const answers = (pod: LiveObject): boolean =>
    conditionOf(pod, "Ready")?.status === "True" ? isRunning(pod) : isWorking(world, pod);
  const isServed =
    backendsOf(world, service).some((backend) => podsOf(world, backend).some(answers)) ||
    world.allIn([ref.namespace], KIND.pod).some((pod) => matchesSelector({ matchLabels }, pod.labels) && answers(pod));
  return isServed ? undefined : `${nameOf(service)} has no running pod`;
}

/** The fail-closed webhooks with no backend that the API server must ask before this operation. */
export function deadWebhooksOver(world: World, object: LiveObject, operation: AdmittedOperation): Registration[] {
  // The API server calls no webhook for a webhook configuration.
  if (isKind(object, ...WEBHOOK_KINDS)) return [];
  // A webhook's rules name no objects. Only the backends of those that match are read.
  const dead = cached(deadByKind(world), `${operation} ${kindKey(object)}`, () =>
    registrations(world).filter(
      ({ webhook }) =>
        webhook.failurePolicy !== "Ignore" &&
        covers(world, webhook.rules, object, operation) &&
        backendOutage(world, webhook.clientConfig?.service),
    ),
  );
  return dead.filter(({ webhook }) => selects(world, webhook, object));
}

/** The denying policies that look at this operation. Whether one denies it depends on expressions that we do not run. */
export function policiesOver(world: World, object: LiveObject, operation: AdmittedOperation): BoundPolicy[] {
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
    return policy && applies && policy.name !== BLOCK_NAME ? [{ policy, binding }] : [];
  });
}

/** Whether any webhook or policy looks at this operation. */
export function isAdmissionOver(world: World, object: LiveObject, operation: AdmittedOperation): boolean {
  const looks = ({ webhook }: Registration): boolean =>
    covers(world, webhook.rules, object, operation) && selects(world, webhook, object);
  return registrations(world).some(looks) || policiesOver(world, object, operation).length > 0;
}

function covers(
  world: World,
  rules: AdmissionRule[] | undefined,
  object: LiveObject,
  operation: AdmittedOperation,
): boolean {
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
