import type { NextOwner } from "../../applyset/next-owners";
import { namespaceRef } from "../../applyset/refs";
import { ownerOf } from "../../applyset/set-record";
import { refKey } from "../../objects/object";
import type { State } from "../../objects/stored";
import type { CallContext } from "../lifecycle";
import type { NamespaceState, SetState } from "../state";

/** The sets and namespaces in that resource's cluster that the operation has left in place so far. */
export function peersOf(state: State, call: CallContext): NextOwner[] {
  return call.inPlaceBeside(state).flatMap((other) => nextOwnerOf(other) ?? []);
}

function nextOwnerOf(state: State): NextOwner | undefined {
  if (state.type === "ManagedSet") {
    const { set, declared } = state as SetState;
    return { owner: ownerOf(set), declared, inventoryNamespace: set.inventoryNamespace };
  }
  if (state.type === "Namespace") {
    const { owner, args } = state as NamespaceState;
    return { owner, declared: [refKey(namespaceRef(args.metadata.name))] };
  }
  return undefined;
}
