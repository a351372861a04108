// What a stack's state says about its cluster.
import { type Stack } from "../../stack/stack";
import { keyOf } from "../../stack/urn";
import { type StackResource } from "../../stack/export-format";
import type { Fate } from "../../stack/stack-objects";

/** `pulumi stack rename` changes the stack's name in every URN, but not in the copy that the guard has stored. */
export function findCluster(stack: Stack, urn: string): StackResource | undefined {
  return stack.get(urn) ?? stack.resources.find((each) => keyOf(each.urn) === keyOf(urn));
}

/** The fate of a resource, or of the one that its option `deletedWith` names. */
export function finalFateOf(stack: Stack, resource: StackResource): Fate {
  const fate = stack.fateOf(resource);
  const other = stack.get(resource.deletedWith ?? "");
  const isEarlier = other !== undefined && stack.resources.indexOf(other) < stack.resources.indexOf(resource);
  return fate === "deleted-with" && isEarlier ? finalFateOf(stack, other) : fate;
}
