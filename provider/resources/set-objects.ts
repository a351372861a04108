import type { AppliedObject } from "../applyset/apply-set";
import { describeChanges, describeMove } from "../applyset/changes";
import { applySet, findDrift } from "../applyset/index";
import type { PruneOptions } from "../applyset/pruner";
import { declaredRef } from "../applyset/refs";
import { listing } from "../applyset/session";
import { refKey, type ObjectRef } from "../objects/object";
import { withCluster } from "./cluster-access";
import type { CallContext, Lifecycle } from "./lifecycle";
import { applyTimeoutSeconds, sessionOf } from "./owning";
import { setArgs, type SetArgs } from "./owning-args";
import { peersOf } from "./peers";
import { policyOf } from "./policy";
import { skipCommand } from "./rerun";
import { unpackManifests } from "./set-manifests";
import { inputsChanged, type Inputs, type ObjectsInputs, type ObjectsState } from "./state";
import { hasUnknown } from "./validation";

/** Applies and prunes a set's objects. Deleting them is the record's job. */
export const setObjects: Lifecycle<SetArgs, ObjectsState> = {
  args: setArgs,

  check(inputs, olds, log) {
    const { manifests, args } = inputs as ObjectsInputs;
    const before = typeof olds.manifests === "string" ? olds.manifests : "{}";
    if (hasUnknown([manifests, before]) || manifests === before) return [];
    const changes = describeChanges(unpackManifests(before), unpackManifests(manifests), args.namespace);
    if (changes) log.info(changes);
    return [];
  },

  diff(olds, news, { log }) {
    const move = describeNewNamespace(olds, news as ObjectsInputs);
    if (move) log.info(move);
    if (olds.drift.length > 0) log.info(listing("To be restored:", olds.drift));
    return { changes: olds.drift.length > 0 || inputsChanged(olds, { ...news, manifests: undefined }) };
  },

  create: (inputs, call) => apply(inputs, call, "create"),

  async update(olds, given, call) {
    const news = given as ObjectsInputs;
    const isCurrent =
      olds.drift.length === 0 && olds.set.parent === news.set.parent && olds.set.revision === news.set.revision;
    return isCurrent ? stateOf(news, olds.resources) : apply(news, call, "update");
  },

  async read(state, call) {
    const keys = refsOf(state).map(refKey);
    const drift = await withCluster(state, call, ({ reader }) => findDrift(reader, state.set, keys));
    if (drift.length > 0) call.log.warn(listing("Missing or replaced; the next `pulumi up` restores:", drift));
    return { ...state, drift };
  },

  delete: () => Promise.resolve(),
};

function refsOf({ resources }: ObjectsState): ObjectRef[] {
  return resources.map(({ apiVersion, kind, ...metadata }) => declaredRef({ apiVersion, kind, metadata }));
}

/** In a preview the record's plan is unknown, so this goes by the arguments. */
function describeNewNamespace(olds: ObjectsState, news: ObjectsInputs): string {
  const [before, to] = [olds, news].map(({ args, connection }) => args.namespace ?? connection.namespace);
  const from = olds.set.defaultNamespace;
  if (to === before || to === from || hasUnknown([to, news.manifests])) return "";
  return describeMove(refsOf(olds), unpackManifests(news.manifests), { from, to });
}

async function apply(given: Inputs<SetArgs>, call: CallContext, verb: "create" | "update"): Promise<ObjectsState> {
  const inputs = given as ObjectsInputs;
  const { set, args, name } = inputs;
  const skipAdvice = `This is an update, which never drains a cluster. To drop them from the set and leave them as they are:\n  ${skipCommand(call)}`;
  const resources = await withCluster(inputs, call, (cluster) => {
    const pruning: PruneOptions = {
      action: call.overrides.skip ? "orphan" : (args.deletionPolicy ?? "delete"),
      keepMarkers: policyOf(inputs, call.overrides, call.wholeDestroy).keepMarkers,
      peers: () => peersOf(inputs, call),
    };
    const session = sessionOf(cluster, call, {
      state: inputs,
      title: `the objects that left ManagedSet ${name}`,
      skipAdvice,
    });
    return applySet(session, set, {
      manifests: unpackManifests(inputs.manifests),
      defaultNamespace: set.defaultNamespace,
      adopt: args.adopt ?? false,
      skipAwait: args.skipAwait ?? false,
      timeoutSeconds: applyTimeoutSeconds(inputs, verb, call),
      pruning,
    });
  });
  return stateOf(inputs, resources);
}

function stateOf(inputs: ObjectsInputs, resources: AppliedObject[]): ObjectsState {
  const state: ObjectsState & Partial<ObjectsInputs> = { ...inputs, resources, drift: [] };
  delete state.manifests;
  return state;
}
