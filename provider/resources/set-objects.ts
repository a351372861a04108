import type { AppliedObject } from "../applyset/apply-set";
import { describeChanges, describeMove } from "../applyset/changes";
import type { PruneOptions } from "../applyset/pruner";
import { declaredRef } from "../applyset/refs";
import { listing } from "../applyset/session";
import { EngineLog } from "../host/engine-log";
import { refKey, type ObjectRef } from "../objects/object";
import { withCluster } from "./cluster-access";
import type { CallContext, Lifecycle } from "./lifecycle";
import { setArgs, type SetArgs, type SetPlan } from "./managed-set";
import { applyTimeoutSeconds, sessionOf, type OwningInputs } from "./owning";
import { peersOf } from "./peers";
import { policyOf } from "./policy";
import { skipCommand } from "./rerun";
import { inputsChanged, type Inputs, type State } from "./state";
import { hasUnknown } from "./validation";

interface Planned extends State<SetArgs>, OwningInputs {
  set: SetPlan;
}

interface ObjectsInputs extends Planned {
  /** Left out of the outputs, which would double the state's size. The set's revision stands for it. */
  manifests: string;
}

interface ObjectsState extends Planned {
  resources: AppliedObject[];
  /** What the last refresh found missing. */
  drift: string[];
}

/** Applies and prunes a set's objects. Deleting them is the record's job. */
export const setObjects: Lifecycle<SetArgs, ObjectsState> = {
  args: setArgs,

  async check(inputs, olds) {
    const { manifests, args } = inputs as ObjectsInputs;
    const before = typeof olds.manifests === "string" ? olds.manifests : "{}";
    if (hasUnknown([manifests, before]) || manifests === before) return [];
    const { unpackManifests } = await import("./set-manifests.js");
    const changes = describeChanges(unpackManifests(before), unpackManifests(manifests), args.namespace);
    const log = new EngineLog(inputs.logUrn);
    if (changes) log.info(changes);
    await log.flush();
    return [];
  },

  async diff(olds, news, { log }) {
    const move = await describeNewNamespace(olds, news as ObjectsInputs);
    if (move) log.info(move);
    if (olds.drift.length > 0) log.info(listing("To be restored:", olds.drift));
    return { changes: olds.drift.length > 0 || inputsChanged(olds, { ...news, manifests: undefined }) };
  },

  create: (inputs, step) => apply(inputs, step, "create"),

  async update(olds, given, step) {
    const news = given as ObjectsInputs;
    const isCurrent =
      olds.drift.length === 0 && olds.set.parent === news.set.parent && olds.set.revision === news.set.revision;
    return isCurrent ? stateOf(news, olds.resources) : apply(news, step, "update");
  },

  async read(state, step) {
    const { findDrift } = await import("../applyset/index.js");
    const keys = refsOf(state).map(refKey);
    const drift = await withCluster(state, step, ({ reader }) => findDrift(reader, state.set, keys));
    if (drift.length > 0) step.log.warn(listing("Missing or replaced; the next `pulumi up` restores:", drift));
    return { ...state, drift };
  },

  delete: () => Promise.resolve(),
};

function refsOf({ resources }: ObjectsState): ObjectRef[] {
  return resources.map(({ apiVersion, kind, ...metadata }) => declaredRef({ apiVersion, kind, metadata }));
}

/** In a preview the record's plan is unknown, so this goes by the arguments. */
async function describeNewNamespace(olds: ObjectsState, news: ObjectsInputs): Promise<string> {
  const [before, to] = [olds, news].map(({ args, connection }) => args.namespace ?? connection.namespace);
  const from = olds.set.defaultNamespace;
  if (to === before || to === from || hasUnknown([to, news.manifests])) return "";
  const { unpackManifests } = await import("./set-manifests.js");
  return describeMove(refsOf(olds), unpackManifests(news.manifests), { from, to });
}

async function apply(given: Inputs<SetArgs>, step: CallContext, call: "create" | "update"): Promise<ObjectsState> {
  const inputs = given as ObjectsInputs;
  const { set, args, name } = inputs;
  const { applySet } = await import("../applyset/index.js");
  const { unpackManifests } = await import("./set-manifests.js");
  const skipAdvice = `This is an update, which never drains a cluster. To drop them from the set and leave them as they are:\n  ${skipCommand(step)}`;
  const resources = await withCluster(inputs, step, (cluster) => {
    const pruning: PruneOptions = {
      action: step.overrides.skip ? "orphan" : (args.deletionPolicy ?? "delete"),
      keepMarkers: policyOf(inputs, step.overrides, step.wholeDestroy).keepMarkers,
      peers: () => peersOf(inputs, step),
    };
    const session = sessionOf(cluster, step, {
      state: inputs,
      title: `the objects that left ManagedSet ${name}`,
      skipAdvice,
    });
    return applySet(session, set, {
      manifests: unpackManifests(inputs.manifests),
      defaultNamespace: set.defaultNamespace,
      adopt: args.adopt ?? false,
      skipAwait: args.skipAwait ?? false,
      timeoutSeconds: applyTimeoutSeconds(inputs, call, step),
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
