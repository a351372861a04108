import { bodyOf, isKind } from "../../objects/bodies";
import { distinct } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { isTerminating, nameOf, type LiveObject } from "../../objects/object";
import { listed, named } from "../../objects/text";
import type { World } from "../../objects/world";
import { isDeletionPending } from "../../relations/cascade";
import { isDriverMissing, possiblePlugins } from "../../relations/csi-plugins";
import { driversOf, handleOf } from "../../relations/drivers";
import { isCsiFinalizer } from "../../relations/finalizers";
import { ownerChain } from "../../relations/owners";
import { attachmentsOf, dataOf, isReclaimed, podsHolding, podsUsing, volumeOf } from "../../relations/volumes";
import { isFinished, nodeOf, WORKLOAD_KINDS } from "../../relations/workloads";
import { heldBy, rooted, type Blocker, type Group, type Verdict } from "./blocker";
import { releaseAdvice } from "./controllers";
import { deadNode, missingDriver, placeOf } from "./pods";
import { kubectlOn } from "./wording";
import { nodeOutage, troubleOf } from "./workload-trouble";

const MAX_COMMANDS = 5;

/** Any scheduled pod that names the claim holds it, a finished one too. */
export function podsPinning(world: World, claim: LiveObject): LiveObject[] {
  return podsUsing(world, claim).filter((pod) => nodeOf(pod) !== undefined);
}

export function claimHolds(world: World, claim: LiveObject): Blocker[] {
  return podHolds(world, "is still in use", claim, podsPinning);
}

function podHolds(world: World, text: string, object: LiveObject, podsOf: typeof podsPinning): Blocker[] {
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
  return [...heldBy(text, going), ...pins];
}

function judgePins(world: World, pods: readonly LiveObject[], finished: boolean): Verdict {
  const names = listed(pods.map(nameOf));
  const isOne = pods.length === 1;
  if (finished) {
    const text = "Delete the finished pod. Its log goes with it:";
    return {
      code: "claim-pinned",
      cause: `${names} ${isOne ? "has" : "have"} finished, but even a finished pod holds its claims`,
      advice: pods.slice(0, MAX_COMMANDS).map((pod) => kubectlOn(text, "delete", pod)),
    };
  }
  const tops = distinct(pods.map((pod) => ownerChain(world, pod, (owner) => isKind(owner, ...WORKLOAD_KINDS)).at(-1)));
  const text = "The claim goes once its last pod does, and its data may go with it. If you want that, delete its user:";
  return {
    code: "claim-pinned",
    cause: `${names} ${isOne ? "uses it and is" : "use it and are"} not being deleted`,
    advice: tops.slice(0, MAX_COMMANDS).map((top) => kubectlOn(text, "delete", top)),
  };
}

/** For a PersistentVolume or VolumeSnapshotContent: its claim, then its attachments, then its driver. */
export function backingBlockers(world: World, backing: LiveObject): Blocker[] {
  const data = dataOf(world, backing);
  const isVolume = isKind(backing, KIND.volume);
  // A snapshot waits for its content, whereas a volume waits for its claim.
  if (data !== undefined && !isDeletionPending(world, data)) return [stillBound(world)];
  if (data !== undefined && isVolume) return heldBy("waits for its claim to go", [data]);
  const attachments = attachmentsOf(world, backing);
  if (attachments.length > 0) return heldBy("is still attached", attachments);
  if (isReclaimed(backing)) {
    return pluginHolds(world, `waits for its ${isVolume ? "disk" : "snapshot"} to be deleted`, backing);
  }
  const finalizers = isTerminating(backing) ? backing.finalizers.filter(isCsiFinalizer) : [];
  return finalizers.length === 0 ? [] : pluginHolds(world, `is held by finalizer ${listed(finalizers)}`, backing);
}

function stillBound(world: World): Blocker {
  return rooted("is still bound", "bound", (backings) => {
    const claims = distinct(backings.map((backing) => dataOf(world, backing)));
    const text = "It keeps working until its claim is deleted. If you want the data gone, delete the claim:";
    return {
      code: "claim-pinned",
      cause: `${listed(claims.map(nameOf))} ${claims.length === 1 ? "is" : "are"} not being deleted`,
      advice: claims.slice(0, MAX_COMMANDS).map((claim) => kubectlOn(text, "delete", claim)),
    };
  });
}

export function attachmentHolds(world: World, attachment: LiveObject): Blocker[] {
  const { spec, status } = bodyOf(attachment, KIND.attachment);
  const { attacher = "", nodeName = "" } = spec ?? {};
  const text = `is not detached from node ${nodeName}`;
  if (!isTerminating(attachment)) {
    // Kubernetes asks for the detach only once the node has unmounted the volume.
    const pods = podHolds(world, text, attachment, (_, one) => podsHolding(world, one).filter(mayHaveMounts));
    if (pods.length > 0) return pods;
    if (nodeOutage(world, nodeName)) return [deadNode(world, text, nodeName)];
    return isDriverMissing(world, attacher, nodeName) ? [missingDriver(world, text, attacher)] : [];
  }
  if (status?.detachError === undefined) return pluginHolds(world, text, attachment);
  return [
    rooted(text, `detach ${attacher}`, (attachments) => ({
      code: "detach-error",
      cause: `CSI driver ${attacher} fails to detach it: ${status.detachError?.message ?? "no reason given"}`,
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

function mayHaveMounts(pod: LiveObject): boolean {
  return isTerminating(pod) || !isFinished(pod);
}

function pluginHolds(world: World, text: string, object: LiveObject): Blocker[] {
  return driversOf(world, object).map((driver) =>
    rooted(text, `plugin ${driver}`, (objects) => judgeControllerPlugin(world, driver, objects)),
  );
}

function judgeControllerPlugin(world: World, driver: string, objects: Group): Verdict {
  const [first] = objects;
  // A name with a slash is a provisioner's that does not use CSI.
  const isCsi = !driver.includes("/");
  const candidates = isCsi ? possiblePlugins(world, driver).filter(({ role }) => role === "controller") : [];
  const sure = candidates.filter((plugin) => plugin.driver === driver);
  const plugins = sure.length > 0 ? sure : candidates;
  const plugin = plugins.find(({ workload }) => troubleOf(world, workload) === undefined) ?? plugins[0];
  const handles = listed(objects.map((one) => handleOf(volumeOf(world, one) ?? one)));
  const { message } = bodyOf(first, KIND.volume).status ?? {};
  const notes = [
    ...(handles ? [`In the storage system: ${handles}`] : []),
    ...(message ? [`Its status: ${message}`] : []),
  ];
  const release = isTerminating(first) ? first.finalizers.filter(isCsiFinalizer).flatMap(releaseAdvice) : [];
  if (plugin === undefined) {
    const text =
      "If the driver was uninstalled, install it again and let it finish. If the cloud runs it, give it time.";
    const cause = isCsi
      ? `No controller of CSI driver ${driver} is visible in the cluster`
      : `Provisioner ${driver} has not deleted it`;
    return { code: "controller-unseen", cause, notes, advice: [{ text }, ...release] };
  }
  const { workload } = plugin;
  const { code, state, advice } = troubleOf(world, workload) ?? {
    code: "controller-slow",
    state: "has not finished",
    advice: kubectlOn("It may only need more time. Its log says:", "logs", workload, "--all-containers", "--tail=50"),
  };
  const cause = `The controller of CSI driver ${driver}, ${nameOf(workload)}, ${state}`;
  return { code, cause, certainty: sure.length > 0 ? "evidence" : "guess", notes, advice: [advice, ...release] };
}
