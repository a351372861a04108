import { isDeepStrictEqual } from "node:util";
import type { State } from "../objects/stored";
import type { Host } from "./host";
import { type Stack } from "./stack";
import { parseUrn } from "./urn";
import { hasEncrypted, type StackResource } from "./export-format";

type Own = Pick<State, "name" | "logUrn" | "identity">;

/**
 * The state of the stack that this operation works on. It throws if that cannot be read, or if the export is of another
 * stack. `own` is the stack's full name where the running program has given it. A delete has no such name, so it gives
 * the state of its resource, which the export must then contain.
 */
export async function readOwnStack(
  host: Pick<Host, "exportStack" | "operation">,
  own: Own | string,
  options?: { showSecrets: boolean },
): Promise<Stack> {
  if (typeof own === "string") return host.exportStack(own, options);
  const stack = await host.exportStack(host.operation.stack, options);
  if (ownResourceIn(stack, own)) return stack;
  throw new Error(
    `\`pulumi stack export\` shows a stack without ${own.name}. Select the right one with \`pulumi stack select\`.`,
  );
}

/**
 * The resource whose delete does this component's work. A stack of the same name in another backend has the same URNs,
 * so the record of the cluster, which includes the time at which it was made, must match too.
 */
export function ownResourceIn(stack: Stack, { name, logUrn, identity }: Own): StackResource | undefined {
  const isSame = (stored: unknown, given: unknown): boolean => hasEncrypted(stored) || isDeepStrictEqual(stored, given);
  const candidates = stack.components.filter(
    ({ outputs }) =>
      outputs.name === name &&
      parseUrn(String(outputs.logUrn)).stack === parseUrn(logUrn).stack &&
      isSame(outputs.identity, identity),
  );
  // The resource that applies a set's objects has a URN of its own, and shares the rest with the set's record.
  return candidates.find(({ outputs }) => outputs.logUrn === logUrn) ?? candidates[0];
}
