// Whether something that stays would remove a finalizer once its likely controller is gone.
import { isKind } from "../../objects/bodies";
import { cached, distinct } from "../../objects/collections";
import { isCustom, KIND } from "../../objects/kinds";
import { kindKey, nameOf, type ApiKind, type LiveObject } from "../../objects/object";
import { perWorld, type World } from "../../objects/world";
import { controllerFinalizers } from "../finalizers";
import { isLoadBalancer } from "../network/load-balancers";
import { canTakeOver } from "../running";
import { isTwin, managersFor, type Candidate } from "./candidates";
import { controllerOf, possibleControllersOf } from "./controller";
import { Fit, fitOf, isDistinctive, leasesOf } from "./field-managers";
import { mayBeServedFromOutside, mayServe, Right } from "./rbac";

const managerCache = perWorld(() => new Map<string, string[]>());

/** The field managers that set this finalizer or wrote the status, on any object of the kind. An object's creator is left out. */
function managersOfKind(world: World, object: LiveObject, finalizer: string): readonly string[] {
  return cached(managerCache(world), `${kindKey(object)} ${finalizer}`, () =>
    distinct(
      world
        .all(kindKey(object))
        .flatMap((one) =>
          managersFor(one, finalizer).filter((name) => name !== one.specManager || one.statusManagers?.includes(name)),
        ),
    ),
  );
}

/** Equal rights are not enough, because a dashboard has them too. */
function isSeenToWrite(world: World, rival: Candidate, going: Candidate, manager: string): boolean {
  const fit = ({ workload }: Candidate): number => fitOf(world, workload, manager);
  const renewsLease = ({ workload }: Candidate): boolean =>
    leasesOf(world, workload).some(({ managers }) => managers.includes(manager));
  if (fit(rival) > Math.max(Fit.generic, fit(going))) return true;
  return (isTwin(rival, going) && fit(rival) > Fit.none) || (renewsLease(rival) && !renewsLease(going));
}

type IsGoing = (workload: LiveObject) => boolean;

function takesOver(world: World, { workload }: Candidate, all: readonly Candidate[], isGoing: IsGoing): boolean {
  return !isGoing(workload) && canTakeOver(world, workload, all.map((one) => one.workload).filter(isGoing));
}

/**
 * Whether a workload stays that has the rights to serve the object. It is no successor until it is seen to write, which
 * one that an update has just added cannot have done. Where a class or a driver says who serves, rights count for nothing.
 */
export function hasRival(world: World, object: LiveObject, isGoing: IsGoing): boolean {
  const kind = world.kindOf(object);
  if (kind === undefined || !isCustom(kind) || isLoadBalancer(object) || isKind(object, KIND.snapshot)) return false;
  const { candidates } = controllerOf(world, object, controllerFinalizers(object)[0]);
  return candidates.some((one) => mayServe(world, one.workload, kind) && takesOver(world, one, candidates, isGoing));
}

/** Names what stays and would remove the finalizer, although one of its possible controllers is going. */
export function successorOf(world: World, object: LiveObject, finalizer: string, isGoing: IsGoing): string | undefined {
  const possible = possibleControllersOf(world, object, finalizer);
  const going = possible.find(({ workload }) => isGoing(workload));
  if (going === undefined) return undefined;
  const { contenders } = controllerOf(world, object, finalizer);
  const managers = managersOfKind(world, object, finalizer);
  const fitsNone = managers.every((manager) => fitOf(world, going.workload, manager) === Fit.none);
  // What may only edit such objects, and shows no sign of doing so, is no rival of what may write their status.
  const isMereUser = fitsNone && going.right <= Right.named;
  // A Role in the object's own namespace tells apart the installs of a controller that has one for each namespace.
  const equals = contenders.filter(({ isLocal }) => isLocal === contenders[0]?.isLocal);
  const successor = (equals.some((one) => one === going) ? equals : possible).find(
    (rival) =>
      takesOver(world, rival, possible, isGoing) &&
      ((isMereUser && rival.right >= Right.group) ||
        managers.some((manager) => isSeenToWrite(world, rival, going, manager))),
  );
  if (successor !== undefined) return nameOf(successor.workload);
  const isOutside =
    isCustom(object) &&
    !going.linked &&
    (isMereUser || (fitsNone && managers.some(isDistinctive))) &&
    mayBeServedFromOutside(world, world.kindOf(object) as ApiKind);
  return isOutside ? "a controller outside the cluster" : undefined;
}
