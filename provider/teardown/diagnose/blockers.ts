import { protectedFinalizerProblem } from "../../contract/policy-checks";
import type { Verdict } from "../../contract/verdict";
import { bodyOf, isKind } from "../../objects/bodies";
import { distinct } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { isTerminating, kindKey, nameOf, type LiveObject } from "../../objects/object";
import { capitalized, listed } from "../../objects/text";
import type { World } from "../../objects/world";
import { deadWebhooksOver, policiesOver, type AdmittedOperation } from "../../relations/admission/admission";
import { cascadeOf, isDeletionPending } from "../../relations/cascade";
import { containersOf } from "../../relations/containment";
import { driversOf } from "../../relations/storage/drivers";
import {
  CLAIM_PROTECTION,
  controllerFinalizers,
  CRD_CLEANUP,
  FOREGROUND,
  ORPHAN,
  VOLUME_PROTECTION,
} from "../../relations/finalizers";
import { objectsNaming, waitsForUsers } from "../../relations/references";
import { backingOf, hasDeletePolicy, isVolumeOrContent } from "../../relations/storage/volumes";
import { deadWebhookBlocker } from "./admission";
import { blockedBy, rooted, type Blocker, type DiagnosisInput, type Evidence, type RootBlocker } from "./blocker";
import { cleanupBlockers, isUninstalling, uninstallBlockers } from "./cleanup-jobs";
import {
  behindPods,
  containerBlockers,
  isOlderThanCrd,
  isStranded,
  judgeOlderThanCrd,
  strandedBlocker,
} from "./containers";
import { controllerBlocker, hasWorkingController } from "./controllers";
import { drainBlockers } from "./node-drain";
import { kubeletBlockers } from "./pods";
import { objectsAwaitedIn } from "./references";
import { failedWrite, judgePolicy, quotedRefusal } from "./refused-writes";
import { complaintIn, deletionStart, isRecent, soundsLikeWaiting } from "./reports";
import { snapshotPins } from "./snapshots";
import { attachmentBlockers, backingBlockers, claimBlockers, isStorageFinalizer } from "./storage";

/** Everything that keeps the object from going. Never empty. */
export function blockersOf(input: DiagnosisInput, object: LiveObject): Blocker[] {
  const { world, failures } = input;
  if (isStranded(world, object)) return [strandedBlocker(object)];
  const failure = failures.get(object.uid);
  if (failure !== undefined) return [failedWrite(world, object, failure)];
  const blockers = isTerminating(object) ? terminatingBlockers(input, object) : undeletedBlockers(input, object);
  return blockers.length > 0 ? blockers : [inProgress(input, object)];
}

function terminatingBlockers(input: DiagnosisInput, object: LiveObject): Blocker[] {
  const { world } = input;
  const has = (finalizer: string): boolean => object.finalizers.includes(finalizer);
  const children = has(FOREGROUND) ? world.ownedBy(object.uid).filter((child) => isDeletionPending(world, child)) : [];
  const storage = storageBlockers(input, object);
  const finalizers = controllerFinalizers(object).filter((one) => storage.length === 0 || !isStorageFinalizer(one));
  return [
    ...(object.finalizers.length > 0 ? webhookBlockers(world, object, "UPDATE") : []),
    ...(isKind(object, KIND.namespace, KIND.crd) ? containerBlockers(world, object) : []),
    ...(isKind(object, KIND.pod)
      ? [...webhookBlockers(world, object, "DELETE"), ...kubeletBlockers(input, object)]
      : []),
    ...(has(CLAIM_PROTECTION) ? claimBlockers(world, object) : []),
    ...storage,
    ...blockedBy("waits for what it owns", children),
    ...finalizers.flatMap((finalizer) => finalizerBlockers(input, object, finalizer)),
  ];
}

function storageBlockers(input: DiagnosisInput, object: LiveObject): Blocker[] {
  const { world } = input;
  if (isKind(object, KIND.attachment)) return attachmentBlockers(input, object);
  if (isVolumeOrContent(object)) return backingBlockers(input, object);
  const content = isKind(object, KIND.snapshot) ? backingOf(world, object) : undefined;
  const isGoing = content !== undefined && isTerminating(content) && hasDeletePolicy(content);
  return isGoing && driversOf(world, content).length > 0 ? blockedBy("waits for its content to go", [content]) : [];
}

/** For an object that Kubernetes or a driver should delete, and has not. */
function undeletedBlockers(input: DiagnosisInput, object: LiveObject): Blocker[] {
  const { world } = input;
  if (isUninstalling(world, object)) return uninstallBlockers(input, object);
  const storage = storageBlockers(input, object);
  if (storage.length > 0) return storage;
  if (isOlderThanCrd(world, object) && !isDeletionPending(world, object)) {
    return [rooted("has come back", `older ${kindKey(object)}`, ([first]) => judgeOlderThanCrd(world, first))];
  }
  const webhooks = webhookBlockers(world, object, "DELETE");
  const queue = webhooks.length > 0 ? webhooks : behindPods(world, object);
  if (queue.length > 0) return queue;
  const owners = object.owners.flatMap(({ uid }) => world.byUid(uid) ?? []);
  // The collector turns to a child only once its owner is gone, or is being deleted in the foreground.
  const first = owners.filter((owner) => isDeletionPending(world, owner) && !owner.finalizers.includes(FOREGROUND));
  return containersOf(world, object).some(isTerminating) ? [] : blockedBy("goes after its owner", first);
}

function webhookBlockers(world: World, object: LiveObject, operation: AdmittedOperation): Blocker[] {
  const text = operation === "DELETE" ? "cannot be deleted" : "cannot have its finalizers removed";
  return deadWebhooksOver(world, object, operation).map((dead) => deadWebhookBlocker(world, text, dead));
}

/** What stands between a controller and the removal of its finalizer. */
function finalizerBlockers(input: DiagnosisInput, object: LiveObject, finalizer: string): Blocker[] {
  const { world } = input;
  const own = controllerBlocker(input, object, finalizer);
  const obstacles = obstaclesTo(input, own.text, object, finalizer);
  if (!hasWorkingController(world, object, finalizer)) return [own, ...obstacles];
  // A controller that is able to work is not to blame while something else stands in its way.
  if (deadWebhooksOver(world, object, "UPDATE").length > 0) return obstacles;
  // It may have a failure of its own as well, which would otherwise show only after the obstacle is gone.
  const complaint = complaintIn(input.evidence.get(object)?.reports ?? []);
  const isFailing = complaint !== undefined && !soundsLikeWaiting(complaint) && obstacles.every((one) => "next" in one);
  return obstacles.length === 0 || isFailing ? [own, ...obstacles] : obstacles;
}

function obstaclesTo(input: DiagnosisInput, text: string, object: LiveObject, finalizer: string): Blocker[] {
  const { world } = input;
  const { reports = [], nodeName } = input.evidence.get(object) ?? {};
  const mentioned = objectsAwaitedIn(world, object, reports);
  const children = world.ownedBy(object.uid);
  const nodes = distinct([world.find(KIND.node, nodeName), ...children.filter((one) => isKind(one, KIND.node))]);
  // Some controllers cordon and drain a Node before they delete it.
  const draining = isKind(object, KIND.node)
    ? [object]
    : nodes.filter((node) => !isTerminating(node) && bodyOf(node, KIND.node).spec?.unschedulable);
  const users = waitsForUsers(object, finalizer) ? objectsNaming(world, object) : [];
  const taken = cascadeOf(world, object, ["prune", "retention", "controller"]).map((one) => one.object);
  const awaited = distinct([...taken, ...children, ...nodes, ...mentioned, ...users]);
  return [
    ...snapshotPins(world, object, finalizer),
    ...cleanupBlockers(input, text, object, mentioned),
    ...draining.flatMap((node) => drainBlockers(world, text, node)),
    ...blockedBy(text, awaited.filter(isTerminating)),
  ];
}

/** For an object that only waits for objects which wait for it in turn. */
export function blockerInCycle(input: DiagnosisInput, object: LiveObject): RootBlocker {
  const [finalizer] = isTerminating(object) ? controllerFinalizers(object) : [];
  return finalizer === undefined ? inProgress(input, object) : controllerBlocker(input, object, finalizer);
}

/** Nothing in the scan blocks the object. What the control plane reports may still name a cause. */
function inProgress({ world, now }: DiagnosisInput, object: LiveObject): RootBlocker {
  const isDeleted = isTerminating(object);
  const [denying] = isDeleted ? [] : policiesOver(world, object, "DELETE");
  const finalizers =
    isDeleted && object.finalizers.length > 0 ? `is blocked by finalizer ${listed(object.finalizers)}` : "";
  const key = `progress ${isDeleted} ${denying?.policy.name} ${finalizers}`;
  return rooted(isDeleted ? finalizers : "has not been deleted yet", key, ([first], evidence): Verdict => {
    const quoted = quotedRefusal(world, [...evidence.around, ...evidence.reports]);
    if (quoted !== undefined)
      return { ...quoted, notes: [...evidence.around.map(({ text }) => text), ...(quoted.notes ?? [])] };
    if (denying) return judgePolicy(denying.policy.name, denying.binding.name, "guess");
    return judgeControlPlane(first, evidence, now);
  });
}

function judgeControlPlane(object: LiveObject, { around, specFinalizers }: Evidence, now: number): Verdict {
  const foreign = specFinalizers.filter((finalizer) => finalizer !== "kubernetes");
  if (foreign.length > 0) {
    return {
      code: "controller-unseen",
      cause: `The namespace's spec.finalizers names ${listed(foreign)}, which Kubernetes itself does not remove`,
      advice: [{ text: "Bring back the controller that added that finalizer, and let it finish." }],
    };
  }
  // The objects behind the common protections have been looked for already. The others are explained in general terms.
  const protections = (isTerminating(object) ? object.finalizers : [])
    .filter((finalizer) => ![FOREGROUND, ORPHAN, CLAIM_PROTECTION, VOLUME_PROTECTION, CRD_CLEANUP].includes(finalizer))
    .flatMap((finalizer) => protectedFinalizerProblem(finalizer) ?? []);
  const text = isRecent(deletionStart(object) ?? now, now)
    ? "Wait a minute. If the object stays, check that kube-controller-manager is running."
    : "Check that kube-controller-manager is running, and read its log.";
  return {
    code: "in-progress",
    cause:
      protections.length > 0
        ? `Kubernetes protects ${nameOf(object)} while it is in use`
        : `Nothing visible blocks ${nameOf(object)}, and Kubernetes has yet to remove it`,
    notes: around.map(({ text }) => text),
    advice: protections.length > 0 ? protections.map((problem) => ({ text: `${capitalized(problem)}.` })) : [{ text }],
  };
}
