import { bodyOf, isKind, type Rule } from "../../objects/bodies";
import { append, cached, distinct, groupBy } from "../../objects/collections";
import { isCustom, KIND } from "../../objects/kinds";
import type { ApiKind, LiveObject } from "../../objects/object";
import { matchesSelector } from "../../objects/selector";
import { perNamespace, perObject, perWorld, type World } from "../../objects/world";
import { accountOf, topWorkloadsAmong, topWorkloadsIn, WORKLOAD_KINDS } from "../workloads";
import { isNamedAfter } from "./domains";

export const RBAC_KINDS: readonly string[] = [KIND.role, KIND.clusterRole, KIND.roleBinding, KIND.clusterRoleBinding];

/** One binding of a workload's account. It applies in the binding's namespace, or everywhere. */
export interface Grant {
  binding: LiveObject;
  role: LiveObject | undefined;
  rules: readonly Rule[];
}

/**
 * How plainly a rule lets its subject change objects of a kind, from least to most. `named` spells out the kind, `group`
 * covers every resource of an extension's group, and `subresource` spells out the kind's `status` or `finalizers`.
 */
export const Right = { none: 0, wildcard: 1, named: 2, group: 3, subresource: 4 } as const;

export function grantOf(world: World, binding: LiveObject): Grant {
  const { roleRef } = bodyOf(binding, KIND.roleBinding, KIND.clusterRoleBinding);
  const role =
    roleRef?.kind === "Role"
      ? world.find(KIND.role, roleRef.name, binding.namespace)
      : world.find(KIND.clusterRole, roleRef?.name);
  return { binding, role, rules: bodyOf(role, KIND.role, KIND.clusterRole).rules ?? [] };
}

/** The binding's subjects, spelled as user and group names. */
export function subjectsOf(binding: LiveObject): string[] {
  return (bodyOf(binding, KIND.roleBinding, KIND.clusterRoleBinding).subjects ?? []).map(
    ({ kind, namespace = binding.namespace ?? "", name = "" }) =>
      kind === "ServiceAccount" ? `system:serviceaccount:${namespace}:${name}` : name,
  );
}

const allGrants = perWorld((world) =>
  world
    // The roles are asked for too, so that they are read together with the bindings.
    .all(...RBAC_KINDS)
    .filter((one) => !isKind(one, KIND.role, KIND.clusterRole))
    .map((binding) => grantOf(world, binding)),
);

const grantsBySubject = perWorld((world) => {
  const grants = new Map<string, Grant[]>();
  for (const grant of allGrants(world)) for (const subject of subjectsOf(grant.binding)) append(grants, subject, grant);
  return grants;
});

function subjectsFor(workload: LiveObject): string[] {
  const namespace = workload.namespace ?? "";
  return [`system:serviceaccount:${namespace}:${accountOf(workload)}`, `system:serviceaccounts:${namespace}`];
}

export const grantsOf: (world: World, workload: LiveObject) => readonly Grant[] = perObject((world, workload) =>
  distinct(subjectsFor(workload).flatMap((subject) => grantsBySubject(world).get(subject) ?? [])),
);

const grantsByPlace = perObject((world, workload) =>
  groupBy(grantsOf(world, workload), ({ binding }) => binding.namespace ?? ""),
);

const writingGrants = perWorld(() => new Map<ApiKind, Map<string, Grant[]>>());

/** The grants that let their subjects change that kind, in one namespace or at cluster scope. */
export function grantsToWrite(world: World, kind: ApiKind, namespace: string | undefined): Grant[] {
  const byNamespace = cached(writingGrants(world), kind, () =>
    groupBy(
      allGrants(world).filter((grant) => rightIn(grant, kind) > Right.none),
      ({ binding }) => binding.namespace ?? "",
    ),
  );
  return distinct(["", namespace]).flatMap((place) => byNamespace.get(place) ?? []);
}

const workloadsBySubject = perNamespace((world, namespace) => {
  const workloads = new Map<string, LiveObject[]>();
  for (const workload of topWorkloadsIn(world, namespace))
    for (const subject of subjectsFor(workload)) append(workloads, subject, workload);
  return workloads;
});

/** The top workloads that a binding's subject stands for. Only that subject's namespace is read. */
export function workloadsRunningAs(world: World, subject: string): readonly LiveObject[] {
  const namespace = /^system:serviceaccounts?:([^:]*)/.exec(subject)?.[1];
  return namespace === undefined ? [] : (workloadsBySubject(world, namespace).get(subject) ?? []);
}

/** The top workloads with a grant that passes the test. Only the namespaces of such grants' accounts are read. */
export function workloadsGranted(world: World, test: (grant: Grant) => boolean): LiveObject[] {
  return workloadsWith(world, allGrants(world).filter(test));
}

export function workloadsWith(world: World, grants: readonly Grant[]): LiveObject[] {
  const subjects = grants.flatMap(({ binding }) => subjectsOf(binding));
  // Asking for all their namespaces at once lets one more read bring them all.
  const homes = subjects.map((subject) => /^system:serviceaccounts?:([^:]*)/.exec(subject)?.[1]);
  if (!world.hasRead(...WORKLOAD_KINDS)) world.allIn(homes, ...WORKLOAD_KINDS);
  return topWorkloadsAmong(world, distinct(subjects.flatMap((subject) => workloadsRunningAs(world, subject))));
}

/** The ClusterRoles whose rules are gathered into this one. */
export function aggregatedInto(world: World, role: LiveObject | undefined): LiveObject[] {
  const selectors = bodyOf(role, KIND.clusterRole).aggregationRule?.clusterRoleSelectors;
  if (selectors === undefined) return [];
  return world.all(KIND.clusterRole).filter(({ labels }) => selectors.some((one) => matchesSelector(one, labels)));
}

/** A rule with `resourceNames` does not count. It usually lets a database's pod update the one object that made it. */
function rulesFor({ rules }: Grant, wanted: readonly string[]): Rule[] {
  return rules.filter(
    ({ verbs = [], resourceNames = [] }) =>
      resourceNames.length === 0 && verbs.some((verb) => verb === "*" || wanted.includes(verb)),
  );
}

export function writingRules(grant: Grant): Rule[] {
  return rulesFor(grant, ["update", "patch"]);
}

/** Whether a rule for the workload spells out that group and resource, with one of these verbs. */
export function hasNamedRight(world: World, workload: LiveObject, right: NamedRight): boolean {
  return grantsOf(world, workload).some((grant) => namesRight(grant, right));
}

export function namesRight(grant: Grant, { group, resource, verbs }: NamedRight): boolean {
  return rulesFor(grant, verbs).some(
    ({ apiGroups = [], resources = [] }) => apiGroups.includes(group) && resources.includes(resource),
  );
}

type NamedRight = { group: string; resource: string; verbs: readonly string[] };

export function rightIn(grant: Grant, { group, plural }: ApiKind): number {
  let best: number = Right.none;
  for (const { apiGroups = [], resources = [] } of writingRules(grant)) {
    const namesGroup = apiGroups.includes(group);
    if (!namesGroup && !apiGroups.includes("*")) continue;
    const namesSubresource = resources.includes(`${plural}/finalizers`) || resources.includes(`${plural}/status`);
    const named = namesSubresource ? Right.subresource : resources.includes(plural) ? Right.named : Right.none;
    const any = named > Right.none || resources.includes("*") ? Right.wildcard : Right.none;
    const whole = isCustom({ group }) && resources.includes("*") ? Right.group : Right.none;
    best = Math.max(best, any, namesGroup ? Math.max(named, whole) : Right.none);
  }
  return best;
}

/** The extensions' kinds that the workload may change, somewhere, by more than a wildcard. */
export const kindsWrittenBy: (world: World, workload: LiveObject) => readonly ApiKind[] = perObject((world, workload) =>
  world.kinds.filter(
    (kind) => isCustom(kind) && grantsOf(world, workload).some((grant) => rightIn(grant, kind) > Right.wildcard),
  ),
);

/** The extensions' kinds that the workload watches by name and may not change. Their objects are its settings. */
export const kindsReadBy: (world: World, workload: LiveObject) => readonly ApiKind[] = perObject((world, workload) =>
  world.kinds.filter(
    (kind) =>
      isCustom(kind) &&
      !kindsWrittenBy(world, workload).includes(kind) &&
      hasNamedRight(world, workload, { group: kind.group, resource: kind.plural, verbs: ["watch"] }),
  ),
);

const grantsOfUsers = perWorld((world) =>
  world
    .all(KIND.clusterRoleBinding)
    .filter((binding) => bodyOf(binding, KIND.clusterRoleBinding).subjects?.some(({ kind }) => kind === "User"))
    .map((binding) => grantOf(world, binding)),
);

/** A managed control plane runs its controllers outside the cluster, as users who may write the status of their kinds. */
export function mayBeServedFromOutside(world: World, kind: ApiKind): boolean {
  return grantsOfUsers(world).some((grant) => rightIn(grant, kind) === Right.subresource);
}

/** The workload's grants that apply in that namespace, or at cluster scope. */
export function grantsIn(world: World, workload: LiveObject, namespace: string | undefined): Grant[] {
  return distinct(["", namespace]).flatMap((place) => grantsByPlace(world, workload).get(place) ?? []);
}

/** Whether the workload may list or watch that kind, in one namespace or at cluster scope. */
export function mayWatch(world: World, workload: LiveObject, kind: ApiKind, namespace: string | undefined): boolean {
  const covers = (values: string[] = [], value: string): boolean => values.includes(value) || values.includes("*");
  return grantsIn(world, workload, namespace)
    .flatMap((grant) => rulesFor(grant, ["list", "watch"]))
    .some(({ apiGroups, resources }) => covers(apiGroups, kind.group) && covers(resources, kind.plural));
}

/** Whether the workload's rights are those of a controller of that kind, anywhere. */
export function mayServe(world: World, workload: LiveObject, kind: ApiKind): boolean {
  const right = grantsOf(world, workload).reduce((best, grant) => Math.max(best, rightIn(grant, kind)), 0);
  if (!isCustom(kind)) return right === Right.subresource && isKind(kind, KIND.service, KIND.ingress, KIND.node);
  return right > Right.wildcard || (right === Right.wildcard && isNamedAfter(workload, kind.group));
}

/** The workload's right on that kind, in one namespace or at cluster scope. */
export function rightOf(world: World, workload: LiveObject, kind: ApiKind, namespace: string | undefined): number {
  return Math.max(Right.none, ...grantsIn(world, workload, namespace).map((grant) => rightIn(grant, kind)));
}
