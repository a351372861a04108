import type { LiveObject } from "../objects/object";
import { describeGitOpsParentOf } from "./gitops";

/** The stack or set in whose state the object is, where it may be protected. */
export function stateHolderOf({ labels, annotations, managers }: LiveObject): string | undefined {
  if ("applyset.kubernetes.io/part-of" in labels || "applyset.kubernetes.io/id" in labels) return "a set";
  const byPulumi =
    labels["app.kubernetes.io/managed-by"] === "pulumi" ||
    "pulumi.com/autonamed" in annotations ||
    "pulumi-kubernetes-teardown/namespace-id" in labels ||
    // What a set has let go of keeps that set's field manager.
    managers.some((manager) => manager.startsWith("pulumi") && !manager.startsWith("pulumi-teardown-"));
  return byPulumi ? "a Pulumi stack" : undefined;
}

/** Whatever seems to put the object back after it is deleted. */
export function recreatorOf(object: LiveObject): string | undefined {
  const { managers, owners } = object;
  const parent = describeGitOpsParentOf(object);
  if (parent !== undefined) return parent;
  const [owner] = owners;
  if (owner !== undefined) return `${owner.kind} ${owner.name}`;
  return managers.length > 0 ? `field manager ${managers.join(", ")}` : undefined;
}
