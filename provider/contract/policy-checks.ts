import { parseSelector } from "../objects/selector";
import { CLAIM_PROTECTION, CRD_CLEANUP, FOREGROUND, ORPHAN, VOLUME_PROTECTION } from "../relations/finalizers";

/** The finalizers by which Kubernetes itself protects something, and why each must stay. */
const PROTECTED = new Map([
  [CRD_CLEANUP, "it would strand the CRD's instances in etcd. Release the finalizer on the instances instead"],
  [ORPHAN, "children that were meant to survive would be deleted. The garbage collector removes it by itself"],
  [FOREGROUND, "it goes by itself with the last child. Release the finalizer on the child instead"],
  [CLAIM_PROTECTION, "a pod still uses the claim. Delete that pod instead"],
  [VOLUME_PROTECTION, "a claim is still bound to the volume. Delete that claim instead"],
  ["kubernetes.io/pv-controller", "the volume's disk would leak. Kubernetes removes it once the disk is deleted"],
  [
    "kubernetes.io/vac-protection",
    "a claim or volume still names the class. Delete that, or change its class, instead",
  ],
  [
    "resource.kubernetes.io/delete-protection",
    "its devices are still allocated. Delete the pods that use them instead",
  ],
  [
    "networking.k8s.io/service-cidr-finalizer",
    "a Service still has an address in the range. Delete that Service instead",
  ],
  ["scheduling.k8s.io/podgroup-protection", "a pod still belongs to the group. Delete that pod instead"],
  ["kubernetes", "it would strand the namespace's contents in etcd. Release the finalizer on them instead"],
]);

/** Why this finalizer may not be named for release, if it may not. */
export function protectedFinalizerProblem(name: string): string | undefined {
  const reason = PROTECTED.get(name);
  if (reason !== undefined) return `finalizer ${name} is never released: ${reason}`;
  return name.includes("*") ? `a release takes a finalizer's exact name, not the pattern ${name}` : undefined;
}

export function labelSelectorProblem(text: string): string | undefined {
  if (parseSelector(text) !== undefined) return undefined;
  return `${JSON.stringify(text)} is not a label selector such as app=web, tier!=db, env in (dev,test) or !canary`;
}
