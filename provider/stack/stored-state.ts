import { z } from "zod";
import { InputError } from "../objects/input-error";
import type { State } from "../objects/stored";
import { STATE_FORMAT } from "./stub";

const envelope = z.looseObject({
  format: z.literal(STATE_FORMAT),
  type: z.string(),
  name: z.string(),
  logUrn: z.string(),
  args: z.looseObject({}),
  connection: z.looseObject({}),
  identity: z.unknown().refine((identity) => identity !== undefined && identity !== null),
});

/** Checks that a resource's outputs are in a format that this release reads. */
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
