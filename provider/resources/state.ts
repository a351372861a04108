// Reads and compares what a stack stores. The fields are declared in objects/stored.ts.
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { InputError } from "../objects/input-error";
import type * as Stored from "../objects/stored";
import type { Connection, State } from "../objects/stored";
import type { NamespaceArgs, SetArgs } from "./sets/owning-args";
import { STATE_FORMAT } from "../stack/stub";

export type NamespaceState = Stored.NamespaceState<NamespaceArgs>;
export type SetInputs = Stored.SetInputs<SetArgs>;
export type SetState = Stored.SetState<SetArgs>;
export type ObjectsInputs = Stored.ObjectsInputs<SetArgs>;
export type ObjectsState = Stored.ObjectsState<SetArgs>;

const envelope = z.looseObject({
  format: z.literal(STATE_FORMAT),
  type: z.string(),
  name: z.string(),
  logUrn: z.string(),
  args: z.looseObject({}),
  connection: z.looseObject({}),
  identity: z.unknown().refine((identity) => identity !== undefined && identity !== null),
});

export function readState(stored: Record<string, unknown>): State {
  if (typeof stored.format === "number" && stored.format > STATE_FORMAT) {
    throw new InputError([
      `This resource's state has format ${stored.format}, written by a newer pulumi-kubernetes-teardown; the ` +
        `installed one reads format ${STATE_FORMAT}. Nothing was changed. Upgrade the package and run the command again.`,
    ]);
  }
  const { error } = envelope.safeParse(stored);
  if (error) {
    const fields = error.issues.map(({ path }) => path.join(".")).join(", ");
    throw new InputError([`This resource's state is damaged (${fields}). Nothing was changed.`]);
  }
  return stored as unknown as State;
}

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
