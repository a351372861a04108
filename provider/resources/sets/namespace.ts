import { applyNamespace, deleteNamespace, namespaceTarget, readNamespace } from "../../applyset/index";
import { fieldManagerOf, NAMESPACE_ID } from "../../objects/own-marks";
import { hasOwnerLabel } from "../../applyset/owner";
import type { Cluster } from "../../cluster/index";
import { DEFAULT_POLICY } from "../../contract/request";
import { isTerminating, type LiveObject } from "../../objects/object";
import type { Inputs, Owner, OwningInputs } from "../../objects/stored";
import { assertRetained, membershipIn } from "./adoption";
import type { CallContext, Lifecycle } from "../lifecycle";
import { applyTimeoutProblems, applyTimeoutSeconds, deleteOwned, leadsElsewhere, ORPHANS } from "./owning";
import { namespaceArgs, type ParsedNamespaceArgs } from "./owning-args";
import { inputsChanged, type NamespaceState } from "../state";
import { hasUnknown } from "../../policy/validation";
import { withCluster, withNewCluster } from "../../stack/connect";

type NamespaceInputs = Inputs<ParsedNamespaceArgs> & OwningInputs;

/** The namespace carries its owner's id, so that a rename shows in the cluster itself. */
export const namespace: Lifecycle<ParsedNamespaceArgs, NamespaceState> = {
  args: namespaceArgs,
  check: applyTimeoutProblems,

  async diff(olds, news, call) {
    const { name } = Object((news.args as Partial<ParsedNamespaceArgs>).metadata) as { name?: string };
    if (name !== undefined && !hasUnknown(name) && name !== olds.args.metadata.name)
      return { changes: true, replaces: ["args"] };
    if (await leadsElsewhere(olds, news, call)) return { changes: true, replaces: ["connection"] };
    return { changes: olds.drifted || inputsChanged(olds, news) };
  },

  create(given, call, id) {
    const inputs = given as NamespaceInputs;
    const { stack } = inputs;
    const owner: Owner = {
      label: NAMESPACE_ID,
      id,
      title: titleOf(inputs),
      stack,
      fieldManager: fieldManagerOf(stack),
    };
    return withNewCluster(inputs.connection, call, (cluster, identity) =>
      apply(cluster, call, { ...inputs, identity, owner }, "create"),
    );
  },

  update({ identity, owner, uid }, given, call) {
    const state = { ...(given as NamespaceInputs), identity, uid, owner: { ...owner, title: titleOf(given) } };
    return withCluster(state, call, (cluster) => apply(cluster, call, state, "update"));
  },

  async read(state, call) {
    const { name } = state.args.metadata;
    const live = await withCluster(state, call, ({ reader }) => readNamespace(reader, name));
    const drifted = live?.uid !== state.uid || isTerminating(live) || !hasOwnerLabel(live);
    if (drifted) call.log.warn(`Namespace ${name} is missing or replaced; the next \`pulumi up\` restores it.`);
    return { ...state, drifted };
  },

  planDelete({ args, owner, uid }, { policy }) {
    const { name } = args.metadata;
    const title = `Namespace ${name}`;
    if (args.deletionPolicy === "orphan") return { title, idleBecause: ORPHANS };
    return { title, request: { target: namespaceTarget(owner, { name, uid }, true), policy } };
  },

  async delete(state, call) {
    const { owner, uid } = state;
    const { name } = state.args.metadata;
    await deleteOwned(state, call, `Namespace ${name}`, (session, options) =>
      deleteNamespace(session, owner, { name, uid }, options),
    );
  },
};

function titleOf({ name }: Inputs<ParsedNamespaceArgs>): string {
  return `Namespace component ${name}`;
}

async function apply(
  cluster: Cluster,
  call: CallContext,
  state: Omit<NamespaceState, "uid" | "drifted"> & { uid?: string },
  verb: "create" | "update",
): Promise<NamespaceState> {
  const { metadata, adopt = false } = state.args;
  const timeoutSeconds = applyTimeoutSeconds(state, verb, call) ?? DEFAULT_POLICY.timeoutSeconds;
  const beforeAdopting = (live: LiveObject): Promise<void> => assertRetained([live], state.stack, call);
  const request = {
    metadata,
    adopt,
    uid: state.uid,
    timeoutSeconds,
    beforeAdopting,
    isInStack: membershipIn(state.stack, call),
  };
  const { uid } = await applyNamespace({ cluster, log: call.log }, state.owner, request);
  return { ...state, uid, drifted: false };
}
