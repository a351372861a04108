// Which workload a message may name as a finalizer's controller. Ordering can afford to include every workload that might
// be the controller, but blaming a healthy neighbour sends the reader the wrong way.
import type { Verdict } from "../../contract/verdict";
import { bodyOf } from "../../objects/bodies";
import { cached, distinct } from "../../objects/collections";
import { isCustom, KIND } from "../../objects/kinds";
import { nameOf, type ApiKind, type LiveObject } from "../../objects/object";
import { listed } from "../../objects/text";
import { perWorld, type World } from "../../objects/world";
import { Fit, fitOf, isDistinctive } from "../../relations/controllers/field-managers";
import { attributionOf, controllerKey } from "../../relations/controllers/finalizer-controllers";
import {
  grantOf,
  grantsIn,
  RBAC_KINDS,
  Right,
  rightIn,
  subjectsOf,
  type Grant,
} from "../../relations/controllers/rbac";
import { accountOf, topWorkloads, WORKLOAD_KINDS } from "../../relations/workloads";
import { controllerWithoutRights } from "./lost-rights";
import { canSee, troubleOf, type Trouble } from "./workload-trouble";

export interface Suspect {
  workload: LiveObject;
  /** Reads after "because". */
  evidence: string;
  isCertain: boolean;
  /** Why it cannot do its work, if it cannot. */
  trouble?: Trouble;
  /** Other workloads for which the evidence is as good. */
  rivals: readonly LiveObject[];
}

const known = perWorld(() => new Map<string, Suspect | undefined>());

/** The likeliest controller of the finalizer, whether or not it runs. */
export function suspectOf(world: World, object: LiveObject, finalizer: string): Suspect | undefined {
  return cached(known(world), controllerKey(object, finalizer), () => {
    const { best, rivals, grade, deleted } = attributionOf(world, object, finalizer);
    const isUninstalled = traceOfUninstall(world, object, finalizer) !== undefined;
    const powerless =
      deleted === undefined && controllerWithoutRights(world, object, finalizer, best?.workload, isUninstalled);
    if (powerless) return { ...powerless, rivals: [] };
    if (best === undefined) return undefined;
    const managers = distinct([object.finalizerManagers[finalizer], ...(object.statusManagers ?? [])]);
    const fit = Math.max(Fit.none, ...managers.map((manager) => fitOf(world, best.workload, manager)));
    if (isUninstalled && fit <= Fit.generic && isOutrankedByIdleAccount(world, object, best.workload)) return undefined;
    const isCertain = grade === "proof" && (fit > Fit.none || !managers.some(isDistinctive));
    // Among equals, one that has stopped would explain why the finalizer is still there.
    const equals = [best, ...rivals];
    const { workload, evidence } = equals.find((one) => troubleOf(world, one.workload) !== undefined) ?? best;
    const others = equals.map((one) => one.workload).filter((one) => one !== workload);
    return { workload, evidence, isCertain, trouble: troubleOf(world, workload), rivals: others };
  });
}

/** Names the controller, and says how sure that is. `state` follows its name. */
export function blame(
  { workload, evidence, isCertain, rivals }: Suspect,
  state: string,
): Pick<Verdict, "cause" | "certainty" | "notes"> {
  const name = nameOf(workload);
  return {
    cause: `The finalizer's controller${isCertain ? `, ${name}, ` : ` is probably ${name}, which `}${state}`,
    certainty: isCertain ? "evidence" : "guess",
    notes: [
      `${name} is taken for the controller because ${evidence}.`,
      ...(rivals.length > 0 ? [`The controller could also be ${listed(rivals.map(nameOf))}.`] : []),
    ],
  };
}

/** Whether all was read that could show a controller, so that finding none means something. */
export const seesControllers: (world: World) => boolean = perWorld((world) =>
  canSee(world, [...WORKLOAD_KINDS, ...RBAC_KINDS]),
);

const traces = perWorld(() => new Map<string, string | undefined>());

/** What the finalizer's controller left behind when its workload was deleted, as a clause. */
export function traceOfUninstall(world: World, object: LiveObject, finalizer: string): string | undefined {
  if (!seesControllers(world)) return undefined;
  return cached(traces(world), controllerKey(object, finalizer), () => {
    const account = idleAccountsFor(world, object)[0]?.account;
    return account === undefined
      ? attributionOf(world, object, finalizer).deleted
      : `no workload runs as ${account}, the account that may remove the finalizer`;
  });
}

/** The accounts that have a controller's rights on the object, and that no workload uses. The likeliest is first. */
function idleAccountsFor(world: World, object: LiveObject): { account: string; grant: Grant }[] {
  const kind = world.kindOf(object);
  if (kind === undefined || !isCustom(object)) return [];
  const inUse = new Set(topWorkloads(world).map((one) => `${one.namespace}/${accountOf(one)}`));
  return world
    .all(KIND.clusterRoleBinding, KIND.roleBinding)
    .filter(({ namespace }) => namespace === undefined || namespace === object.namespace)
    .map((binding) => grantOf(world, binding))
    .filter((grant) => rightIn(grant, kind) >= Right.group)
    .sort((a, b) => rankOf(b, kind) - rankOf(a, kind))
    .flatMap((grant) =>
      subjectsOf(grant.binding).flatMap((subject) => {
        const account = /^system:serviceaccount:(.+):(.+)$/.exec(subject)?.slice(1).join("/");
        return account === undefined || inUse.has(account) ? [] : [{ account, grant }];
      }),
    );
}

/**
 * An operator holds every right that it hands to the controllers that it makes. So once such a controller is deleted,
 * only the plainer right of its idle account shows that the operator is not the one to blame.
 */
function isOutrankedByIdleAccount(world: World, object: LiveObject, workload: LiveObject): boolean {
  const kind = world.kindOf(object);
  const [idle] = idleAccountsFor(world, object);
  // The accounts of people and pipelines are idle too, but those have no right on a status.
  if (kind === undefined || idle === undefined || rightIn(idle.grant, kind) < Right.subresource) return false;
  return grantsIn(world, workload, object.namespace).every((grant) => rankOf(grant, kind) < rankOf(idle.grant, kind));
}

/** Among equal rights, a Role counts for more than a ClusterRole, and that for more than one that aggregates others. */
function rankOf(grant: Grant, kind: ApiKind): number {
  const isAggregated = bodyOf(grant.role, KIND.clusterRole).aggregationRule !== undefined;
  return rightIn(grant, kind) * 3 + (grant.role?.namespace !== undefined ? 2 : isAggregated ? 0 : 1);
}
