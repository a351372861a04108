import { DEFAULT_RELEASE_SECONDS, parseDuration } from "../contract/policy-text";
import { DEFAULT_POLICY, type Consent, type Policy } from "../contract/request";
import type { Inputs } from "../objects/stored";
import type { CommonArgs } from "./common-args";
import type { Operation } from "../stack/operation";
import type { Overrides } from "./overrides";

/** Joins arguments and overrides. Outside a whole destroy, nothing that either allows may be forced or drained. */
export function policyOf(
  {
    args,
    deleteTimeout,
  }: Pick<Inputs<CommonArgs & { external?: Consent } & Pick<Policy, "hooks">>, "args" | "deleteTimeout">,
  overrides: Overrides,
  wholeDestroy: boolean,
): Policy {
  const consent = (key: "dependents" | "volumes"): Consent => {
    const asked = overrides[key] ?? args[key] ?? DEFAULT_POLICY[key];
    return asked === "delete" && !wholeDestroy ? "wait" : asked;
  };
  const releases = overrides.releaseFinalizers ?? args.releaseFinalizers ?? [];
  return {
    dependents: consent("dependents"),
    volumes: consent("volumes"),
    external: wholeDestroy ? (overrides.external ?? args.external) : undefined,
    evenManaged: {
      dependents: wholeDestroy && overrides.dependents === "delete",
      volumes: wholeDestroy && overrides.volumes === "delete",
    },
    namespaces: args.namespaces,
    labelSelector: args.labelSelector,
    outOfScope: args.outOfScope ?? DEFAULT_POLICY.outOfScope,
    keepMarkers: wholeDestroy ? (overrides.keepMarkers ?? args.keepMarkers ?? DEFAULT_POLICY.keepMarkers) : "respect",
    releaseFinalizers: wholeDestroy
      ? releases.map(({ name, afterSeconds = DEFAULT_RELEASE_SECONDS }) => ({ name, afterSeconds }))
      : [],
    propagation: args.propagation ?? DEFAULT_POLICY.propagation,
    timeoutSeconds:
      overrides.timeoutSeconds ??
      args.timeoutSeconds ??
      (deleteTimeout === undefined ? undefined : parseDuration(deleteTimeout)) ??
      DEFAULT_POLICY.timeoutSeconds,
    settleSeconds: args.settleSeconds,
    ...(args.hooks && { hooks: overrides.hooks ?? args.hooks }),
  };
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
