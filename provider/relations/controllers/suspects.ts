// Which workload to name as a finalizer's controller, or what shows that there is none any more. Ordering can afford to
// include every workload that might be the controller, but blaming a healthy neighbour sends the reader the wrong way.
import { bodyOf, isKind } from "../../objects/bodies";
import { cached, distinct } from "../../objects/collections";
import { isCustom, KIND } from "../../objects/kinds";
import type { ApiKind, LiveObject } from "../../objects/object";
import { perWorld, type World } from "../../objects/world";
import { isHosted } from "../platform";
import { WORKLOAD_KINDS } from "../workloads";
import type { Candidate, Weighed } from "./candidates";
import { controllerKey, controllerOf, possibleControllersOf } from "./controller";
import { Fit, fitOf, isDistinctive } from "./field-managers";
import { controllerWithoutRights, type LostRights } from "./lost-rights";
import {
  grantsIn,
  grantsToWrite,
  mayBeServedFromOutside,
  mayWatch,
  RBAC_KINDS,
  Right,
  rightIn,
  subjectsOf,
  workloadsRunningAs,
  type Grant,
} from "./rbac";

interface Suspects {
  /** The workloads to name. The evidence for each is as good. Empty if no controller is visible. */
  named: readonly Pick<Candidate, "workload" | "evidence">[];
  /** Whether the one that is named is surely the controller. If none is named, whether it was surely uninstalled. */
  isCertain: boolean;
  /** Set if the one that is named may not remove the finalizer. */
  lostRights?: LostRights;
  /** If none is named, what the controller left behind when its workload was deleted. It is a clause. */
  traceOfUninstall?: string;
}

/** Whether all was read that could show a controller, so that finding none means something. */
export function seesControllers(world: World): boolean {
  // Asking about one kind's failure has that kind read in all namespaces.
  return world.listFailures.length === 0 || world.canList([...WORKLOAD_KINDS, ...RBAC_KINDS]);
}

const known = perWorld(() => new Map<string, Suspects>());

export function suspectsOf(world: World, object: LiveObject, finalizer: string): Suspects {
  return cached(known(world), controllerKey(object, finalizer), () => {
    const { best, ties, contenders, grade, workloads, deleted } = controllerOf(world, object, finalizer);
    const idle = seesControllers(world) ? idleAccountsFor(world, object) : [];
    const account = idle[0] && `${idle[0].namespace}/${idle[0].name}`;
    const leftover = seesControllers(world) ? deleted : undefined;
    const trace = account ? `no workload runs as ${account}, the account that may remove the finalizer` : leftover;
    const lostRights =
      deleted === undefined && controllerWithoutRights(world, object, finalizer, best?.workload, trace !== undefined);
    if (lostRights) return { named: [lostRights], isCertain: lostRights.isCertain, lostRights };

    const managers = distinct([object.finalizerManagers[finalizer], ...(object.statusManagers ?? [])]);
    const fit = Math.max(Fit.none, ...managers.map((manager) => (best ? fitOf(world, best.workload, manager) : 0)));
    const isUnlikely = (one: Weighed): boolean =>
      isHelper(world, object, one) || isOutranked(world, object, one.workload, idle[0]?.grant);
    if (best === undefined || (fit <= Fit.generic && isUnlikely(best))) {
      const isCertain = trace !== undefined && isSurelyUninstalled(world, object, finalizer, idle);
      return {
        named: [],
        isCertain,
        traceOfUninstall: isCertain || !isHosted(world, object, finalizer) ? trace : undefined,
      };
    }
    const isCertain = grade === "proof" && workloads.length === 1 && (fit > Fit.none || !managers.some(isDistinctive));
    // A lone pod with a Role of its own is as often a controller's helper as it is a controller.
    return { named: isKind(best.workload, KIND.pod) ? contenders : [best, ...ties], isCertain };
  });
}

/** A Role that lets a workload patch such objects, and not list them, never tells it of a deletion. */
function isHelper(world: World, object: LiveObject, { workload, isLocal }: Weighed): boolean {
  return isLocal && !mayWatch(world, workload, world.kindOf(object) as ApiKind, object.namespace);
}

interface IdleAccount {
  namespace: string;
  name: string;
  grant: Grant;
}

/** The accounts that have a controller's rights on the object, and that no workload uses. The likeliest is first. */
function idleAccountsFor(world: World, object: LiveObject): IdleAccount[] {
  const kind = world.kindOf(object);
  if (kind === undefined || !isCustom(object)) return [];
  return grantsToWrite(world, kind, object.namespace)
    .filter((grant) => rightIn(grant, kind) >= Right.group)
    .sort((a, b) => rankOf(b, kind) - rankOf(a, kind))
    .flatMap((grant) =>
      subjectsOf(grant.binding).flatMap((subject) => {
        const [, namespace, name] = /^system:serviceaccount:(.+):(.+)$/.exec(subject) ?? [];
        return namespace && name && workloadsRunningAs(world, subject).length === 0 ? [{ namespace, name, grant }] : [];
      }),
    );
}

/** Whether nothing that could remove the finalizer is left, in the cluster or outside it. */
function isSurelyUninstalled(world: World, object: LiveObject, finalizer: string, idle: IdleAccount[]): boolean {
  const kind = world.kindOf(object);
  if (kind === undefined || idle[0] === undefined || mayBeServedFromOutside(world, kind)) return false;
  // A managed control plane also runs controllers as ServiceAccounts in kube-system that no pod uses.
  if (idle.some(({ namespace, name }) => namespace === "kube-system" && world.find(KIND.account, name, namespace)))
    return false;
  const { candidates } = controllerOf(world, object, finalizer);
  if (candidates.some(({ linked, right }) => linked || right > Right.wildcard)) return false;
  if (rightIn(idle[0].grant, kind) === Right.subresource) return true;
  // A pipeline's account may cover a whole API group too, while the controller runs under a wildcard or outside.
  return !isHosted(world, object, finalizer) && possibleControllersOf(world, object, finalizer).length === 0;
}

/**
 * Whether an account that no workload uses has a more direct right on the object than this workload. An operator has
 * every right that it gives to the controllers that it makes, so it would otherwise be blamed once one of them is deleted.
 */
function isOutranked(world: World, object: LiveObject, workload: LiveObject, idle: Grant | undefined): boolean {
  const kind = world.kindOf(object);
  // The accounts of people and pipelines are idle too, but those have no right on a status.
  if (kind === undefined || idle === undefined || rightIn(idle, kind) < Right.subresource) return false;
  return grantsIn(world, workload, object.namespace).every((grant) => rankOf(grant, kind) < rankOf(idle, kind));
}

/** Among equal rights, a Role counts for more than a ClusterRole, and that for more than one that aggregates others. */
function rankOf(grant: Grant, kind: ApiKind): number {
  const isAggregated = bodyOf(grant.role, KIND.clusterRole).aggregationRule !== undefined;
  return rightIn(grant, kind) * 3 + (grant.role?.namespace !== undefined ? 2 : isAggregated ? 0 : 1);
}
