import { bodyOf, isKind } from "../objects/bodies";
import { KIND } from "../objects/kinds";
import type { LiveObject } from "../objects/object";
import { perWorld, type World } from "../objects/world";
import { backendsOf } from "./admission/webhooks";
import { relatedWorkloadsOf } from "./controllers/related-workloads";
import { nodesUnder } from "./nodes";
import { WORKLOAD_KINDS } from "./workloads";

const DNS_PORT = 53;

/** A controller looks up its cloud's API through such a Service. */
export function isNameService(object: LiveObject): boolean {
  return bodyOf(object, KIND.service).spec?.ports?.some(({ port }) => port === DNS_PORT) ?? false;
}

const nameServers = perWorld((world) =>
  world
    .all(KIND.service)
    .filter(isNameService)
    .flatMap((service) => backendsOf(world, service)),
);

/** Whether the controller could be interrupted, or lose something that it calls, if these nodes went. */
export function needsNodes(
  world: World,
  controller: LiveObject,
  nodes: ReadonlyMap<string | undefined, LiveObject>,
): boolean {
  const own = nodesUnder(world, controller);
  // A controller with no pod may be waiting for room on one of them.
  if (own.length === 0 || own.some((node) => nodes.has(node))) return true;
  return [...relatedWorkloadsOf(world, controller), ...nameServers(world)].some((helper) => {
    const under = isKind(helper, ...WORKLOAD_KINDS) ? nodesUnder(world, helper) : [];
    return under.length > 0 && under.every((node) => nodes.has(node));
  });
}
