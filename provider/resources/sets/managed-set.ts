import { isDeepStrictEqual } from "node:util";
import { deleteSet, planSetDeletion, stillListed } from "../../applyset/index";
import { fieldManagerOf } from "../../objects/own-marks";
import { parseRefKey } from "../../applyset/refs";
import { newParentName } from "../../applyset/set-record";
import type { Manifest } from "../../objects/manifest";
import { refKey } from "../../objects/object";
import type { SetPlan } from "../../objects/stored";
import type { Lifecycle } from "../lifecycle";
import { applyTimeoutProblems, deleteOwned, leadsElsewhere, ORPHANS } from "./owning";
import { setArgs, type SetArgs } from "./owning-args";
import { inputsChanged, type SetInputs, type SetState } from "../state";
import { withCluster, withNewCluster } from "../../stack/connect";

/**
 * A set's record. It writes nothing, so it is in the state before any object exists. Its delete therefore removes the
 * objects even after a failed or killed apply.
 */
export const managedSet: Lifecycle<SetArgs, SetState> = {
  args: setArgs,
  check: applyTimeoutProblems,

  async diff(olds, news, call) {
    if (await leadsElsewhere(olds, news, call)) return { changes: true, replaces: ["connection"] };
    return { changes: inputsChanged(olds, { ...news, keys: undefined }) };
  },

  create(given, call) {
    const inputs = given as SetInputs;
    const { name, stack } = inputs;
    return withNewCluster(inputs.connection, call, ({ reader }, identity) => {
      const { set, ...state } = place(inputs, reader.namespace);
      const first = { stack, fieldManager: fieldManagerOf(stack), parent: newParentName(name), revision: 1 };
      return Promise.resolve({ ...state, identity, set: { ...set, ...first, formerNamespaces: [], dropped: [] } });
    });
  },

  update(olds, given, call) {
    const news = given as SetInputs;
    const { identity } = olds;
    return withCluster({ connection: news.connection, identity }, call, async ({ reader }) => {
      const home = news.connection.namespace === olds.connection.namespace ? olds.home : reader.namespace;
      const { set: placed, ...state } = place(news, home);
      const set = { ...olds.set, ...placed };
      if (news.digest === olds.digest && isDeepStrictEqual(set, olds.set)) return { ...state, identity, set };

      const listed = (await stillListed(reader, olds.set).catch(() => undefined)) ?? olds.set.dropped;
      const declared = new Set(state.declared);
      // The inventory gives a cluster-scoped object no namespace.
      const isDeclared = (key: string): boolean => declared.has(withNamespace(key, set.defaultNamespace));
      const dropped = [...new Set([...olds.declared, ...listed])].filter((key) => !isDeclared(key));
      const formerNamespaces = [...new Set([olds.set.inventoryNamespace, ...olds.set.formerNamespaces])].filter(
        (namespace) => namespace !== set.inventoryNamespace,
      );
      return { ...state, identity, set: { ...set, dropped, formerNamespaces, revision: set.revision + 1 } };
    });
  },

  async planDelete(state, { reader, policy }) {
    const title = `ManagedSet ${state.name}`;
    if (state.args.deletionPolicy === "orphan") return { title, idleBecause: ORPHANS };
    const hooks = state.args.hooks === "skip" ? [] : storedHooksOf(state);
    const rules = { ...policy, deletesData: true };
    const { target, parents } = await planSetDeletion(reader, state.set, state.declared, rules, hooks);
    return { title, request: { target, policy }, alsoDeletes: parents };
  },

  async delete(state, call) {
    await deleteOwned(state, call, `ManagedSet ${state.name}`, (session, options) =>
      deleteSet(session, state.set, state.declared, options, storedHooksOf(state)),
    );
  },
};

function storedHooksOf({ hookManifests = "[]", set }: SetState): Manifest[] {
  return (JSON.parse(hookManifests) as Manifest[]).map(({ metadata, ...hook }) => ({
    ...hook,
    metadata: { ...metadata, namespace: metadata.namespace || set.defaultNamespace },
  }));
}

type Placed = Omit<SetState, "identity" | "set"> & {
  set: Pick<SetPlan, "name" | "defaultNamespace" | "inventoryNamespace">;
};

function place({ keys, ...inputs }: SetInputs, home: string): Placed {
  const { namespace: defaultNamespace = home, inventoryNamespace = home } = inputs.args;
  const declared = keys.map((key) => withNamespace(key, defaultNamespace));
  return { ...inputs, home, declared, set: { name: inputs.name, defaultNamespace, inventoryNamespace } };
}

function withNamespace(key: string, namespace: string): string {
  return refKey({ namespace, ...parseRefKey(key) });
}
