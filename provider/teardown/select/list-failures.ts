import type { Notice } from "../../contract/notices";
import type { TeardownRequest } from "../../contract/request";
import { isKind } from "../../objects/bodies";
import { distinct } from "../../objects/collections";
import { KIND, parseKindKey } from "../../objects/kinds";
import { groupOfCrd, resourceName, type ListFailure, type LiveObject, type ObjectRef } from "../../objects/object";
import { listed } from "../../objects/text";
import type { World } from "../../objects/world";
import { definedKind, hidesInstances } from "../../relations/containment";
import { gitOpsParentOf } from "../../relations/gitops/gitops";
import { RBAC_KINDS } from "../../relations/controllers/rbac";
import { matchesPattern } from "../../relations/controllers/served";
import { WORKLOAD_KINDS } from "../../relations/workloads";
import { kindsNeededBy } from "./finders/index";
import type { Selection } from "./select";
import { liveMembers, type TrackerView } from "./selected-object";

/** Something that the teardown answers for and cannot read. */
export interface BlockingListFailure {
  listFailure: ListFailure;
  subject?: ObjectRef;
}

/** The kinds from which what an install serves is inferred. */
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
  for (const crd of world.all(KIND.crd).filter((one) => hidesInstances(world, one))) {
    if (members.includes(crd) || selection.specs.some((specs) => namesCrd(specs, crd.name)))
      require(unserved(world, crd), crd);
  }
  if (world.listFailures.length === 0) return [...blockingListFailures.values()];

  for (const ref of [...(target.objects ?? []), ...members]) require(world.listFailureAt(ref), ref);
  for (const ref of target.install ?? []) {
    if (isKind(ref, ...EVIDENCE_KINDS, KIND.csiDriver, KIND.ingressClass, KIND.gatewayClass))
      require(world.listFailureAt(ref), ref);
  }
  for (const key of target.install ? EVIDENCE_KINDS : []) require(world.listFailureFor(parseKindKey(key)));
  for (const listFailure of world.listFailuresIn().filter(kindsNeededBy(world, selection.specs))) {
    // If the policy names namespaces, lists within those are enough. A warning says what was not verified.
    const isBounded = policy.namespaces?.every((namespace) => listFailure.listedIn.includes(namespace));
    if (!isBounded || (!listFailure.denied && policy.outOfScope === "refuse")) require(listFailure);
  }
  for (const listFailure of selection.exceptions.requiredLists()) require(listFailure);
  for (const { namespace } of policy.volumes === "delete" ? earlier.claimTemplates : []) {
    require(world.listFailureFor(parseKindKey(KIND.claim), namespace));
  }
  for (const listFailure of listFailuresHidingCasualties(world, selection)) require(listFailure);
  for (const member of members)
    for (const listFailure of listFailuresInside(world, member, members)) require(listFailure, member);
  return [...blockingListFailures.values()].filter(
    ({ listFailure, subject }) => subject !== undefined || !selection.exceptions.causes(listFailure, selection.groups),
  );
}

/**
 * An object of any kind may be a child with a keep marker, so a deletion waits for every list in its reach. A missing
 * right, an aggregated API that is down and a CRD that is not served can last, and only draw a warning.
 */
function listFailuresHidingCasualties(world: World, { groups }: Selection): ListFailure[] {
  const doomed = groups.filter(({ action }) => action === "delete").flatMap(liveMembers);
  const places = new Set(doomed.map(({ object }) => (isKind(object, KIND.namespace) ? object.name : object.namespace)));
  const everywhere = doomed.length === 0 ? [] : [KIND.volume, KIND.snapshotContent, KIND.crd].map(parseKindKey);
  return distinct([
    ...[...places].flatMap((namespace) => world.listFailuresIn(namespace)),
    ...doomed
      .flatMap(({ object }) => gitOpsParentOf(world, object)?.listed ?? [])
      .map((ref) => world.listFailureAt(ref)),
    ...everywhere.map((kind) => world.listFailureFor(kind)),
  ]).filter(({ cause }) => !["forbidden", "api-service", "not-served"].includes(cause.type));
}

function namesCrd({ groups = [], crds = [] }: Selection["specs"][number], name: string): boolean {
  return matchesPattern(crds, name) || matchesPattern(groups, groupOfCrd(name));
}

export function unserved(world: World, crd: LiveObject): ListFailure {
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

/**
 * If RBAC forbids listing a kind, go on: the namespace controller will delete those objects. If the list fails for
 * another reason, stop: it would fail for that controller too, and the namespace would stay Terminating.
 */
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
  const parts = [
    ...(blind.length > 0 ? [listed(nowhere, 8)] : []),
    ...(partial.length > 0 ? [`outside ${namespaces.join(", ")}, ${listed(partial.map(nameOfUnlisted), 8)}`] : []),
  ];
  return {
    code: "not-verified",
    text: `These were not verified, as they could not be listed: ${parts.join("; and, ")} (${reason}). Children of those kinds are left to Kubernetes.`,
  };
}
