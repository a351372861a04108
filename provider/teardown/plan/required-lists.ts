// The lists that must succeed before a teardown may delete or finish, and what is said of the others that failed.
import type { Notice } from "../../contract/notices";
import type { Target, TeardownRequest } from "../../contract/request";
import { bodyOf, isKind } from "../../objects/bodies";
import { distinct, groupBy } from "../../objects/collections";
import { isCustom, KIND, parseKindKey } from "../../objects/kinds";
import {
  groupOfCrd,
  kindKey,
  nameOf,
  notServed,
  toRef,
  type ListFailure,
  type LiveObject,
  type ObjectRef,
} from "../../objects/object";
import { listed } from "../../objects/text";
import type { World } from "../../objects/world";
import { definedKind, hidesInstances } from "../../relations/containment";
import { RBAC_KINDS } from "../../relations/controllers/rbac";
import { matchesPattern } from "../../relations/controllers/served";
import { gitOpsParentOf } from "../../relations/gitops/gitops";
import { WORKLOAD_KINDS } from "../../relations/workloads";
import { unlistedName } from "../diagnose/unreadable";
import { kindsNeededBy } from "../select/finders/index";
import type { Selection } from "../select/select";
import { liveMembers } from "../select/selected-object";
import type { Tracker } from "./tracker";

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
  { target, policy, leftovers = [] }: TeardownRequest,
  selection: Selection,
  earlier: Tracker,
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
  for (const ref of unservedKinds(world, target)) require(whyInstancesMayExist(world, ref), ref);
  if (world.listFailures.length === 0) return [...blockingListFailures.values()];

  for (const { listFailure, subject } of unreadVolumes(world, earlier.data))
    if (listFailure.cause.type !== "forbidden") require(listFailure, subject);
  for (const ref of [...(target.objects ?? []), ...members, ...leftovers]) require(world.listFailureAt(ref), ref);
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
  for (const listFailure of listFailuresHidingChildren(world, selection)) require(listFailure);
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
function listFailuresHidingChildren(world: World, { groups }: Selection): ListFailure[] {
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

function unserved(world: World, crd: LiveObject): ListFailure {
  const group = groupOfCrd(crd.name);
  const known = world.listFailures.find((listFailure) => listFailure.group === group && !listFailure.denied);
  return known ?? notServed(crd.name, undefined, "no version of it is served");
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
  const name = (listFailure: ListFailure): string => unlistedName(world, listFailure);
  const blind = listFailures.filter(({ listedIn }) => listedIn.length === 0);
  const partial = listFailures.filter(({ listedIn }) => listedIn.length > 0);
  const namespaces = distinct(partial.flatMap(({ listedIn }) => listedIn));
  // Namespaced kinds come first: they are what a namespace's deletion takes unseen.
  const isNamespaced = ({ group, kind = "" }: ListFailure): number =>
    Number(world.kindOf({ group, kind })?.namespaced ?? true);
  const nowhere = blind.toSorted((a, b) => isNamespaced(b) - isNamespaced(a)).map(name);
  const { reason } = blind[0] ?? first;
  const parts = [
    ...(blind.length > 0 ? [listed(nowhere, 8)] : []),
    ...(partial.length > 0 ? [`outside ${namespaces.join(", ")}, ${listed(partial.map(name), 8)}`] : []),
  ];
  return {
    code: "not-verified",
    text: `These were not verified, as they could not be listed: ${parts.join("; and, ")} (${reason}). Children of those kinds are left to Kubernetes.`,
  };
}

/** The name of the volume or snapshot content that a claim or snapshot is bound to, read from the claim's side. */
export function boundRefOf(data: LiveObject): ObjectRef | undefined {
  const volume = bodyOf(data, KIND.claim).spec?.volumeName;
  if (volume) return { ...parseKindKey(KIND.volume), name: volume };
  const content = bodyOf(data, KIND.snapshot).status?.boundVolumeSnapshotContentName;
  return content ? { ...parseKindKey(KIND.snapshotContent), name: content } : undefined;
}

/** Kinds in the manifests that count as gone, since the cluster has no CRD for them. */
export function goneKindWarnings(world: World, target: Target): Notice[] {
  const gone =
    target.declared === undefined
      ? []
      : unservedKinds(world, target).filter((ref) => !whyInstancesMayExist(world, ref));
  return gone.map((ref) => ({
    code: "kind-gone",
    text: `The cluster does not serve ${kindKey(ref)}, so its objects count as gone.`,
    objects: target.objects?.filter((one) => kindKey(one) === kindKey(ref)),
  }));
}

/** A role that may delete claims often may not read volumes. It cannot know that the disks are gone. */
export function unreadVolumesWarning(world: World, data: readonly LiveObject[]): Notice | undefined {
  const volumes = unreadVolumes(world, data);
  const [first] = volumes;
  if (first === undefined) return undefined;
  const names = listed(
    volumes.map(({ subject }) => nameOf(subject)),
    12,
  );
  return {
    code: "volumes-not-verified",
    text: `Disks may be left: this role cannot see whether ${names} is deleted (${first.listFailure.reason}). Have someone with that right check.`,
  };
}

function unreadVolumes(world: World, data: readonly LiveObject[]): Required<BlockingListFailure>[] {
  return data.flatMap((one) => {
    const subject = boundRefOf(one);
    const listFailure = subject && world.listFailureAt(subject);
    return subject && listFailure ? [{ listFailure, subject }] : [];
  });
}

/** One of the target's objects for each kind that discovery leaves out without an error. */
function unservedKinds(world: World, { objects = [] }: Target): ObjectRef[] {
  const unserved = objects.filter((ref) => world.kindOf(ref) === undefined && world.listFailureAt(ref) === undefined);
  return [...groupBy(unserved, kindKey).values()].flatMap((like) => like.slice(0, 1).map(toRef));
}

/** The API server keeps a CRD's instances whether or not it serves them. */
function whyInstancesMayExist(world: World, { group, kind }: ObjectRef): ListFailure | undefined {
  if (!isCustom({ group })) return undefined;
  const crdsUnread = world.listFailureFor(parseKindKey(KIND.crd));
  if (crdsUnread !== undefined && crdsUnread.cause.type !== "forbidden") return crdsUnread;
  // A CRD that could not be read whole may be the one.
  const defines = (crd: LiveObject): boolean => (bodyOf(crd, KIND.crd).spec?.names?.kind ?? kind) === kind;
  const mayHide = (crd: LiveObject): boolean => (crd.body ? hidesInstances(world, crd) : !definedKind(world, crd.name));
  const crd = world.all(KIND.crd).find((one) => groupOfCrd(one.name) === group && defines(one) && mayHide(one));
  return crd && notServed(crd.name, kind, "its CRD exists, but no version of it is served");
}
