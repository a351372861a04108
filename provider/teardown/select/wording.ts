import type { Advice } from "../../contract/events";
import type { Consent } from "../../contract/policy-table";
import type { Policy } from "../../contract/request";
import { kubectlOn } from "../../contract/verdict";
import { nameOf, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { missingDriversOf } from "../../relations/storage/csi-plugins";
import { handleOf } from "../../relations/storage/drivers";
import type { KeepMarker } from "../../relations/keep-markers";
import { isClaimOrSnapshot } from "../../relations/storage/volumes";
import { isFinished, nodeOf } from "../../relations/workloads";
import type { Refusal } from "./selected-object";

// What each refusal says, and the step that lifts it.

export type RefusalReason = Omit<Refusal, "root" | "patient">;

const DELETE_DEPENDENTS: Advice = {
  text: "To delete these dependents, from their top owners:",
  remedy: { dependents: "delete" },
};
const DELETE_DATA: Advice = {
  text: "To delete these claims and snapshots, and destroy their data:",
  remedy: { volumes: "delete" },
};

export function leaveBehind(object: LiveObject): Advice {
  const remedy = isClaimOrSnapshot(object) ? ({ volumes: "keep" } as const) : ({ dependents: "keep" } as const);
  return { text: "To leave them behind, with no controller to clean up after them:", remedy };
}

export function deleteByHand(text: string, object: LiveObject): Advice {
  return kubectlOn(text, "delete", object, "--wait=false");
}

function policyText(policy: Policy, key: "dependents" | "volumes", inForce: Consent): string {
  return policy.suspended?.policies.includes(key)
    ? `the ${key} policy "delete" is suspended ${policy.suspended.occasion}`
    : `the ${key} policy is "${inForce}"`;
}

export function inUse(world: World, object: LiveObject, text: string, policy: Policy): RefusalReason {
  const node = nodeOf(object);
  const [missing] = missingDriversOf(world, object);
  const finished = isFinished(object) ? ", although it has finished" : "";
  const absent = missing ? `. CSI driver ${missing} has no running pod on node ${node} to unmount it` : "";
  const cause = `The object is still in use, and ${policyText(policy, "dependents", "wait")}${absent}`;
  return { code: "in-use", object, text: text + finished, cause, advice: [DELETE_DEPENDENTS] };
}

export function data(object: LiveObject, text: string, policy: Policy): RefusalReason {
  const cause = `Data is deleted only on request, and ${policyText(policy, "volumes", policy.volumes)}`;
  return { code: "data", object, text, cause, advice: [DELETE_DATA] };
}

export function unreadableClaims(object: LiveObject, reason: string): RefusalReason {
  const cause = `The object's claims cannot be read, and data is deleted only on request: ${reason}`;
  const advice = [{ ...DELETE_DATA, text: "Grant that right. Or, to destroy whatever data there is:" }];
  return { code: "unreadable", object, text: "may take claims with it", cause, advice };
}

export function managed(
  object: LiveObject,
  text: string,
  manager: string,
  policy: "dependents" | "volumes",
): RefusalReason {
  const cause = `It is managed by ${manager}, which may protect it`;
  return { code: "managed", object, text, cause, advice: [policy === "volumes" ? DELETE_DATA : DELETE_DEPENDENTS] };
}

export function marked(object: LiveObject, text: string, { key, value }: KeepMarker): RefusalReason {
  const advice: Advice[] = [{ text: "To delete what is marked to be kept:", remedy: { keepMarkers: "ignore" } }];
  return { code: "kept", object, text, cause: `The object is marked ${key}: ${value}`, advice };
}

export function kept(object: LiveObject, text: string, reason: string): RefusalReason {
  const advice = [isClaimOrSnapshot(object) ? DELETE_DATA : DELETE_DEPENDENTS];
  return { code: "kept", object, text, cause: `The object is kept: ${reason}`, advice };
}

export function outOfScope(object: LiveObject, text: string, deletionScope: string): RefusalReason {
  const advice = [{ text: "Remove what is outside that limit yourself, or widen the limit." }, leaveBehind(object)];
  return {
    code: "out-of-scope",
    object,
    text,
    cause: `Deletions are limited to ${deletionScope}, and the object is outside that`,
    advice,
  };
}

export function cameBack(object: LiveObject, text: string, recreator: string | undefined): RefusalReason {
  const by = recreator ?? "whatever creates it";
  const cause = `The object came back under a new UID${recreator === undefined ? "" : `, and ${recreator} manages it`}`;
  return { code: "came-back", object, text, cause, advice: [{ text: `Stop ${by} from putting it back, then retry.` }] };
}

export function otherCluster(object: LiveObject, remote: string): RefusalReason {
  const cause = "Deleting it could delete objects in that cluster, which cannot be checked from here";
  const advice = [deleteByHand("If that is what you want, delete it yourself, then retry:", object)];
  return { code: "other-cluster", object, text: `deploys to another cluster, ${remote}`, cause, advice };
}

export function systemNamespace(object: LiveObject): RefusalReason {
  const cause = "A system namespace is never deleted";
  return { code: "protected", object, text: "is a system namespace", cause, advice: [] };
}

export function isController(object: LiveObject): RefusalReason {
  const cause = "The controller must outlive this teardown";
  const advice = [{ text: "Remove the controller's other users first, then its owner yourself." }];
  return { code: "protected", object, text: "is part of the controller", cause, advice };
}

export function dynamicVolume(object: LiveObject): RefusalReason {
  const cause = `Deleting it, and not a claim bound to it, could leak ${handleOf(object) ?? "its storage"}`;
  const advice = [deleteByHand("Remove that storage yourself, then the object:", object)];
  return { code: "protected", object, text: "was provisioned dynamically, and has no claim", cause, advice };
}

/** No finalizer can be added to a terminating object, so nothing can make the driver delete this disk. */
export function diskWouldLeak(claim: LiveObject, volume: LiveObject): RefusalReason {
  const disk = handleOf(volume) ?? "its disk";
  const cause = `${nameOf(volume)} was deleted before its claim and has no provisioner finalizer, so its driver will never delete ${disk}`;
  const patch = JSON.stringify({ spec: { persistentVolumeReclaimPolicy: "Retain" } });
  const text = `To go on and leave ${disk}, which goes on billing until you remove it yourself, retain it and retry:`;
  const advice = [kubectlOn(text, "patch", volume, "-p", patch)];
  return { code: "dead-end", object: claim, text: "would leave its disk behind", cause, advice };
}
