import { describeChanges, describeMove } from "../../applyset/changes";
import { applySet, findDrift, readStatuses } from "../../applyset/index";
import { decodeLastApplied, encodeLastApplied } from "../../applyset/last-applied";
import type { PreviousApply } from "../../applyset/pending-work";
import { DeletionRefusedError, listing } from "../../applyset/session";
import { refOf, type Statuses } from "../../applyset/statuses";
import { refKey } from "../../objects/object";
import { assertRetained, membershipIn } from "./adoption";
import type { CallContext, Lifecycle } from "../lifecycle";
import { applyTimeoutSeconds, sessionOf } from "./owning";
import { setArgs, type SetArgs } from "./owning-args";
import { skipCommand } from "../../policy/rerun";
import { declarationIn } from "./set-manifests";
import { previewDrift, previewObjects, PROTECTED, pruningOf } from "./set-preview";
import { inputsChanged, type ObjectsInputs, type ObjectsState } from "../state";
import { hasUnknown } from "../../policy/validation";
import { withCluster } from "../../stack/connect";

/** The inputs that the outputs do not repeat. */
const NOT_STORED = { manifests: undefined, secretFields: undefined };

/** Applies and prunes a set's objects. The set's other resource, in managed-set.ts, deletes them. */
export const setObjects: Lifecycle<SetArgs, ObjectsState> = {
  args: setArgs,

  // Only `check` is given the earlier inputs, so this is where the changes are described.
  check(inputs, olds, log) {
    const news = inputs as ObjectsInputs;
    if (hasUnknown([news.manifests, news.secretFields, olds.manifests]) || news.manifests === olds.manifests) return [];
    const changes = describeChanges(declarationIn(olds), declarationIn(news), news.args.namespace);
    if (changes) log.info(changes);
    return [];
  },

  preview: (inputs, olds, call, hints) => previewObjects(inputs as ObjectsInputs, olds, call, hints),

  async diff(olds, news, call) {
    const { log } = call;
    const move = describeNewNamespace(olds, news as ObjectsInputs);
    if (move) log.info(move);
    const restored = [...new Set([...olds.drift, ...(await previewDrift(olds, news as ObjectsInputs, call))])];
    if (restored.length > 0) log.info(listing("To be restored:", restored));
    return { changes: olds.drift.length > 0 || inputsChanged(olds, { ...news, ...NOT_STORED }) };
  },

  create: (inputs, call) => apply(inputs as ObjectsInputs, call, "create"),

  async update(olds, given, call) {
    const news = given as ObjectsInputs;
    const { drift } = olds;
    const revisions = news.set.revision - olds.set.revision;
    // A new parent means that the set was replaced, perhaps into another cluster.
    if (olds.set.parent !== news.set.parent) return apply(news, call, "update");
    if (drift.length === 0 && revisions === 0) return { ...olds, deleteTimeout: undefined, ...news, ...NOT_STORED };
    const last = decodeLastApplied(olds.lastApplied);
    return apply(news, call, "update", last && { last, drift, interrupted: revisions > 1 });
  },

  read(state, call) {
    const { set, args, resources } = state;
    const last = decodeLastApplied(state.lastApplied);
    return withCluster(state, call, async ({ reader }) => {
      const rules = { last, ignoreFields: args.ignoreFields };
      const { restore, conflicts } = await findDrift(reader, set, resources.map(refOf).map(refKey), rules);
      if (restore.length > 0) call.log.warn(listing("Missing or changed; the next `pulumi up` restores:", restore));
      if (conflicts.length > 0) call.log.warn(listing("Left as they are:", conflicts));
      return { ...state, ...stored(await readStatuses(reader, resources, last)), drift: restore };
    });
  },

  delete: () => Promise.resolve(),
};

/** In a preview the record's plan is unknown, so this goes by the arguments. */
function describeNewNamespace(olds: ObjectsState, news: ObjectsInputs): string {
  const [before, to] = [olds, news].map(({ args, connection }) => args.namespace ?? connection.namespace);
  const from = olds.set.defaultNamespace;
  if (to === before || to === from || hasUnknown([to, news.manifests, news.secretFields])) return "";
  return describeMove(olds.resources.map(refOf), declarationIn(news).manifests, { from, to });
}

async function apply(
  inputs: ObjectsInputs,
  call: CallContext,
  verb: "create" | "update",
  previous?: PreviousApply,
): Promise<ObjectsState> {
  const { set, args, name, stack } = inputs;
  const skipAdvice = [
    "This is an update, which never drains a cluster.",
    "To lose nothing, keep these objects in the set until what is in their way is gone.",
    "To drop them from the set and leave them in the cluster, where they may go on billing:",
    `  ${skipCommand(call)}`,
  ].join("\n");
  const { last, ...statuses } = await withCluster(inputs, call, (cluster) => {
    const session = sessionOf(cluster, call, {
      state: inputs,
      title: `the objects that ManagedSet ${name} drops or replaces`,
      skipAdvice,
    });
    return applySet(session, set, {
      ...declarationIn(inputs),
      defaultNamespace: set.defaultNamespace,
      adopt: args.adopt ?? false,
      ignoreFields: args.ignoreFields,
      skipAwait: args.skipAwait ?? false,
      timeoutSeconds: applyTimeoutSeconds(inputs, verb, call),
      pruning: pruningOf(inputs, call),
      previous,
      isInStack: membershipIn(stack, call),
      beforeAdopting: (objects) => assertRetained(objects, stack, call),
    }).catch((cause: unknown) => {
      throw cause instanceof DeletionRefusedError ? new Error(`${cause.message}\n${PROTECTED}`, { cause }) : cause;
    });
  });
  return { ...inputs, ...NOT_STORED, ...stored(statuses), lastApplied: encodeLastApplied(last), drift: [] };
}

function stored({ resources, secretStatuses }: Statuses): Pick<ObjectsState, "resources" | "secretStatuses"> {
  const hasSecrets = Object.keys(secretStatuses).length > 0;
  return { resources, secretStatuses: hasSecrets ? JSON.stringify(secretStatuses) : undefined };
}
