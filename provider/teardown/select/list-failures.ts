import type { TeardownRequest } from "../../contract/request";
import { isKind } from "../../objects/bodies";
import { distinct } from "../../objects/collections";
import { KIND,parseKindKey } from "../../objects/kinds";
import { groupOfCrd,resourceName,type Gap,type LiveObject,type ObjectRef } from "../../objects/object";
import type { World } from "../../objects/world";
import { definedKind,hidesInstances } from "../../relations/containment";
import { DRIVER_USER_KINDS } from "../../relations/drivers";
import { classesByKind } from "../../relations/load-balancers";
import { RBAC_KINDS } from "../../relations/rbac";
import { matchesPattern,type Duties } from "../../relations/served";
import { WORKLOAD_KINDS } from "../../relations/workloads";
import type { Selection } from "./select";
import { liveMembers,type Memory } from "./selected-object";

/** Something that the teardown answers for and cannot read. */
export interface Unknown {
  gap: Gap;
  subject?: ObjectRef;
}

/** What a controller's duties are inferred from. */
const EVIDENCE_KINDS = [...WORKLOAD_KINDS, ...RBAC_KINDS, KIND.crd];

/** While there is one of these, nothing is deleted and nothing counts as done. */
export function unknownsOf(
  world: World,
  { target, policy }: TeardownRequest,
  selection: Selection,
  memory: Memory,
): Unknown[] {
  const unknowns = new Map<Gap, Unknown>();
  const require = (gap: Gap | undefined, subject?: ObjectRef): void => {
    if (gap !== undefined && !unknowns.has(gap)) unknowns.set(gap, { gap, subject });
  };
  const members = selection.units.flatMap(liveMembers).map(({ object }) => object);
  const { guarded, own } = selection.duties;
  for (const crd of world.all(KIND.crd).filter((one) => hidesInstances(world, one))) {
    if (members.includes(crd) || selectsCrd(guarded, crd.name)) require(unserved(world, crd), crd);
  }
  if (world.gaps.length === 0) return [...unknowns.values()];

  for (const ref of [...(target.objects ?? []), ...members]) require(world.gapAt(ref), ref);
  for (const ref of target.install ?? []) {
    if (isKind(ref, ...EVIDENCE_KINDS, KIND.csiDriver, KIND.ingressClass, KIND.gatewayClass))
      require(world.gapAt(ref), ref);
  }
  for (const key of target.install ? EVIDENCE_KINDS : []) require(world.gapFor(parseKindKey(key)));
  for (const gap of [...gapsOfDuties(world, guarded), ...gapsOfDuties(world, own)]) {
    // Inside a bound, namespaced reads do. The warning about what was not verified covers the rest.
    const isBounded = policy.namespaces?.every((namespace) => gap.listedIn.includes(namespace));
    if (!isBounded || (!gap.denied && policy.outOfScope === "refuse")) require(gap);
  }
  for (const { namespace } of policy.volumes === "delete" ? memory.claimTemplates : []) {
    require(world.gapFor(parseKindKey(KIND.claim), namespace));
  }
  // A cascade is not vetted while the kinds that hold data, or use it, fail.
  const places = distinct(
    selection.units.map(({ action, root }) => (action === "delete" ? (root.object.namespace ?? "") : undefined)),
  );
  for (const kind of [KIND.claim, KIND.snapshot, ...WORKLOAD_KINDS].map(parseKindKey)) {
    for (const gap of places.map((namespace) => world.gapFor(kind, namespace || undefined)))
      if (!gap?.denied) require(gap);
  }
  for (const member of members) for (const gap of gapsInside(world, member, members)) require(gap, member);
  return [...unknowns.values()];
}

function selectsCrd({ groups, crds }: Duties, name: string): boolean {
  return matchesPattern(crds, name) || matchesPattern(groups, groupOfCrd(name));
}

function unserved(world: World, crd: LiveObject): Gap {
  const group = groupOfCrd(crd.name);
  const reason = `cannot list ${crd.name}: no version of it is served`;
  return world.gaps.find((gap) => gap.group === group && !gap.denied) ?? { group, listedIn: [], denied: false, reason };
}

function gapsOfDuties(world: World, duties: Duties): Gap[] {
  if (duties.finalizers.length > 0) return world.gapsIn();
  const keys = [
    ...(duties.drivers.length > 0 ? DRIVER_USER_KINDS : []),
    ...classesByKind(duties.classes).map(([key]) => key),
  ];
  const custom = world.gaps.filter(({ group, kind }) => {
    const served = kind === undefined ? undefined : world.kindOf({ group, kind });
    if (served !== undefined) return selectsCrd(duties, resourceName(served));
    // Its plurals are unknown, so any pattern that could lie in the group counts.
    const mayMatch = (pattern: string): boolean =>
      matchesPattern([groupOfCrd(pattern)], group) || /^[^.]*\*$/.test(pattern);
    return matchesPattern(duties.groups, group) || duties.crds.some(mayMatch);
  });
  return distinct([...keys.map((key) => world.gapFor(parseKindKey(key))), ...custom]);
}

/** A role's blind spots are left to a namespace's own deletion. A broken kind would hold that for ever. */
function gapsInside(world: World, container: LiveObject, members: readonly LiveObject[]): Gap[] {
  if (isKind(container, KIND.crd)) {
    const kind = definedKind(world, container.name);
    return distinct([kind && world.gapFor(kind)]);
  }
  if (!isKind(container, KIND.namespace)) return [];
  const goingApis = members.filter((one) => isKind(one, KIND.apiService));
  return world
    .gapsIn(container.name)
    .filter(({ denied, group }) => !denied && !goingApis.some(({ name }) => name.endsWith(`.${group}`)));
}

/** Says what the last scan could not see, if anything. */
export function notVerified(world: World): string | undefined {
  const gaps = world.gapsIn();
  const [first] = gaps;
  if (first === undefined) return undefined;
  const nameOfGap = ({ group, kind }: Gap): string => {
    const served = kind === undefined ? undefined : world.kindOf({ group, kind });
    return served === undefined ? `group ${group}` : resourceName(served);
  };
  const listed = (some: Gap[]): string =>
    some.slice(0, 8).map(nameOfGap).join(", ") + (some.length > 8 ? ` and ${some.length - 8} more kinds` : "");
  const blind = gaps.filter(({ listedIn }) => listedIn.length === 0);
  const partial = gaps.filter(({ listedIn }) => listedIn.length > 0);
  const namespaces = distinct(partial.flatMap(({ listedIn }) => listedIn)).join(", ");
  // Namespaced kinds come first: they are what a namespace's deletion takes unseen.
  const isNamespaced = ({ group, kind = "" }: Gap): number => Number(world.kindOf({ group, kind })?.namespaced ?? true);
  const parts = [
    blind.length > 0 && listed(blind.toSorted((a, b) => isNamespaced(b) - isNamespaced(a))),
    partial.length > 0 && `outside ${namespaces}, ${listed(partial)}`,
  ];
  return `These were not verified, as they could not be listed: ${parts.filter(Boolean).join("; and, ")} (${(blind[0] ?? first).reason}). Children of those kinds are left to Kubernetes.`;
}
