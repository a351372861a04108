// Compares what a stack stores. The fields are declared in objects/stored.ts.
import { isDeepStrictEqual } from "node:util";
import type * as Stored from "../objects/stored";
import type { Connection } from "../objects/stored";
import type { NamespaceArgs, SetArgs } from "./sets/owning-args";

export type NamespaceState = Stored.NamespaceState<NamespaceArgs>;
export type SetInputs = Stored.SetInputs<SetArgs>;
export type SetState = Stored.SetState<SetArgs>;
export type ObjectsInputs = Stored.ObjectsInputs<SetArgs>;
export type ObjectsState = Stored.ObjectsState<SetArgs>;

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
