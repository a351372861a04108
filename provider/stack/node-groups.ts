import { mayBeClusterPart } from "./cluster-fate";
import type { StackResource } from "./export-format";
import type { Stack } from "./stack";
import { parseUrn } from "./urn";

const TYPES = /(addon|extension|nodegroup(v\d)?|nodepool|agentpool|fargateprofile|autoscaling\S*:\w*group)$/i;
const NAMES = /(^|[-_])(node[-_]?(group|pool)s?|nodes|workers)$/i;

/** Kinds that come with a controller, and hardly ever with a mere user of one. */
export const INSTALL_KINDS =
  /\b(CustomResourceDefinition|CSIDriver|IngressClass|GatewayClass|APIService|ClusterRoleBinding|(Validating|Mutating)WebhookConfiguration)\b/;

/** Whether a cloud resource seems to be a node group or an add-on, without which a cluster's controllers stop. */
export function mayRunControllers({ type, name }: { type: string; name: string }): boolean {
  // A dynamic resource or a command has no telling type, so the name that the program gave it counts too.
  return mayBeClusterPart(type) && (TYPES.test(type) || NAMES.test(name));
}

/** The cluster's node groups and cloud add-ons that a destroy deletes, and that are not among a guard's dependencies. */
export function unheldNodeGroups(
  stack: Stack,
  cluster: StackResource,
  held: ReadonlySet<StackResource>,
): StackResource[] {
  return stack.resources.filter(
    (each) =>
      each.custom &&
      mayRunControllers(parseUrn(each.urn)) &&
      stack.fateOf(each) === "deleted" &&
      !held.has(each) &&
      stack.heldBy(each).has(cluster),
  );
}
