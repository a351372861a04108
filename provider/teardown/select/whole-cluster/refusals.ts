// The wording of the refusals that only a whole cluster has.
import type { Advice, Decision } from "../../../contract/events";
import { externalKeyOf } from "../../../contract/policy-table";
import type { Policy } from "../../../contract/request";
import { kubectlOn } from "../../../contract/verdict";
import { isCustom } from "../../../objects/kinds";
import { kindKey, nameOf, type LiveObject } from "../../../objects/object";
import { deleteByHand, type RefusalReason } from "../wording";
import type { Outside } from "./roles";

const keep = (key: string): Advice => ({
  text: "To keep them, with whatever they stand for outside the cluster:",
  remedy: { externalKinds: { [key]: "keep" } },
});

export function external(
  object: LiveObject,
  finalizer: string | undefined,
  outside: Outside,
  policy: Policy,
): RefusalReason {
  const key = externalKeyOf(policy, object) ?? (isCustom(object) ? object.group : kindKey(object));
  const cause =
    (outside.id ?? outside.removes) === undefined
      ? `It is not known what that finalizer does outside the cluster, and the external policy for ${key} is "wait"`
      : `The object stands for something outside the cluster, and the external policy for ${key} is "wait"`;
  const advice: Advice[] = [
    keep(key),
    {
      text: "To delete them, and whatever they stand for outside the cluster:",
      remedy: { externalKinds: { [key]: "delete" } },
    },
  ];
  const decision: Decision = { policy: "external", key, choices: ["keep", "delete"], ...outside };
  const text = finalizer === undefined ? "would be deleted" : `has finalizer ${finalizer}`;
  return { code: "external", object, text, cause, advice, decision };
}

/** The object is never deleted here, so all that the user can do is to accept that something outside stays. */
export function mustBeKept(object: LiveObject, why: string, outside: Outside): RefusalReason {
  const key = kindKey(object);
  const decision: Decision = { policy: "external", key, choices: ["keep"], ...outside };
  const text = `stands for ${outside.id ?? outside.removes}`;
  const cause = `The object is never deleted here, because ${why}`;
  return { code: "external", object, text, cause, advice: [keep(key)], decision };
}

export function ungroupedServer(node: LiveObject, id: string | undefined, autoscaler: LiveObject): RefusalReason {
  const why = `${nameOf(autoscaler)} may have made its server outside any scaling group. Stop that autoscaler and delete such servers yourself, or they outlive the cluster`;
  return mustBeKept(node, why, { id, removes: "a server" });
}

export function inNodesResourceGroup(backing: LiveObject, id: string | undefined): RefusalReason {
  const why =
    "it is kept. But its storage is in the nodes' resource group, so copy it elsewhere if that group goes with the cluster";
  return mustBeKept(backing, why, { id });
}

/** `volumes: "keep"` would not keep it. */
export function lostWithCluster(object: LiveObject, platform: string): RefusalReason {
  const cause = `${platform} deletes this storage together with the cluster, so it cannot be kept. Copy what you need to another place first`;
  const advice: Advice[] = [{ text: "To accept the loss of this data:", remedy: { volumes: "delete" } }];
  return { code: "data", object, text: "would not outlive the cluster", cause, advice };
}

/** The same refusal where keeping the object is no answer, because Pulumi deletes `destroyer` after the drain. */
export function lostWithStack<Reason extends RefusalReason>(refusal: Reason, destroyer: LiveObject): Reason {
  const cause = `Pulumi deletes ${nameOf(destroyer)} next, so not all of this can be kept until its resource has the option retainOnDelete`;
  const retain = { text: "To lose nothing, give that resource the option, run `pulumi up`, and retry." };
  const deletes = ({ remedy }: Advice): boolean =>
    [remedy?.volumes, ...Object.values(remedy?.externalKinds ?? {})].includes("delete");
  const decision = refusal.decision && { ...refusal.decision, choices: ["delete"] as const };
  return { ...refusal, cause, advice: [retain, ...refusal.advice.filter(deletes)], decision };
}

/** `source` is the APIService or the CRD of the objects that cannot be listed. */
export function unreadApi(source: LiveObject, group: string, reason: string): RefusalReason {
  const cause = `Objects of ${group} may hold something outside the cluster, and cannot be read: ${reason}`;
  const advice = [
    { ...keep(group), text: "Make that API answer again. Or, to leave behind whatever its objects stand for:" },
    kubectlOn("To see why it does not answer:", "describe", source),
  ];
  return { code: "unreadable", object: source, text: "does not serve its objects", cause, advice };
}

export function keptInCascade(object: LiveObject, text: string, why: string): RefusalReason {
  const advice = [{ text: "Remove its owner reference, or stop keeping it. Then retry." }];
  return { code: "kept", object, text, cause: `The object is kept: ${why}`, advice };
}

export function gitOpsParent(object: LiveObject, text: string): RefusalReason {
  const cause = "A GitOps parent is never deleted, because it may prune the controllers or another cluster";
  const advice = [deleteByHand("If it should go, delete it yourself, then retry:", object)];
  return { code: "dead-end", object, text, cause, advice };
}

export function autoscalerOnItsNodes(autoscaler: LiveObject): RefusalReason {
  const cause = "The autoscaler would evict itself before it has ended their machines";
  const advice = [{ text: "Give it a node that it does not manage, then retry." }];
  return { code: "dead-end", object: autoscaler, text: "can run only on nodes that it launched", cause, advice };
}

export function proxyOfConnection(proxy: LiveObject, server: string): RefusalReason {
  const cause =
    "It would stop before the teardown could see its work done, and nothing could reach the cluster afterwards";
  const advice = [
    {
      text: "Connect to the API server directly, or run it on a node that no controller launched and with no claim. Then retry.",
    },
  ];
  return { code: "dead-end", object: proxy, text: `carries the connection to ${server}`, cause, advice };
}

export function retainedPod(pod: LiveObject, node: string): RefusalReason {
  const cause = "The stack retains it, and nothing would make it again after its eviction";
  const advice = [{ text: "Move it to a node that no controller launched, or stop retaining it. Then retry." }];
  return { code: "kept", object: pod, text: `runs on node ${node}, which must go`, cause, advice };
}

export function remoteParentStranded(parent: LiveObject, remote: string): RefusalReason {
  const cause =
    "Such a parent is never deleted here, and its controller stops with the nodes, so Pulumi could not delete it afterwards";
  const advice = [deleteByHand("Delete it yourself, which may prune that cluster. Then retry:", parent)];
  return { code: "other-cluster", object: parent, text: `deploys to another cluster, ${remote}`, cause, advice };
}
