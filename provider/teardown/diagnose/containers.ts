import { kubectlOn, type Verdict } from "../../contract/verdict";
import { isKind } from "../../objects/bodies";
import { sortedByName } from "../../objects/collections";
import { KIND, parseKindKey } from "../../objects/kinds";
import { isTerminating, kindKey, nameOf, type ListFailure, type LiveObject } from "../../objects/object";
import { listed } from "../../objects/text";
import { perObject, type World } from "../../objects/world";
import { contentsOf, crdOf, definedKind } from "../../relations/containment";
import { controllerFinalizers } from "../../relations/finalizers";
import { podsUsing } from "../../relations/storage/volumes";
import { blockedBy, rooted, Urgency, type Blocker, type Status } from "./blocker";
import { deadApiServices, judgeApiService, judgeListFailure, unreadableText } from "./unreadable";

/** Every other object of a terminating namespace waits for its pods, so following them all would be quadratic. */
const MAX_PODS_FOLLOWED = 20;

/** What keeps a terminating Namespace or CRD, from a list of its contents: its conditions can be wrong. */
export function containerBlockers(world: World, container: LiveObject): Blocker[] {
  const contents = blockedBy("", contentsOf(world, container));
  const outages = isKind(container, KIND.namespace) ? deadApiServices(world) : [];
  const apiBlockers = outages.map((apiService) =>
    rooted("cannot be emptied until every API answers", `api ${apiService.name}`, () =>
      judgeApiService(world, apiService),
    ),
  );
  const listFailures = listFailuresOver(world, container);
  const broken = listFailures.filter(
    (listFailure) =>
      listFailure.cause.type !== "forbidden" &&
      (outages.length === 0 || judgeListFailure(world, listFailure).code !== "api-service-down"),
  );
  const blockers = [
    ...contents,
    ...apiBlockers,
    ...broken.map((listFailure) => listFailureBlocker(world, listFailure)),
  ];
  // A kind that we may not list does not block the deletion. But if nothing else does, its objects are the only suspects.
  const denied = listFailures.filter((listFailure) => listFailure.cause.type === "forbidden");
  if (blockers.length > 0 || denied[0] === undefined || controllerFinalizers(container).length > 0) return blockers;
  const verdict = {
    ...judgeListFailure(world, denied[0]),
    notes: [`Not read: ${listed(denied.map(({ kind, group }) => kind ?? group))}`],
  };
  return [rooted("may hold objects that could not be read", "denied", () => verdict)];
}

export function containerStatus(object: LiveObject): Status | undefined {
  return isKind(object, KIND.namespace, KIND.crd) ? [Urgency.queued, "Kubernetes is emptying it"] : undefined;
}

const podsLeftIn = perObject((world, namespace) =>
  sortedByName(contentsOf(world, namespace).filter((one) => isKind(one, KIND.pod))).slice(0, MAX_PODS_FOLLOWED),
);

/** From Kubernetes 1.33, a terminating namespace's other contents are not even tried until its pods are gone. */
export function behindPods(world: World, object: LiveObject): Blocker[] {
  const namespace = world.find(KIND.namespace, object.namespace);
  if (namespace === undefined || !isTerminating(namespace) || isKind(object, KIND.pod)) return [];
  const users = podsUsing(world, object);
  return blockedBy("goes after the namespace's pods", users.length > 0 ? users : podsLeftIn(world, namespace));
}

function listFailuresOver(world: World, container: LiveObject): ListFailure[] {
  if (isKind(container, KIND.namespace)) return world.listFailuresIn(container.name);
  const kind = definedKind(world, container.name);
  const listFailure = kind && world.listFailureFor(kind);
  return listFailure ? [listFailure] : [];
}

function listFailureBlocker(world: World, listFailure: ListFailure): Blocker {
  const text = `cannot go while ${unreadableText(listFailure)} cannot be read`;
  return rooted(text, `list ${listFailure.group} ${listFailure.kind}`, () => judgeListFailure(world, listFailure));
}

/** Whether its namespace was finalized by force, which leaves the contents in etcd. */
export function isStranded(world: World, { namespace }: LiveObject): boolean {
  if (namespace === undefined) return false;
  const ref = { ...parseKindKey(KIND.namespace), name: namespace };
  return world.at(ref) === undefined && world.listFailureAt(ref) === undefined;
}

export function strandedBlocker({ namespace = "" }: LiveObject): Blocker {
  return rooted("is stranded", `stranded ${namespace}`, () => ({
    code: "stranded",
    cause: `Namespace ${namespace} no longer exists: it was finalized by force before it was empty`,
    advice: [
      {
        text: "No object in the namespace can be changed until the namespace exists. Create it again, then delete it in order:",
        kubectl: ["create", "namespace", namespace],
      },
    ],
  }));
}

/** Whether it came back from etcd with a recreated CRD, whose predecessor lost its finalizer by force. */
export function isOlderThanCrd(world: World, object: LiveObject): boolean {
  return object.createdAt > 0 && object.createdAt < (crdOf(world, object)?.createdAt ?? 0);
}

/** `inner` says why its finalizer stays, if it is terminating. */
export function judgeOlderThanCrd(world: World, object: LiveObject, inner?: Verdict): Verdict {
  const crd = crdOf(world, object)?.name ?? kindKey(object);
  return {
    code: "older-than-crd",
    cause: `${nameOf(object)} is older than CRD ${crd}: an earlier CRD was removed by force and left it in etcd`,
    notes: inner ? [`${inner.cause}.`, ...(inner.notes ?? [])] : [],
    advice: inner?.advice ?? [kubectlOn("If the object is a leftover, delete it:", "delete", object, "--wait=false")],
  };
}
