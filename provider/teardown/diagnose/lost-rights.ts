// A controller whose binding or role has been deleted cannot be found by its rights, so other signs must show it.
import { kubectlOn } from "../../contract/verdict";
import { bodyOf } from "../../objects/bodies";
import { distinct } from "../../objects/collections";
import { isCustom, KIND } from "../../objects/kinds";
import { nameOf, qualifiedName, resourceName, type ApiKind, type LiveObject } from "../../objects/object";
import { perWorld, type World } from "../../objects/world";
import { Fit, fitOf, hasWords, isDistinctive } from "../../relations/controllers/field-managers";
import { isNamedAfter } from "../../relations/controllers/domains";
import {
  aggregatedInto,
  grantOf,
  grantsOf,
  RBAC_KINDS,
  Right,
  rightIn,
  rightOf,
} from "../../relations/controllers/rbac";
import { accountOf, topWorkloads } from "../../relations/workloads";
import { canSee, troubleOf, type Trouble } from "./workload-trouble";

interface Signs {
  workload: LiveObject;
  /** How well the field manager that set the finalizer fits the workload. */
  fit: number;
  /** A role of the workload's install that grants the right, and that nothing binds. */
  role?: LiveObject;
  /** A binding of the workload's account whose role does not exist. */
  broken?: LiveObject;
  weight: number;
}

/**
 * The workload that set the finalizer and may no longer remove it. `entitled` is the likeliest of those that may.
 * `isUninstalled` says that there are traces of a deleted controller, whose neighbours go by its names too.
 */
export function controllerWithoutRights(
  world: World,
  object: LiveObject,
  finalizer: string,
  entitled: LiveObject | undefined,
  isUninstalled: boolean,
): { workload: LiveObject; evidence: string; isCertain: boolean; trouble?: Trouble } | undefined {
  const kind = world.kindOf(object);
  if (kind === undefined) return undefined;
  const manager = object.finalizerManagers[finalizer];
  const roles = unboundRoles(world).filter(
    (role) => rightInRole(role, kind) > (isNamedAfter(role, kind.group) ? Right.none : Right.wildcard),
  );
  // A workload that still has the right gives way only to a better fit, or to a role that grants the right more plainly.
  const isLikelier = ({ fit, role }: Signs): boolean => {
    if (entitled === undefined) return true;
    const theirs = fitOf(world, entitled, manager);
    const isPlainer = role !== undefined && rightInRole(role, kind) > rightOf(world, entitled, kind, object.namespace);
    return fit > theirs || (theirs <= Fit.generic && isPlainer);
  };
  const [found, next] = topWorkloads(world)
    .filter((workload) => rightOf(world, workload, kind, object.namespace) === Right.none)
    .flatMap((workload) => signsFor(world, workload, kind, manager, roles) ?? [])
    .filter(({ fit, role, broken }) => !isUninstalled || fit === Fit.name || (role ?? broken) !== undefined)
    .filter(isLikelier)
    .sort((a, b) => b.weight - a.weight);
  if (found === undefined) return undefined;
  const { workload, fit, role, broken, weight } = found;
  const reasons = distinct([
    fit > Fit.none ? `field manager ${manager} set the finalizer` : undefined,
    role && `${nameOf(role)} seems to be its role`,
  ]);
  return {
    workload,
    evidence: reasons.join(", and ") || `it is named after ${kind.group}`,
    isCertain: fit >= Fit.program && next?.weight !== weight,
    trouble:
      troubleOf(world, workload) ?? (canSee(world, RBAC_KINDS) ? lostRights(workload, kind, role, broken) : undefined),
  };
}

function signsFor(
  world: World,
  workload: LiveObject,
  kind: ApiKind,
  manager: string | undefined,
  roles: readonly LiveObject[],
): Signs | undefined {
  const fit = fitOf(world, workload, manager);
  // Many roles grant a right on Kubernetes' own kinds, so an unbound one does not outweigh another program's name.
  if (!isCustom(kind) && fit === Fit.none && isDistinctive(manager)) return undefined;
  const role = roles.find((one) => tieBetween(workload, one) > 0);
  const grants = grantsOf(world, workload);
  const broken = grants.find((grant) => grant.role === undefined)?.binding;
  const isNamesake = isNamedAfter(workload, kind.group);
  const hasLostRole = broken !== undefined && (isNamesake || fit > Fit.generic);
  const hasLostAll = grants.length === 0 && isNamesake && fit > Fit.none;
  // What an uninstalled operator made shares its names too, but has lost its account as well.
  const hasAccount = world.find(KIND.account, accountOf(workload), workload.namespace) !== undefined;
  if (fit < Fit.part && !(hasAccount && (role || hasLostRole || hasLostAll))) return undefined;
  return { workload, fit, role, broken, weight: fit * 10 + (role ? tieBetween(workload, role) : 0) };
}

function lostRights(workload: LiveObject, kind: ApiKind, role?: LiveObject, broken?: LiveObject): Trouble {
  const account = qualifiedName({ ...workload, name: accountOf(workload) });
  const roleRef = bodyOf(broken, KIND.roleBinding, KIND.clusterRoleBinding).roleRef;
  const why = role
    ? `: no binding gives ${nameOf(role)} to its account`
    : broken && `: ${nameOf(broken)} names ${roleRef?.kind} ${roleRef?.name}, which does not exist`;
  const text = `Restore the roles and bindings of account ${account}: apply the controller's install again.`;
  return {
    code: "controller-unauthorized",
    state: `may not update ${resourceName(kind)}${why ?? ""}`,
    advice: role ? kubectlOn(`${text} This is the role that needs a binding:`, "describe", role) : { text },
  };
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
  if ((role.namespace ?? workload.namespace) !== workload.namespace) return 0;
  const stemOf = (name: string): string => name.replace(/(-(controller|manager|operator|cluster-?role|role|sa))+$/, "");
  const names = [workload.name, accountOf(workload)].filter((name) => name !== "default");
  if (names.includes(role.name)) return 4;
  if (names.some((name) => stemOf(name) === stemOf(role.name))) return 3;
  if (names.some((name) => hasWords(role.name, name))) return 2;
  const shares = (key: string): boolean => key in role.labels && role.labels[key] === workload.labels[key];
  return shares("app.kubernetes.io/name") ? 1 : 0;
}
