import { listed } from "../objects/text";
import { NODE_GROUP_TYPES } from "../profiles/pulumi-types";
import { mayBeClusterPart } from "./cluster-fate";
import type { StackResource } from "./export-format";
import type { Stack } from "./stack";
import { nameInUrn, parseUrn } from "./urn";

const NAMES = /(^|[-_])(node[-_]?(group|pool)s?|nodes|workers)$/i;

/** Kinds that come with a controller, and hardly ever with a mere user of one. */
export const INSTALL_KINDS =
  /\b(CustomResourceDefinition|CSIDriver|IngressClass|GatewayClass|APIService|ClusterRoleBinding|(Validating|Mutating)WebhookConfiguration)\b/;

/** Whether a cloud resource seems to be a node group or an add-on, without which a cluster's controllers stop. */
export function mayRunControllers({ type, name }: { type: string; name: string }): boolean {
  // A dynamic resource or a command has no telling type, so the name that the program gave it counts too.
  return mayBeClusterPart(type) && (NODE_GROUP_TYPES.test(type) || NAMES.test(name));
}

/**
 * A guard in another language depends only on what its program lists, so Pulumi may remove the cluster's node groups
 * and cloud add-ons under it. `dependencies` are all that the guard depends on, directly or not.
 */
export function nodeGroupFaults(
  stack: Stack,
  cluster: StackResource,
  guardName: string,
  dependencies: ReadonlySet<StackResource>,
): { problems: string[]; warnings: string[] } {
  const unordered = stack.resources.filter(
    (each) =>
      each.custom &&
      mayRunControllers(parseUrn(each.urn)) &&
      stack.fateOf(each) === "deleted" &&
      !dependencies.has(each) &&
      stack.heldBy(each).has(cluster),
  );
  // Pulumi finishes the guard's delete before it starts on anything less deep, whatever --parallel says.
  const deepest = [...dependencies].reduce((depth, each) => Math.max(depth, stack.depthOf(each)), 0);
  const say = (isFirst: boolean, sentence: (names: string) => string): string[] => {
    const names = unordered
      .filter((each) => stack.depthOf(each) > deepest === isFirst)
      .map(({ urn }) => nameInUrn(urn));
    return names.length === 0
      ? []
      : [`${sentence(listed(names))} Add that to the guard's dependsOn, and run \`pulumi up\`.`];
  };
  const guard = `ClusterGuard ${guardName}`;
  return {
    problems: say(
      true,
      (names) => `Pulumi would delete ${names} before ${guard} has drained the cluster, which stops the controllers.`,
    ),
    warnings: say(
      false,
      (names) =>
        `${guard} does not depend on ${names}. A destroy happens to delete the guard first, but under ` +
        "--continue-on-error a refusal would not keep the controllers running.",
    ),
  };
}
