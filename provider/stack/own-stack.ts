import { isDeepStrictEqual } from "node:util";
import type { State } from "../objects/stored";
import type { Host } from "./host";
import { type Stack } from "./stack";
import { BACKSTOP } from "./stub";
import { parseUrn } from "./urn";
import { hasEncrypted, type StackResource } from "./export-format";

type Own = Pick<State, "name" | "logUrn" | "identity">;

/**
 * The state of the stack that this operation works on. It throws if that cannot be read, or if the export is of another
 * stack or out of date. `own` is the stack's full name where the running program has given it. A delete has no such name, so it gives
 * the state of its resource, which the export must then contain.
 */
export async function readOwnStack(
  host: Pick<Host, "exportStack" | "operation">,
  own: Own | string,
  { showSecrets = false, isPreview = false } = {},
): Promise<Stack> {
  if (typeof own === "string") return host.exportStack(own, { showSecrets });
  const stack = await host.exportStack(host.operation.stack, { showSecrets });
  if (!ownResourceIn(stack, own)) {
    throw new Error(
      `\`pulumi stack export\` shows a stack without ${own.name}. Select the right one with \`pulumi stack select\`.`,
    );
  }
  // Pulumi writes a checkpoint just before it calls a delete, so a current export is younger than this process.
  if (host.operation.runsProgram && !isPreview && stack.writtenAt < performance.timeOrigin) {
    throw new Error(
      "`pulumi stack export` shows the state from before this destroy, without the options that --run-program has " +
        "just taken from the program, such as retainOnDelete. Unset PULUMI_SKIP_CHECKPOINTS, or run `pulumi up` and " +
        "then destroy without --run-program.",
    );
  }
  return stack;
}

/**
 * The resource whose delete does this component's work. A stack of the same name in another backend has the same URNs,
 * so the record of the cluster, which includes the time at which it was made, must match too.
 */
export function ownResourceIn(stack: Stack, { name, logUrn, identity }: Own): StackResource | undefined {
  const isSame = (stored: unknown, given: unknown): boolean => hasEncrypted(stored) || isDeepStrictEqual(stored, given);
  const backstops = stack.resources.filter(({ type }) => type.endsWith(`:${BACKSTOP}`));
  const candidates = [...stack.components, ...backstops].filter(
    ({ outputs }) =>
      outputs.name === name &&
      parseUrn(String(outputs.logUrn)).stack === parseUrn(logUrn).stack &&
      isSame(outputs.identity, identity),
  );
  // The resource that applies a set's objects has a URN of its own, and shares the rest with the set's record.
  return candidates.find(({ outputs }) => outputs.logUrn === logUrn) ?? candidates[0];
}
