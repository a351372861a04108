// A controller whose binding or role has been deleted cannot be found by its rights, so other signs must show it.
import { bodyOf } from "../../objects/bodies";
import { cached, distinct, groupBy } from "../../objects/collections";
import { isCustom, KIND } from "../../objects/kinds";
import { kindKey, nameOf, type ApiKind, type LiveObject } from "../../objects/object";
import { perWorld, type World } from "../../objects/world";
import { accountOf, topWorkloads } from "../workloads";
import { domainOf, isNamedAfter } from "./domains";
import { Fit, fitOf, hasWords } from "./field-managers";
import { aggregatedInto, grantOf, grantsOf, Right, rightIn, rightOf } from "./rbac";
import { isGatewayKind } from "./served";

/** A workload that seems to have set a finalizer, and may no longer remove it. */
export interface LostRights {
  workload: LiveObject;
  /** A role of the workload's install that grants the right, and that nothing binds. */
  role?: LiveObject;
  /** A binding of the workload's account whose role does not exist. */
  broken?: LiveObject;
  evidence: string;
  isCertain: boolean;
}

interface Signs extends Pick<LostRights, "workload" | "role" | "broken"> {
  /** How well the field manager that set the finalizer fits the workload. */
  fit: number;
  weight: number;
}

const searches = perWorld(() => new Map<string, Signs[]>());

/**
 * `entitled` is the likeliest of the workloads that may remove the finalizer. `isUninstalled` says that there are traces
 * of a deleted controller, whose neighbours go by its names too.
 */
export function controllerWithoutRights(
  world: World,
  object: LiveObject,
  finalizer: string,
  entitled: LiveObject | undefined,
  isUninstalled: boolean,
): LostRights | undefined {
  const kind = world.kindOf(object);
  const manager = object.finalizerManagers[finalizer];
  const theirs = entitled ? fitOf(world, entitled, manager) : -1;
  // The search below has every workload read. It is in vain if the field manager is the entitled workload's own name.
  if (kind === undefined || theirs === Fit.name) return undefined;
  const theirRight = entitled ? rightOf(world, entitled, kind, object.namespace) : Right.none;
  // A workload that still has the right gives way only to a better fit, or to a role that grants the right more plainly.
  const isLikelier = ({ fit, role }: Signs): boolean =>
    fit > theirs || (theirs <= Fit.generic && role !== undefined && rightInRole(role, kind) > theirRight);
  // The search does not depend on the object's namespace, so that it is made once however many namespaces there are.
  const key = [kindKey(kind), finalizer, manager, theirs, theirRight, isUninstalled].join(" ");
  const ranked = cached(searches(world), key, () =>
    signsOfAll(world, kind, finalizer, manager)
      .filter(({ fit, role, broken }) => !isUninstalled || fit === Fit.name || (role ?? broken) !== undefined)
      .filter(isLikelier)
      .sort((a, b) => b.weight - a.weight),
  );
  const lacksRight = ({ workload }: Signs): boolean => rightOf(world, workload, kind, object.namespace) === Right.none;
  const found = ranked.find(lacksRight);
  if (found === undefined) return undefined;
  const { workload, fit, role, broken, weight } = found;
  const next = ranked.find((other) => other !== found && lacksRight(other));
  const reasons = distinct([
    fit > Fit.none ? `field manager ${manager} set the finalizer` : undefined,
    role && `${nameOf(role)} seems to be its role`,
  ]);
  const evidence = reasons.join(", and ") || `it is named after ${kind.group}`;
  return { workload, role, broken, evidence, isCertain: fit >= Fit.program && next?.weight !== weight };
}

function signsOfAll(world: World, kind: ApiKind, finalizer: string, manager: string | undefined): Signs[] {
  const roles = groupBy(
    unboundRoles(world).filter(
      (role) => rightInRole(role, kind) > (isNamedAfter(role, kind.group) ? Right.none : Right.wildcard),
    ),
    ({ namespace }) => namespace ?? "",
  );
  return topWorkloads(world).flatMap((workload) => {
    const fit = fitOf(world, workload, manager);
    // Many roles grant a right on Kubernetes' own kinds, so an unbound one needs a name that agrees with the finalizer.
    const nameAgrees = fit > Fit.generic || isNamedAfter(workload, domainOf(finalizer));
    if ((!isCustom(kind) || isGatewayKind(kind)) && !nameAgrees) return [];
    const isNamesake = isNamedAfter(workload, kind.group);
    // An install's optional role may grant a plain right on another project's kind.
    const isItsRole = (one: LiveObject): boolean =>
      tieBetween(workload, one) > (nameAgrees || isNamesake || rightInRole(one, kind) > Right.named ? 0 : 2);
    const role = [workload.namespace ?? "", ""].flatMap((place) => roles.get(place) ?? []).find(isItsRole);
    const grants = grantsOf(world, workload);
    const broken = grants.find((grant) => grant.role === undefined)?.binding;
    const hasLostRole = broken !== undefined && (isNamesake || fit > Fit.generic);
    const hasLostAll = grants.length === 0 && isNamesake && fit > Fit.none;
    // What an uninstalled operator made shares its names too, but has lost its account as well.
    const hasAccount = world.find(KIND.account, accountOf(workload), workload.namespace) !== undefined;
    if (fit < Fit.part && !(hasAccount && (role || hasLostRole || hasLostAll))) return [];
    return { workload, fit, role, broken, weight: fit * 10 + (role ? tieBetween(workload, role) : 0) };
  });
}

/** Roles that no binding uses, directly or by aggregation. Those that scaffolds make for people are left out. */
const unboundRoles = perWorld((world) => {
  const bound = world.all(KIND.roleBinding, KIND.clusterRoleBinding).map((binding) => grantOf(world, binding).role);
  const aggregated = world.all(KIND.clusterRole).flatMap((role) => aggregatedInto(world, role));
  const used = new Set([...bound, ...aggregated]);
  const isForPeople = /(^|[-:])(edit|editor|admin|view|viewer|user)(-role)?$/;
  return world.all(KIND.role, KIND.clusterRole).filter((role) => !used.has(role) && !isForPeople.test(role.name));
});

function rightInRole(role: LiveObject, kind: ApiKind): number {
  return rightIn({ binding: role, role, rules: bodyOf(role, KIND.role, KIND.clusterRole).rules ?? [] }, kind);
}

/** How plainly the role was made for the workload: by its account's name, by a shared prefix, or by their labels. */
function tieBetween(workload: LiveObject, role: LiveObject): number {
  const stemOf = (name: string): string => name.replace(/(-(controller|manager|operator|cluster-?role|role|sa))+$/, "");
  const names = [workload.name, accountOf(workload)].filter((name) => name !== "default");
  if (names.includes(role.name)) return 4;
  if (names.some((name) => stemOf(name) === stemOf(role.name))) return 3;
  if (names.some((name) => hasWords(role.name, name))) return 2;
  const shares = (key: string): boolean => key in role.labels && role.labels[key] === workload.labels[key];
  return shares("app.kubernetes.io/name") ? 1 : 0;
}
