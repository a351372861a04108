import { isKind } from "../../objects/bodies";
import { KIND } from "../../objects/kinds";
import { isTerminating, kindKey, type LiveObject } from "../../objects/object";
import { listed } from "../../objects/text";
import type { World } from "../../objects/world";
import { isDeletionPending, takenByController } from "../../relations/cascade";
import { containersOf } from "../../relations/containment";
import { driversOf } from "../../relations/drivers";
import { CLAIM_PROTECTION, controllerFinalizers, FOREGROUND, isCsiFinalizer } from "../../relations/finalizers";
import { backingOf, isReclaimed, isVolumeOrContent } from "../../relations/volumes";
import { deadWebhooksOver, policiesOver, type Operation } from "../../relations/admission";
import { judgeDeadWebhook } from "./admission";
import { heldBy, rooted, type Blocker, type DiagnosisInput, type Evidence, type Verdict } from "./blocker";
import { behindPods, containerHolds, isOlderThanCrd, isStranded, judgeOlderThanCrd, strandedHold } from "./containers";
import { judgeFinalizer, workingSuspect } from "./controllers";
import { kubeletHolds } from "./pods";
import { failedWrite, judgePolicy, quotedRefusal } from "./refused-writes";
import { attachmentHolds, backingBlockers, claimHolds } from "./storage";
import { suspectsOf } from "./suspects";

/** Everything that keeps the object from going. Never empty. */
export function blockersOf(input: DiagnosisInput, object: LiveObject): Blocker[] {
  const { world, failures } = input;
  if (isStranded(world, object)) return [strandedHold(object)];
  const failure = failures.get(object.uid);
  if (failure !== undefined) return [failedWrite(world, object, failure)];
  const holds = isTerminating(object) ? terminatingHolds(input, object) : undeletedHolds(world, object);
  return holds.length > 0 ? holds : [inProgress(world, object)];
}

function terminatingHolds(input: DiagnosisInput, object: LiveObject): Blocker[] {
  const { world } = input;
  const has = (finalizer: string): boolean => object.finalizers.includes(finalizer);
  const children = has(FOREGROUND) ? world.ownedBy(object.uid).filter((child) => isDeletionPending(world, child)) : [];
  const storage = storageHolds(world, object);
  const finalizers = controllerFinalizers(object).filter((one) => storage.length === 0 || !isStorageFinalizer(one));
  return [
    ...(object.finalizers.length > 0 ? webhookHolds(world, object, "UPDATE") : []),
    ...(isKind(object, KIND.namespace, KIND.crd) ? containerHolds(world, object) : []),
    ...(isKind(object, KIND.pod) ? [...webhookHolds(world, object, "DELETE"), ...kubeletHolds(input, object)] : []),
    ...(has(CLAIM_PROTECTION) ? claimHolds(world, object) : []),
    ...storage,
    ...heldBy("waits for what it owns", children),
    ...finalizers.flatMap((finalizer) => finalizerHolds(world, object, finalizer)),
  ];
}

function isStorageFinalizer(finalizer: string): boolean {
  return isCsiFinalizer(finalizer) || finalizer.startsWith("snapshot.storage.kubernetes.io/");
}

function storageHolds(world: World, object: LiveObject): Blocker[] {
  if (isKind(object, KIND.attachment)) return attachmentHolds(world, object);
  if (isVolumeOrContent(object)) return backingBlockers(world, object);
  const content = isKind(object, KIND.snapshot) ? backingOf(world, object) : undefined;
  const isGoing = content !== undefined && isTerminating(content) && isReclaimed(content);
  return isGoing && driversOf(world, content).length > 0 ? heldBy("waits for its content to go", [content]) : [];
}

function finalizerHolds(world: World, object: LiveObject, finalizer: string): Blocker[] {
  const text = `is held by finalizer ${finalizer}`;
  const awaited = [...takenByController(world, object), ...world.ownedBy(object.uid)].filter(isTerminating);
  if (workingSuspect(world, object, finalizer) !== undefined) {
    // A controller that is able to work is not to blame while something else stands in its way.
    if (deadWebhooksOver(world, object, "UPDATE").length > 0) return [];
    if (awaited.length > 0) return heldBy(text, awaited);
  }
  const isOlder = isOlderThanCrd(world, object);
  const suspects = suspectsOf(world, object, finalizer).map(({ workload }) => workload.uid);
  const own = rooted(text, `finalizer ${finalizer} ${suspects.join()} ${isOlder}`, ([first], evidence) => {
    const verdict = judgeFinalizer(world, first, finalizer, evidence);
    return isOlder ? judgeOlderThanCrd(world, first, verdict) : verdict;
  });
  return [own, ...heldBy(text, awaited)];
}

/** For an object that Kubernetes or a driver should delete, and has not. */
function undeletedHolds(world: World, object: LiveObject): Blocker[] {
  const storage = storageHolds(world, object);
  if (storage.length > 0) return storage;
  if (isOlderThanCrd(world, object) && !isDeletionPending(world, object)) {
    return [rooted("has come back", `older ${kindKey(object)}`, ([first]) => judgeOlderThanCrd(world, first))];
  }
  const webhooks = webhookHolds(world, object, "DELETE");
  const queue = webhooks.length > 0 ? webhooks : behindPods(world, object);
  if (queue.length > 0) return queue;
  const owners = object.owners.flatMap(({ uid }) => world.byUid(uid) ?? []);
  // The collector turns to a child only once its owner is gone, or is being deleted in the foreground.
  const first = owners.filter((owner) => isDeletionPending(world, owner) && !owner.finalizers.includes(FOREGROUND));
  return containersOf(world, object).some(isTerminating) ? [] : heldBy("goes after its owner", first);
}

function webhookHolds(world: World, object: LiveObject, operation: Operation): Blocker[] {
  const text = operation === "DELETE" ? "cannot be deleted" : "cannot have its finalizers removed";
  return deadWebhooksOver(world, object, operation).map((registration) =>
    rooted(text, `webhook ${registration.configuration.uid}`, () => judgeDeadWebhook(world, registration)),
  );
}

/** Nothing in the scan holds the object. What the control plane reports may still name a cause. */
export function inProgress(world: World, object: LiveObject): Blocker {
  const isDeleted = isTerminating(object);
  const [bound] = isDeleted ? [] : policiesOver(world, object, "DELETE");
  const finalizers =
    isDeleted && object.finalizers.length > 0 ? `is held by finalizer ${listed(object.finalizers)}` : "";
  const key = `progress ${isDeleted} ${bound?.policy.name} ${finalizers}`;
  return rooted(isDeleted ? finalizers : "has not been deleted yet", key, (_, evidence): Verdict => {
    const quoted = quotedRefusal(world, [...evidence.own, ...evidence.around]);
    if (quoted !== undefined) return { ...quoted, notes: [...evidence.around, ...(quoted.notes ?? [])] };
    if (bound) return { ...judgePolicy(bound.policy.name, bound.binding.name), certainty: "guess" };
    return judgeControlPlane(evidence);
  });
}

function judgeControlPlane({ around, specFinalizers }: Evidence): Verdict {
  const foreign = specFinalizers.filter((finalizer) => finalizer !== "kubernetes");
  if (foreign.length > 0) {
    return {
      code: "controller-unseen",
      cause: `Its spec.finalizers names ${listed(foreign)}, which Kubernetes itself does not remove`,
      advice: [{ text: "Bring back the controller that put it there, and let it finish." }],
    };
  }
  return {
    code: "in-progress",
    cause: "Nothing visible holds it: Kubernetes has yet to get to it",
    notes: around,
    advice: [{ text: "Give it a minute. If it stays, check that kube-controller-manager is running." }],
  };
}
