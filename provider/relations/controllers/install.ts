import { isKind } from "../../objects/bodies";
import { KIND } from "../../objects/kinds";
import type { LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { Fit, fitOf } from "./field-managers";
import { withDescendants } from "../owners";
import { hasNamedRight } from "./rbac";
import { accountOf, topWorkloads, topWorkloadsAmong, topWorkloadsIn } from "../workloads";

/** The objects that make up one or more controllers. */
export interface Install {
  /** Those that were given, and what they made at run time. */
  objects: ReadonlySet<LiveObject>;
  /** The top workloads among them. */
  workloads: ReadonlySet<LiveObject>;
  /** Whether this teardown deletes them. Otherwise a guard stands before them. */
  leaving: boolean;
}

/** The kinds that say what a controller serves, and that some controllers create when they start. */
export const REGISTRATIONS = [KIND.crd, KIND.csiDriver, KIND.ingressClass, KIND.gatewayClass];

export function installOf(world: World, given: ReadonlySet<LiveObject>, { leaving }: { leaving: boolean }): Install {
  // The caller knows which children go with objects that are leaving. An orphaned child stays.
  const objects = leaving ? new Set(given) : withDescendants(world, given);
  const workloadsIn = (): LiveObject[] => topWorkloadsAmong(world, objects);
  const homes = new Set(workloadsIn().map(({ namespace }) => namespace));
  for (const workload of [...homes].flatMap((home) => topWorkloadsIn(world, home))) {
    // What runs under one of the install's accounts, such as an agent that it made, cannot work without the install.
    const account = world.find(KIND.account, accountOf(workload), workload.namespace);
    if (account !== undefined && account.name !== "default" && given.has(account)) objects.add(workload);
  }
  const workloads = new Set(workloadsIn());
  // A registration outlives the workload that made it, so deleting that workload alone does not reach it.
  for (const object of leaving || workloads.size === 0 ? [] : world.all(...REGISTRATIONS)) {
    const makers = makersOf(world, object);
    if (makers.length > 0 && makers.every((maker) => workloads.has(maker))) objects.add(object);
  }
  return { objects, workloads, leaving };
}

/**
 * The workloads that best fit the field manager which wrote the object, among those whose RBAC names the right to
 * create its kind. A GitOps tool applies other projects' objects under a wildcard, and so is not among them.
 */
function makersOf(world: World, object: LiveObject): LiveObject[] {
  const right = { group: object.group, resource: world.kindOf(object)?.plural ?? "", verbs: ["create"] };
  const fit = (workload: LiveObject): number => fitOf(world, workload, object.specManager);
  const able = topWorkloads(world).filter((one) => fit(one) > Fit.generic && hasNamedRight(world, one, right));
  const best = Math.max(...able.map(fit));
  return able.filter((workload) => fit(workload) === best);
}

/** The names of the install's objects of one kind. */
export function namesIn({ objects }: Install, key: string): string[] {
  return [...objects].filter((object) => isKind(object, key)).map(({ name }) => name);
}
