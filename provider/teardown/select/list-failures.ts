import type { Notice } from "../../contract/notices";
import type { TeardownRequest } from "../../contract/request";
import { isKind } from "../../objects/bodies";
import { distinct } from "../../objects/collections";
import { KIND, parseKindKey } from "../../objects/kinds";
import { groupOfCrd, resourceName, type ListFailure, type LiveObject, type ObjectRef } from "../../objects/object";
import type { World } from "../../objects/world";
import { definedKind, hidesInstances } from "../../relations/containment";
import { DRIVER_USER_KINDS } from "../../relations/drivers";
import { classesByKind } from "../../relations/load-balancers";
import { RBAC_KINDS } from "../../relations/rbac";
import { matchesPattern, type Served } from "../../relations/served";
import { WORKLOAD_KINDS } from "../../relations/workloads";
import type { Selection } from "./select";
import { liveMembers, type TrackerView } from "./selected-object";

/** Something that the teardown answers for and cannot read. */
export interface BlockingListFailure {
  listFailure: ListFailure;
  subject?: ObjectRef;
}

/** What a controller's duties are inferred from. */
const EVIDENCE_KINDS = [...WORKLOAD_KINDS, ...RBAC_KINDS, KIND.crd];

/** While there is one of these, nothing is deleted and nothing counts as done. */
export function blockingListFailuresOf(
  world: World,
  { target, policy }: TeardownRequest,
  selection: Selection,
  earlier: TrackerView,
): BlockingListFailure[] {
  const blockingListFailures = new Map<ListFailure, BlockingListFailure>();
  const require = (listFailure: ListFailure | undefined, subject?: ObjectRef): void => {
    if (listFailure !== undefined && !blockingListFailures.has(listFailure))
      blockingListFailures.set(listFailure, { listFailure, subject });
  };
  const members = selection.groups.flatMap(liveMembers).map(({ object }) => object);
  const { guarded, own } = selection.served;
  for (const crd of world.all(KIND.crd).filter((one) => hidesInstances(world, one))) {
    if (members.includes(crd) || selectsCrd(guarded, crd.name)) require(unserved(world, crd), crd);
  }
  if (world.listFailures.length === 0) return [...blockingListFailures.values()];

  for (const ref of [...(target.objects ?? []), ...members]) require(world.listFailureAt(ref), ref);
  for (const ref of target.install ?? []) {
    if (isKind(ref, ...EVIDENCE_KINDS, KIND.csiDriver, KIND.ingressClass, KIND.gatewayClass))
      require(world.listFailureAt(ref), ref);
  }
  for (const key of target.install ? EVIDENCE_KINDS : []) require(world.listFailureFor(parseKindKey(key)));
  for (const listFailure of [...listFailuresOfServed(world, guarded), ...listFailuresOfServed(world, own)]) {
    // Inside a bound, namespaced reads do. The warning about what was not verified covers the rest.
    const isBounded = policy.namespaces?.every((namespace) => listFailure.listedIn.includes(namespace));
    if (!isBounded || (!listFailure.denied && policy.outOfScope === "refuse")) require(listFailure);
  }
  for (const { namespace } of policy.volumes === "delete" ? earlier.claimTemplates : []) {
    require(world.listFailureFor(parseKindKey(KIND.claim), namespace));
  }
  // A cascade is not vetted while the kinds that hold data, or use it, fail.
  const places = distinct(
    selection.groups.map(({ action, root }) => (action === "delete" ? (root.object.namespace ?? "") : undefined)),
  );
  for (const kind of [KIND.claim, KIND.snapshot, ...WORKLOAD_KINDS].map(parseKindKey)) {
    for (const listFailure of places.map((namespace) => world.listFailureFor(kind, namespace || undefined)))
      if (!listFailure?.denied) require(listFailure);
  }
  for (const member of members)
    for (const listFailure of listFailuresInside(world, member, members)) require(listFailure, member);
  return [...blockingListFailures.values()];
}

function selectsCrd({ groups, crds }: Served, name: string): boolean {
  return matchesPattern(crds, name) || matchesPattern(groups, groupOfCrd(name));
}

function unserved(world: World, crd: LiveObject): ListFailure {
  const group = groupOfCrd(crd.name);
  const reason = `cannot list ${crd.name}: no version of it is served`;
  return (
    world.listFailures.find((listFailure) => listFailure.group === group && !listFailure.denied) ?? {
      group,
      listedIn: [],
      denied: false,
      cause: { type: "not-served" },
      reason,
    }
  );
}

function listFailuresOfServed(world: World, served: Served): ListFailure[] {
  if (served.finalizers.length > 0) return world.listFailuresIn();
  const keys = [
    ...(served.drivers.length > 0 ? DRIVER_USER_KINDS : []),
    ...classesByKind(served.classes).map(([key]) => key),
  ];
  const custom = world.listFailures.filter(({ group, kind }) => {
    const apiKind = kind === undefined ? undefined : world.kindOf({ group, kind });
    if (apiKind !== undefined) return selectsCrd(served, resourceName(apiKind));
    // Its plurals are unknown, so any pattern that could lie in the group counts.
    const mayMatch = (pattern: string): boolean =>
      matchesPattern([groupOfCrd(pattern)], group) || /^[^.]*\*$/.test(pattern);
    return matchesPattern(served.groups, group) || served.crds.some(mayMatch);
  });
  return distinct([...keys.map((key) => world.listFailureFor(parseKindKey(key))), ...custom]);
}

/** A role's blind spots are left to a namespace's own deletion. A broken kind would hold that for ever. */
function listFailuresInside(world: World, container: LiveObject, members: readonly LiveObject[]): ListFailure[] {
  if (isKind(container, KIND.crd)) {
    const kind = definedKind(world, container.name);
    return distinct([kind && world.listFailureFor(kind)]);
  }
  if (!isKind(container, KIND.namespace)) return [];
  const goingApis = members.filter((one) => isKind(one, KIND.apiService));
  return world
    .listFailuresIn(container.name)
    .filter(({ denied, group }) => !denied && !goingApis.some(({ name }) => name.endsWith(`.${group}`)));
}

/** Says what the last scan could not see, if anything. */
export function notVerified(world: World): Notice | undefined {
  const listFailures = world.listFailuresIn();
  const [first] = listFailures;
  if (first === undefined) return undefined;
  const nameOfUnlisted = ({ group, kind }: ListFailure): string => {
    const served = kind === undefined ? undefined : world.kindOf({ group, kind });
    return served === undefined ? `group ${group}` : resourceName(served);
  };
  const blind = listFailures.filter(({ listedIn }) => listedIn.length === 0);
  const partial = listFailures.filter(({ listedIn }) => listedIn.length > 0);
  const namespaces = distinct(partial.flatMap(({ listedIn }) => listedIn));
  // Namespaced kinds come first: they are what a namespace's deletion takes unseen.
  const isNamespaced = ({ group, kind = "" }: ListFailure): number =>
    Number(world.kindOf({ group, kind })?.namespaced ?? true);
  const nowhere = blind.toSorted((a, b) => isNamespaced(b) - isNamespaced(a)).map(nameOfUnlisted);
  const { reason } = blind[0] ?? first;
  return { type: "not-verified", nowhere, partly: partial.map(nameOfUnlisted), namespaces, reason };
}
