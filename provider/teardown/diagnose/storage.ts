import { kubectlOn, type Verdict } from "../../contract/verdict";
import { bodyOf, isKind } from "../../objects/bodies";
import { distinct } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { isTerminating, nameOf, type LiveObject } from "../../objects/object";
import { listed, named } from "../../objects/text";
import type { World } from "../../objects/world";
import { isDeletionPending } from "../../relations/cascade";
import { isDriverMissing, possiblePlugins } from "../../relations/storage/csi-plugins";
import { driversOf, handleOf } from "../../relations/storage/drivers";
import { CLAIM_PROTECTION, isCsiFinalizer, isSnapshotFinalizer } from "../../relations/finalizers";
import { ownerChain } from "../../relations/owners";
import { isDestroyedWithClaim } from "../../relations/storage/reclaim";
import { controllerPluginsFor } from "../../relations/storage/sidecars";
import {
  attachmentsOf,
  claimOrSnapshotOf,
  podsKeepingAttached,
  podsUsing,
  volumeOf,
} from "../../relations/storage/volumes";
import { isFinished, nodeOf, WORKLOAD_KINDS } from "../../relations/workloads";
import { nodeOutage } from "../../relations/running";
import {
  blockedBy,
  MAX_COMMANDS,
  rooted,
  Urgency,
  type Blocker,
  type DiagnosisInput,
  type Evidence,
  type Group,
  type RootBlocker,
  type Status,
} from "./blocker";
import { releaseAdvice } from "./controllers";
import { deadNode, missingDriver, placeOf } from "./pods";
import { missingReferences } from "./references";
import { complaintIn, isMoving } from "./reports";
import { logAdvice } from "./running-controller";
import { orphanedContentBlockers } from "./snapshots";
import { troubleOf } from "./workload-trouble";

export function isStorageFinalizer(finalizer: string): boolean {
  return isCsiFinalizer(finalizer) || isSnapshotFinalizer(finalizer);
}

/** Any scheduled pod that names the claim blocks it, a finished one too. */
function podsPinning(world: World, claim: LiveObject): LiveObject[] {
  return podsUsing(world, claim).filter((pod) => nodeOf(pod) !== undefined);
}

export function claimBlockers(world: World, claim: LiveObject): Blocker[] {
  return podBlockers(world, "is still in use", claim, podsPinning);
}

export function claimStatus(world: World, object: LiveObject): Status | undefined {
  const isUsed = object.finalizers.includes(CLAIM_PROTECTION) && podsPinning(world, object).length > 0;
  return isUsed ? [Urgency.queued, "a pod still uses it"] : undefined;
}

function podBlockers(world: World, text: string, object: LiveObject, podsOf: typeof podsPinning): Blocker[] {
  const staying = (one: LiveObject): LiveObject[] => podsOf(world, one).filter((pod) => !isDeletionPending(world, pod));
  const going = podsOf(world, object).filter((pod) => isDeletionPending(world, pod));
  const pins = distinct(staying(object).map(isFinished)).map((finished) =>
    rooted(text, `pinned ${finished}`, (objects) =>
      judgePins(
        world,
        distinct(objects.flatMap(staying)).filter((pod) => isFinished(pod) === finished),
        finished,
      ),
    ),
  );
  return [...blockedBy(text, going), ...pins];
}

function judgePins(world: World, pods: readonly LiveObject[], finished: boolean): Verdict {
  const names = listed(pods.map(nameOf));
  const isOne = pods.length === 1;
  if (finished) {
    const text = "Delete the finished pod. Its log goes with it:";
    return {
      code: "claim-pinned",
      cause: `${names} ${isOne ? "has" : "have"} finished, but even a finished pod blocks its claims`,
      advice: pods.slice(0, MAX_COMMANDS).map((pod) => kubectlOn(text, "delete", pod)),
    };
  }
  const tops = distinct(pods.map((pod) => ownerChain(world, pod, (owner) => isKind(owner, ...WORKLOAD_KINDS)).at(-1)));
  const text = "The claim goes once its last pod does, and its data may go with it. If you want that, delete its user:";
  return {
    code: "claim-pinned",
    cause: `${names} ${isOne ? "uses the claim and is" : "use the claim and are"} not being deleted`,
    advice: tops.slice(0, MAX_COMMANDS).map((top) => kubectlOn(text, "delete", top)),
  };
}

/** For a PersistentVolume or VolumeSnapshotContent: its claim, then its attachments, then its driver. */
export function backingBlockers(input: DiagnosisInput, backing: LiveObject): Blocker[] {
  const { world } = input;
  const orphaned = orphanedContentBlockers(world, backing);
  if (orphaned.length > 0) return orphaned;
  const data = claimOrSnapshotOf(world, backing);
  const isVolume = isKind(backing, KIND.volume);
  // A snapshot waits for its content, whereas a volume waits for its claim.
  if (data !== undefined && !isDeletionPending(world, data)) return [stillBound(world)];
  if (data !== undefined && isVolume) return blockedBy("waits for its claim to go", [data]);
  const attachments = attachmentsOf(world, backing);
  if (attachments.length > 0) return blockedBy("is still attached", attachments);
  if (isDestroyedWithClaim(world, backing)) {
    return pluginBlockers(input, `waits for its ${isVolume ? "disk" : "snapshot"} to be deleted`, backing);
  }
  const finalizers = isTerminating(backing) ? backing.finalizers.filter(isCsiFinalizer) : [];
  return finalizers.length === 0 ? [] : pluginBlockers(input, `is blocked by finalizer ${listed(finalizers)}`, backing);
}

export function backingStatus(world: World, backing: LiveObject): Status {
  if (claimOrSnapshotOf(world, backing) !== undefined) return [Urgency.queued, "its claim goes first"];
  if (attachmentsOf(world, backing).length > 0) return [Urgency.queued, "it is still attached"];
  if (!isDestroyedWithClaim(world, backing)) return [Urgency.work, "its driver has yet to let go of it"];
  return [Urgency.work, `its driver has yet to delete the ${isKind(backing, KIND.volume) ? "disk" : "snapshot"}`];
}

function stillBound(world: World): Blocker {
  return rooted("is still bound", "bound", (backings) => {
    const claims = distinct(backings.map((backing) => claimOrSnapshotOf(world, backing)));
    const text = "The volume keeps working until its claim is deleted. If you want the data gone, delete the claim:";
    return {
      code: "claim-pinned",
      cause: `${listed(claims.map(nameOf))} ${claims.length === 1 ? "is" : "are"} not being deleted`,
      advice: claims.slice(0, MAX_COMMANDS).map((claim) => kubectlOn(text, "delete", claim)),
    };
  });
}

export function attachmentBlockers(input: DiagnosisInput, attachment: LiveObject): Blocker[] {
  const { world } = input;
  const { spec, status } = bodyOf(attachment, KIND.attachment);
  const { attacher = "", nodeName = "" } = spec ?? {};
  const text = `is not detached from node ${nodeName}`;
  if (!isTerminating(attachment)) {
    // Kubernetes asks for the detach only once the node has unmounted the volume.
    const pods = podBlockers(world, text, attachment, (_, one) =>
      podsKeepingAttached(world, one).filter(mayHaveMounts),
    );
    if (pods.length > 0) return pods;
    if (nodeOutage(world, nodeName)) return [deadNode(world, text, nodeName)];
    return isDriverMissing(world, attacher, nodeName) ? [missingDriver(world, text, attacher)] : [];
  }
  if (status?.detachError === undefined) return pluginBlockers(input, text, attachment);
  return [
    rooted(text, `detach ${attacher}`, (attachments) => ({
      code: "detach-error",
      cause: `CSI driver ${attacher} fails to detach the volume: ${status.detachError?.message ?? "no reason given"}`,
      advice: [
        {
          text:
            `Remove that obstacle, or detach ${listed(attachments.map((one) => handleOf(volumeOf(world, one)))) || "the disk"} ` +
            `from ${named("node", attachments.map(placeOf))} in the storage system. The driver keeps trying.`,
        },
      ],
    })),
  ];
}

export function attachmentStatus(attachment: LiveObject): Status {
  const error = bodyOf(attachment, KIND.attachment).status?.detachError;
  return error ? [Urgency.trouble, `the detach fails: ${error.message ?? ""}`] : [Urgency.work, "detaching"];
}

function mayHaveMounts(pod: LiveObject): boolean {
  return isTerminating(pod) || !isFinished(pod);
}

function pluginBlockers(input: DiagnosisInput, text: string, object: LiveObject): Blocker[] {
  return driversOf(input.world, object).map((driver) => pluginBlocker(input, text, driver));
}

export function pluginBlocker(input: DiagnosisInput, text: string, driver: string): RootBlocker {
  return rooted(text, `plugin ${driver}`, (objects, evidence) =>
    judgeControllerPlugin(input, driver, objects, evidence),
  );
}

function judgeControllerPlugin(input: DiagnosisInput, driver: string, objects: Group, evidence: Evidence): Verdict {
  const { world, now } = input;
  const [first] = objects;
  // A name with a slash is a provisioner's that does not use CSI.
  const isCsi = !driver.includes("/");
  const candidates = isCsi ? possiblePlugins(world, driver).filter(({ role }) => role === "controller") : [];
  const sure = candidates.filter((plugin) => plugin.driver === driver);
  const needed = controllerPluginsFor(world, first, sure.length > 0 ? sure : candidates).map(
    (equals) => equals.find((one) => troubleOf(world, one) === undefined) ?? equals[0],
  );
  const workload = needed.find((one) => one && troubleOf(world, one)) ?? needed[0];
  const handles = listed(objects.map((one) => handleOf(volumeOf(world, one) ?? one)));
  const { message } = bodyOf(first, KIND.volume).status ?? {};
  const missing = missingReferences(world, objects);
  const notes = distinct([
    handles ? `In the storage system: ${handles}` : undefined,
    message && `${nameOf(first)}'s status says: ${message}`,
    missing && `${missing.fact}.`,
  ]);
  const complaint = complaintIn(evidence.reports);
  const quote = complaint ? `. ${complaint.text}` : "";
  const finalizers =
    isTerminating(first) && !isMoving(evidence.reports, now) ? first.finalizers.filter(isCsiFinalizer) : [];
  const further = distinct([
    missing?.advice,
    ...finalizers.flatMap((finalizer) => releaseAdvice(world, objects, finalizer)),
  ]);
  if (workload === undefined) {
    const outside = complaint ? "remove the obstacle that it reports" : "read the cloud's own logs";
    const text = `If the driver was uninstalled, install it again and let it finish. If the cloud runs it, ${outside}.`;
    const cause = isCsi
      ? `No controller of CSI driver ${driver} is visible in the cluster`
      : `Provisioner ${driver} has not deleted ${nameOf(first)}`;
    return {
      code: "controller-unseen",
      cause: cause + quote,
      quoted: complaint,
      notes,
      advice: [{ text }, ...further],
    };
  }
  const trouble = troubleOf(world, workload);
  const { code, state, advice } = trouble ?? {
    code: "controller-slow",
    state: `has not finished${quote}`,
    advice: logAdvice(input, first, workload, evidence),
  };
  const name = sure.length > 0 ? `, ${nameOf(workload)},` : ` is probably ${nameOf(workload)}, which`;
  const cause = `The controller of CSI driver ${driver}${name} ${state}`;
  return {
    code,
    cause,
    quoted: trouble ? undefined : complaint,
    certainty: sure.length > 0 ? "evidence" : "guess",
    notes,
    advice: [advice, ...further],
  };
}
