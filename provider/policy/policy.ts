import { merged, suspended } from "../contract/policy-table";
import { DEFAULT_RELEASE_SECONDS, parseDuration } from "../contract/policy-text";
import { DEFAULT_POLICY, overridden, type Policy } from "../contract/request";
import type { Inputs } from "../objects/stored";
import type { CommonArgs } from "./common-args";
import type { Operation } from "../stack/operation";
import type { Overrides } from "./overrides";

/** Joins arguments and overrides. Outside a whole destroy, nothing that either allows may be forced or drained. */
export function policyOf(
  { args, deleteTimeout }: Pick<Inputs<CommonArgs>, "args" | "deleteTimeout">,
  overrides: Overrides,
  wholeDestroy: boolean,
): Policy {
  // The variable replaces the program's list of releases.
  const releases = overrides.releaseFinalizers ? [] : (args.releaseFinalizers ?? []);
  const releaseFinalizers = releases.map(({ name, afterSeconds = DEFAULT_RELEASE_SECONDS }) => ({
    name,
    afterSeconds,
  }));
  const program = merged({ timeoutSeconds: parseDuration(deleteTimeout ?? "") }, { ...args, releaseFinalizers });
  const { namespaces, labelSelector } = args;
  const policy = overridden({ ...DEFAULT_POLICY, ...program, namespaces, labelSelector }, overrides);
  if (wholeDestroy) return policy;
  return { ...policy, releaseFinalizers: [], ...suspended(policy), evenManaged: DEFAULT_POLICY.evenManaged };
}

const OCCASIONS = {
  up: "in an update",
  destroy: "in a destroy with --target, --exclude or --exclude-protected",
  unknown: "in an operation that is not known to be a whole destroy",
};

/** The consents that the user has given, and that `policyOf` withholds. */
export function suspensionOf(
  { args }: Pick<Inputs<CommonArgs>, "args">,
  { overrides, wholeDestroy, operation }: { overrides: Overrides; wholeDestroy: boolean; operation: Operation },
): Policy["suspended"] {
  if (wholeDestroy) return undefined;
  const policies = (["dependents", "volumes"] as const).filter((key) => (overrides[key] ?? args[key]) === "delete");
  return { policies, occasion: OCCASIONS[operation.kind] };
}
