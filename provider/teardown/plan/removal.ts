// Plans plain DELETE requests, which drain nothing first: what they take along, and which objects they harm.
import type { Kept } from "../../contract/events";
import type { Casualty, Harm, Removal } from "../../contract/removal";
import { DEFAULT_POLICY, type PlainRef } from "../../contract/request";
import { isKind } from "../../objects/bodies";
import { distinct } from "../../objects/collections";
import { isCustom, KIND } from "../../objects/kinds";
import { nameOf, toRef, type LiveObject, type ObjectRef } from "../../objects/object";
import type { World } from "../../objects/world";
import { isDeletionPending } from "../../relations/cascade";
import { containersOf, crdOf } from "../../relations/containment";
import { goesBy } from "../../relations/controllers/field-managers";
import { hasRival } from "../../relations/controllers/successors";
import { isData } from "../../relations/data";
import { controllerFinalizers } from "../../relations/finalizers";
import { GITOPS_KINDS } from "../../relations/gitops/gitops";
import { isLoadBalancer } from "../../relations/network/load-balancers";
import { handleOf } from "../../relations/storage/drivers";
import {
  backingOf,
  claimsOf,
  claimOrSnapshotOf,
  isVolumeOrContent,
  workloadsUsing,
} from "../../relations/storage/volumes";
import { topWorkloadsAmong } from "../../relations/workloads";
import { backendsLostWith } from "../select/dependents";
import { liveObjectsAt } from "../select/own";
import { isOwn, lineOf, liveMembers, type Refusal, type SelectedObject } from "../select/selected-object";
import { balancerOf, diskOf, toKept } from "./outside";
import { plan, type Plan } from "./plan";
import { Tracker } from "./tracker";

/** With `declared`, data among the objects themselves is meant to go, as it is in a destroy. */
export function planRemoval(world: World, refs: readonly PlainRef[], { declared }: { declared: boolean }): Removal {
  const unread = refs.filter((ref) => world.listFailureAt(ref) !== undefined);
  const target = { objects: [...liveObjectsAt(world, refs).map(toRef), ...unread], declared };
  // The stack that manages an object is the one that deletes it here, so that is no reason to refuse.
  const policy = { ...DEFAULT_POLICY, evenManaged: { dependents: true, volumes: true } };
  const request = { target, policy, isPlain: true };
  const earlier = Tracker.first(world, request);
  const planned = plan(world, request, earlier);
  const groups = planned.groups.filter(({ root }) => isOwn(root) || root.role === "reclaimed");
  const members = new Map(groups.flatMap(liveMembers).map((member) => [member.object, member]));
  const gone = [...members.keys()];

  const found = [
    ...groups.flatMap(({ hazards }) => hazards).flatMap((hazard) => casualtiesOfHazard(world, members, hazard)),
    ...casualtiesOfControllers(planned, members),
    ...backendsLostWith({ world, target, earlier }, members.values())
      .filter(({ user }) => !members.has(user))
      .map(({ user }): Found => ({ object: user, harm: "stranded", reason: "would block requests, with no backend" })),
  ].filter(({ object }) => !isDeletionPending(world, object));
  const unreadable = planned.blockingListFailures.map(({ listFailure, subject }): Casualty => {
    const object = toRef(subject ?? (target.objects[0] as ObjectRef));
    const what = isKind(object, KIND.namespace, KIND.crd) ? "goes with contents" : "may harm objects";
    return { object, harm: "unreadable", reason: `${what} that cannot be read: ${listFailure.reason}` };
  });
  return {
    objects: gone.map(toRef),
    uids: gone.map(({ uid }) => uid),
    disks: distinct(gone.map((object) => diskOf(world, object))),
    balancers: distinct(gone.map(balancerOf)),
    casualties: [...found.map((casualty) => ({ ...casualty, object: toRef(casualty.object) })), ...unreadable],
    kept: dataLeftBy(planned, members),
  };
}

type Members = ReadonlyMap<LiveObject, SelectedObject>;
type Found = Casualty & { object: LiveObject };

const HARM_OF_HAZARD: Partial<Record<Refusal["code"], Harm>> = {
  data: "data",
  kept: "marked",
  unreadable: "unreadable",
  "other-cluster": "suspected",
};

function casualtiesOfHazard(world: World, members: Members, { code, object, text }: Refusal): Found[] {
  const harm = HARM_OF_HAZARD[code];
  const isTarget = members.get(object)?.role === "target";
  // Whoever removes an object from a program means it to go, whatever marker it has for other tools.
  if (harm === undefined || (harm === "marked" && isTarget)) return [];
  const handle = harm === "data" ? handleOf(backingOf(world, object)) : undefined;
  const reason = text.replace(/^is a target/, "is deleted") + (handle ? `, and is stored on ${handle}` : "");
  return [{ object, harm, reason }];
}

/** The objects that lose their CRD or their controller, and that nobody asked to delete. */
function* casualtiesOfControllers({ world, dependents }: Plan, members: Members): Iterable<Found> {
  const goesWithContainer = ({ object, parent, role }: SelectedObject): boolean =>
    role !== "target" && parent !== undefined && containersOf(world, object).includes(parent.object);
  const isMeantToGo = (object: LiveObject): boolean => {
    const member = members.get(object);
    return member !== undefined && (member.role === "target" || !lineOf(member).some(goesWithContainer));
  };
  const going = topWorkloadsAmong(world, new Set(members.keys()));
  // What a controller made for itself is usually its own state, such as its default settings.
  const isControllersOwn = (object: LiveObject): boolean =>
    isCustom(object) && object.owners.length === 0 && going.some((one) => goesBy(world, one, object.specManager));

  for (const object of members.keys()) {
    const crd = crdOf(world, object);
    if (crd === undefined || !members.has(crd) || isMeantToGo(object) || isData(world, object)) continue;
    yield { object, harm: isControllersOwn(object) ? "suspected" : "destroyed", reason: `goes with ${nameOf(crd)}` };
  }
  for (const { object, reason, weak, isMarkedFor } of dependents) {
    // A disk is deleted some time after its claim, so its driver must outlast this deletion.
    if (isMeantToGo(object) && backingOf(world, object) === undefined) continue;
    if (weak === "await" || isKind(object, KIND.attachment, KIND.pod) || claimOrSnapshotOf(world, object) !== undefined)
      continue;
    const isStranded = weak !== "warn" && !isMarkedFor && needsCleanUp(world, object) && !isControllersOwn(object);
    if (!isStranded) {
      yield { object, harm: "suspected", reason };
      continue;
    }
    const mayBeTakenOver = hasRival(world, object, (one) => members.has(one));
    const losesOnlyAccount = going.length === 0 && isKind(object, ...GITOPS_KINDS);
    yield { object, harm: "stranded", reason, mayBeTakenOver, losesOnlyAccount };
  }
}

/** Without its controller, such an object cannot be deleted, or leaves something behind outside the cluster. */
function needsCleanUp(world: World, object: LiveObject): boolean {
  return isData(world, object) || isLoadBalancer(object) || controllerFinalizers(object).length > 0;
}

function dataLeftBy({ world, left }: Plan, members: Members): Kept[] {
  const unused = [...members.keys()].flatMap((workload) =>
    claimsOf(world, workload)
      .filter((claim) => !members.has(claim) && workloadsUsing(world, claim).every((user) => members.has(user)))
      .map((object) => ({ object, reason: `it outlives ${nameOf(workload)}`, abandoned: false })),
  );
  const all = [...left.filter(({ object }) => isVolumeOrContent(object)), ...unused];
  return [...new Map(all.map((one) => [one.object, one])).values()].map((one) => toKept(world, one));
}
