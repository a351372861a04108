// Compares what a stack stores. The fields are declared in objects/stored.ts.
import { isDeepStrictEqual } from "node:util";
import type {
  Connection,
  NamespaceStateOf,
  ObjectsInputsOf,
  ObjectsStateOf,
  SetInputsOf,
  SetStateOf,
} from "../objects/stored";
import type { ParsedNamespaceArgs, SetArgs } from "./sets/owning-args";

export type NamespaceState = NamespaceStateOf<ParsedNamespaceArgs>;
export type SetInputs = SetInputsOf<SetArgs>;
export type SetState = SetStateOf<SetArgs>;
export type ObjectsInputs = ObjectsInputsOf<SetArgs>;
export type ObjectsState = ObjectsStateOf<SetArgs>;

/** Whether any input differs from its copy in the state. An unknown one does. */
export function inputsChanged(olds: object, news: object): boolean {
  const stored: Record<string, unknown> = { ...olds };
  const given: Record<string, unknown> = { deleteTimeout: undefined, ...news };
  return Object.entries(given).some(([key, value]) => !isDeepStrictEqual(stored[key], value));
}

/** Whether the two may lead to different clusters. */
export function connectionChanged(olds: Connection, news: Connection): boolean {
  return olds.kubeconfig !== news.kubeconfig || olds.context !== news.context || olds.cluster !== news.cluster;
}
