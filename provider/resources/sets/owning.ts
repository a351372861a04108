import { z } from "zod";
import type { NextOwner } from "../../applyset/next-owners";
import type { PruneOptions } from "../../applyset/pruner";
import { namespaceRef } from "../../applyset/refs";
import { DeletionRefusedError, type Session } from "../../applyset/session";
import { ownerOf } from "../../applyset/set-record";
import { sameCluster } from "../../cluster/identity";
import type { Cluster } from "../../cluster/index";
import { parseDuration } from "../../contract/policy-text";
import { refKey } from "../../objects/object";
import { type Inputs, type OwningInputs, type State } from "../../objects/stored";
import { withClusterToDelete } from "../cluster-access";
import { duration } from "../../policy/common-args";
import { type CallContext } from "../lifecycle";
import { takenOver } from "./adoption";
import type { ParsedOwningArgs } from "./owning-args";
import { policyOf } from "../../policy/policy";
import { skipAdvice } from "../refusal-advice";
import { connectionChanged, type NamespaceState, type SetState } from "../state";
import { runTeardown, type TeardownRun } from "../teardown-run";
import { hasUnknown, problemsOf } from "../../policy/validation";
import { withNewCluster } from "../../stack/connect";

export const ORPHANS = 'its deletionPolicy is "orphan"';

export function applyTimeoutProblems(inputs: Inputs): string[] {
  const schema = z.object({ customTimeouts: z.record(z.string(), duration) });
  return problemsOf(schema, { customTimeouts: (inputs as Inputs & OwningInputs).applyTimeouts });
}

/** Undefined unless the user has set one. */
export function applyTimeoutSeconds(
  { applyTimeouts }: OwningInputs,
  verb: "create" | "update",
  call: CallContext,
): number | undefined {
  return call.overrides.timeoutSeconds ?? parseDuration(applyTimeouts[verb] ?? "");
}

/** Whether the new connection is known to lead to another cluster. If that is unknown, Pulumi plans an update, which checks again. */
export async function leadsElsewhere(olds: State, { connection }: Inputs, call: CallContext): Promise<boolean> {
  if (hasUnknown(connection) || !connectionChanged(olds.connection, connection)) return false;
  return withNewCluster(connection, call, async ({ reader }) => !(await sameCluster(reader, olds.identity))).catch(
    () => false,
  );
}

export function sessionOf(cluster: Cluster, call: CallContext, run: Omit<TeardownRun, "target" | "onEvent">): Session {
  return {
    cluster,
    log: call.log,
    tearDown: (target, onFinished, leftovers) =>
      runTeardown(cluster, call, {
        ...run,
        target,
        leftovers,
        onEvent: (event) => event.type === "finished" && onFinished?.(event.outcome),
      }),
  };
}

/** What an update may do with the objects that a component lets go of. */
export function updateOptions(state: State<ParsedOwningArgs>, call: CallContext): Omit<PruneOptions, "action"> {
  const { keepMarkers, hooks } = policyOf(state, call.overrides, call.wholeDestroy);
  return {
    keepMarkers,
    hooks,
    deletesData: updateDeletesData(state.args, call),
    peers: () => peersOf(state, call),
    takenOver: (objects) => takenOver(objects, state, call),
  };
}

export function updateDeletesData({ volumes }: ParsedOwningArgs, { overrides }: CallContext): boolean {
  return (overrides.volumes ?? volumes) === "delete";
}

/**
 * Runs a delete. Outside a whole destroy, objects that another component declares are handed over to it. If the
 * operation may have left such a component out, as `--target` does, the delete is refused.
 */
export function deleteOwned(
  state: State<ParsedOwningArgs>,
  call: CallContext,
  title: string,
  work: (session: Session, options: PruneOptions) => Promise<void>,
): Promise<void> {
  const { operation, wholeDestroy } = call;
  const seesSuccessors = wholeDestroy || operation.kind === "destroy" || operation.whole;
  const action = state.args.deletionPolicy === "orphan" ? "orphan" : seesSuccessors ? "delete" : "refuse";
  return withClusterToDelete(state, call, async (cluster) => {
    const options: PruneOptions = { ...updateOptions(state, call), action };
    if (wholeDestroy || operation.kind === "destroy") options.deletesData = true;
    if (wholeDestroy) options.peers = options.takenOver = undefined;
    try {
      await work(sessionOf(cluster, call, { state, title }), options);
    } catch (cause) {
      if (!(cause instanceof DeletionRefusedError)) throw cause;
      const why = [
        `${title} may only have been renamed: this command can leave out the component that takes its place.`,
        "If it is meant to go, run `pulumi up` without --target, --exclude and --continue-on-error.",
      ];
      throw new Error([cause.message, "", skipAdvice(call), ...why].join("\n"), { cause });
    }
  });
}

/** The sets and namespaces in that resource's cluster that the operation has left in place so far. */
function peersOf(state: State, call: CallContext): NextOwner[] {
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
