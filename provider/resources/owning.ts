import { z } from "zod";
import type { NextOwner } from "../applyset/next-owners";
import type { PruneOptions } from "../applyset/pruner";
import { SuccessorUnseenError, type Session } from "../applyset/session";
import type { Cluster } from "../cluster/index";
import { parseDuration } from "../contract/policy-text";
import { DEFAULT_POLICY } from "../contract/request";
import { withClusterToDelete, withNewCluster } from "./cluster-access";
import { commonArgs, duration } from "./common-args";
import type { CallContext } from "./lifecycle";
import { peersOf } from "./peers";
import { policyOf } from "./policy";
import { connectionChanged, type Inputs, type State } from "./state";
import { runTeardown, skipAdvice, type TeardownRun } from "./teardown-run";
import { hasUnknown, problemsOf } from "./validation";

/** The arguments of the components that create objects, and so own them. */
export const owningArgs = commonArgs.extend({
  adopt: z.boolean().optional(),
  deletionPolicy: z.enum(["delete", "orphan"]).optional(),
});

export type OwningArgs = z.infer<typeof owningArgs>;

/** Inputs that such a component adds to the common ones. */
export interface OwningInputs {
  /** `organization/project/stack`. */
  stack: string;
  /** Copies of `customTimeouts.create` and `.update`. */
  applyTimeouts: { create?: string; update?: string };
}

export function applyTimeoutProblems(inputs: Inputs): string[] {
  const schema = z.object({ customTimeouts: z.record(z.string(), duration) });
  return problemsOf(schema, { customTimeouts: (inputs as Inputs & OwningInputs).applyTimeouts });
}

export function applyTimeoutSeconds(
  { applyTimeouts }: OwningInputs,
  call: "create" | "update",
  step: CallContext,
): number {
  return step.overrides.timeoutSeconds ?? parseDuration(applyTimeouts[call] ?? "") ?? DEFAULT_POLICY.timeoutSeconds;
}

/** Only a cluster that is known to be another one replaces. In doubt it is an update, which checks again. */
export async function leadsElsewhere(olds: State, { connection }: Inputs): Promise<boolean> {
  if (hasUnknown(connection) || !connectionChanged(olds.connection, connection)) return false;
  const { sameCluster } = await import("../cluster/identity.js");
  return withNewCluster(connection, async ({ reader }) => !(await sameCluster(reader, olds.identity))).catch(
    () => false,
  );
}

export function sessionOf(cluster: Cluster, step: CallContext, run: Omit<TeardownRun, "target" | "onEvent">): Session {
  return {
    cluster,
    log: step.log,
    tearDown: (target, onFinished) =>
      runTeardown(cluster, step, {
        ...run,
        target,
        onEvent: (event) => event.type === "finished" && onFinished?.(event.outcome),
      }),
  };
}

/** Runs a delete with what the operation allows: hand-over outside a whole destroy, and a refusal if it is half blind. */
export function deleteOwned(
  state: State<OwningArgs>,
  step: CallContext,
  title: string,
  work: (session: Session, options: PruneOptions) => Promise<void>,
): Promise<void> {
  const { operation, wholeDestroy } = step;
  const seesSuccessors = wholeDestroy || operation.kind === "destroy" || operation.whole;
  const action = state.args.deletionPolicy === "orphan" ? "orphan" : seesSuccessors ? "delete" : "refuse";
  return withClusterToDelete(state, step, async (cluster) => {
    const { keepMarkers } = policyOf(state, step.overrides, wholeDestroy);
    try {
      const peers = wholeDestroy ? undefined : (): NextOwner[] => peersOf(state, step);
      await work(sessionOf(cluster, step, { state, title }), { action, keepMarkers, peers });
    } catch (cause) {
      if (!(cause instanceof SuccessorUnseenError)) throw cause;
      const why = [
        `${title} may only have been renamed: this command can leave out the component that takes its place.`,
        "If it is meant to go, run `pulumi up` without --target, --exclude and --continue-on-error.",
      ];
      throw new Error([cause.message, "", skipAdvice(step), ...why].join("\n"), { cause });
    }
  });
}
