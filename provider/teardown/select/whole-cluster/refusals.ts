// The wording of the refusals that only a whole cluster has.
import type { Advice } from "../../../contract/events";
import type { LiveObject } from "../../../objects/object";
import { deleteByHand, type RefusalReason } from "../wording";

const DELETE_EXTERNAL: Advice = {
  text: "To delete these objects, and whatever they stand for outside the cluster:",
  remedy: { external: "delete" },
};

export function external(object: LiveObject, finalizer: string): RefusalReason {
  const cause =
    'The object may stand for something outside the cluster, such as a database, and the external policy is "wait"';
  return { code: "external", object, text: `holds finalizer ${finalizer}`, cause, advice: [DELETE_EXTERNAL] };
}

/** `isByPolicy` says that the `external` policy keeps it, and not the stack. */
export function keptInCascade(object: LiveObject, text: string, why: string, isByPolicy: boolean): RefusalReason {
  const advice = [
    isByPolicy ? DELETE_EXTERNAL : { text: "Remove its owner reference, or stop retaining it. Then retry." },
  ];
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
