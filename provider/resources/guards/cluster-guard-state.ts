// What a stack's state says about its cluster, and about the stack's objects in that cluster.
import { namespaceRef, parseRefKey } from "../../applyset/refs";
import type { StackObjects, TargetRef } from "../../contract/request";
import type { State } from "../../objects/stored";
import { keyOf } from "../../stack/program-view";
import { hasEncrypted, type Fate, type StackResource, type StackState } from "../../stack/stack-state";
import type { NamespaceState, SetState } from "../state";
import { isTeardownResource } from "../../stack/stub";
import { inSameCluster } from "../../stack/successors";

/** `pulumi stack rename` changes the stack's name in every URN, but not in the copy that the guard has stored. */
export function findCluster(stack: StackState, urn: string): StackResource | undefined {
  return stack.get(urn) ?? stack.resources.find((each) => keyOf(each.urn) === keyOf(urn));
}

/** The fate of a resource, or of the one that its option `deletedWith` names. */
export function finalFateOf(stack: StackState, resource: StackResource): Fate {
  const fate = stack.fateOf(resource);
  const other = stack.get(resource.deletedWith ?? "");
  const isEarlier = other !== undefined && stack.resources.indexOf(other) < stack.resources.indexOf(resource);
  return fate === "deleted-with" && isEarlier ? finalFateOf(stack, other) : fate;
}

export function stackObjectsOf(stack: StackState, guard: Pick<State, "identity">): StackObjects {
  const objects = [
    ...stack.objects().map(({ resource, ref, uid }) => ({ ref: { ...ref, uid }, fate: stack.fateOf(resource) })),
    ...stack.resources.flatMap((resource) => objectsOfComponent(stack, resource, guard)),
  ];
  const having = (...fates: Fate[]): TargetRef[] =>
    objects.filter(({ fate }) => fates.includes(fate)).map(({ ref }) => ref);
  return { deleted: having("deleted"), forgotten: having("deleted-with"), retained: having("retained", "protected") };
}

function objectsOfComponent(
  stack: StackState,
  resource: StackResource,
  guard: Pick<State, "identity">,
): { ref: TargetRef; fate: Fate }[] {
  const { type } = resource.outputs;
  if (!isTeardownResource(resource.type) || (type !== "ManagedSet" && type !== "Namespace")) return [];
  const state = resource.outputs as unknown as SetState | NamespaceState;
  if (!hasEncrypted(state.identity) && !inSameCluster(state, guard)) return [];
  // A policy that is a secret may be "orphan".
  const { deletionPolicy = "delete" } = state.args;
  const fate = deletionPolicy === "delete" ? stack.fateOf(resource) : "retained";
  if ("declared" in state)
    return hasEncrypted(state.declared) ? [] : state.declared.map((key) => ({ ref: parseRefKey(key), fate }));
  const { metadata } = state.args;
  return hasEncrypted(metadata.name ?? metadata)
    ? []
    : [{ ref: { ...namespaceRef(metadata.name), uid: state.uid }, fate }];
}
