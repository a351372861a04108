import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { fieldManagerOf } from "../applyset/owner";
import { parseRefKey } from "../applyset/refs";
import { newParentName, type SetRecord } from "../applyset/set-record";
import { refKey } from "../objects/object";
import { withCluster, withNewCluster } from "./cluster-access";
import { namespaceName } from "./common-args";
import type { Lifecycle } from "./lifecycle";
import { applyTimeoutProblems, deleteOwned, leadsElsewhere, owningArgs, type OwningInputs } from "./owning";
import { inputsChanged, type Inputs, type State } from "./state";

export const setArgs = owningArgs.extend({
  namespace: namespaceName.optional(),
  inventoryNamespace: namespaceName.optional(),
  skipAwait: z.boolean().optional(),
  // These are read in the program, and are listed so that a misspelling is told of them.
  yaml: z.never().optional(),
  files: z.never().optional(),
  objects: z.never().optional(),
});

export type SetArgs = z.infer<typeof setArgs>;

interface SetInputs extends Inputs<SetArgs>, OwningInputs {
  digest: string;
  /** Object keys, with a namespace only where the manifest names one. */
  keys: string[];
}

/** What the applying resource takes from this one. */
export interface SetPlan extends SetRecord {
  defaultNamespace: string;
  /** Rises with every change, so that a revert after a failed or killed update is applied too. */
  revision: number;
}

export interface SetState extends State<SetArgs>, OwningInputs {
  digest: string;
  set: SetPlan;
  /** The connection's namespace at create. A later `kubectl config set-context` must not move the set. */
  home: string;
  /** Object keys, each with a namespace whether or not its kind has one. */
  declared: string[];
}

/**
 * A set's record. It writes nothing and so is created at once, before any object exists: even after a failed or killed
 * apply, the state then holds something whose delete removes what was made.
 */
export const managedSet: Lifecycle<SetArgs, SetState> = {
  args: setArgs,
  check: applyTimeoutProblems,

  async diff(olds, news) {
    if (await leadsElsewhere(olds, news)) return { changes: true, replaces: ["connection"] };
    return { changes: inputsChanged(olds, { ...news, keys: undefined }) };
  },

  create(given) {
    const inputs = given as SetInputs;
    const { name, stack } = inputs;
    return withNewCluster(inputs.connection, ({ reader }, identity) => {
      const { set, ...state } = place(inputs, reader.namespace);
      const first = { stack, fieldManager: fieldManagerOf(stack), parent: newParentName(name), revision: 1 };
      return Promise.resolve({ ...state, identity, set: { ...set, ...first, formerNamespaces: [], dropped: [] } });
    });
  },

  update(olds, given, step) {
    const news = given as SetInputs;
    const { identity } = olds;
    return withCluster({ connection: news.connection, identity }, step, async ({ reader }) => {
      const home = news.connection.namespace === olds.connection.namespace ? olds.home : reader.namespace;
      const { set: placed, ...state } = place(news, home);
      const set = { ...olds.set, ...placed };
      if (news.digest === olds.digest && isDeepStrictEqual(set, olds.set)) return { ...state, identity, set };

      const { stillListed } = await import("../applyset/index.js");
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

  async delete(state, step) {
    const { deleteSet } = await import("../applyset/index.js");
    await deleteOwned(state, step, `ManagedSet ${state.name}`, (session, options) =>
      deleteSet(session, state.set, state.declared, options),
    );
  },
};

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
