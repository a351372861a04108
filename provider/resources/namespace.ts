import { z } from "zod";
import { fieldManagerOf, hasOwnerLabel, NAMESPACE_ID, type Owner } from "../applyset/owner";
import type { Cluster } from "../cluster/index";
import { SYSTEM_NAMESPACES } from "../objects/kinds";
import { isTerminating } from "../objects/object";
import { withCluster, withNewCluster } from "./cluster-access";
import { namespaceName } from "./common-args";
import type { CallContext, Lifecycle } from "./lifecycle";
import {
  applyTimeoutProblems,
  applyTimeoutSeconds,
  deleteOwned,
  leadsElsewhere,
  owningArgs,
  type OwningInputs,
} from "./owning";
import { inputsChanged, type Inputs, type State } from "./state";
import { hasUnknown } from "./validation";

const texts = z.record(z.string(), z.string()).optional();
const namespaceArgs = owningArgs.extend({
  metadata: z.strictObject({
    name: namespaceName.refine(
      (name) => !SYSTEM_NAMESPACES.includes(name),
      `must not be one of Kubernetes' own namespaces (${SYSTEM_NAMESPACES.join(", ")}), which cannot be torn down`,
    ),
    labels: texts,
    annotations: texts,
  }),
});

type NamespaceArgs = z.infer<typeof namespaceArgs>;
type NamespaceInputs = Inputs<NamespaceArgs> & OwningInputs;

export interface NamespaceState extends State<NamespaceArgs>, OwningInputs {
  owner: Owner;
  uid: string;
  /** The last refresh found it missing, going, replaced or unlabelled. */
  drifted: boolean;
}

/** The namespace carries its owner's id, so that a rename shows in the cluster itself. */
export const namespace: Lifecycle<NamespaceArgs, NamespaceState> = {
  args: namespaceArgs,
  check: applyTimeoutProblems,

  async diff(olds, news) {
    const { name } = Object((news.args as Partial<NamespaceArgs>).metadata) as { name?: string };
    if (name !== undefined && !hasUnknown(name) && name !== olds.args.metadata.name)
      return { changes: true, replaces: ["args"] };
    if (await leadsElsewhere(olds, news)) return { changes: true, replaces: ["connection"] };
    return { changes: olds.drifted || inputsChanged(olds, news) };
  },

  create(given, step, id) {
    const inputs = given as NamespaceInputs;
    const { stack } = inputs;
    const owner: Owner = {
      label: NAMESPACE_ID,
      id,
      title: titleOf(inputs),
      stack,
      fieldManager: fieldManagerOf(stack),
    };
    return withNewCluster(inputs.connection, (cluster, identity) =>
      apply(cluster, step, { ...inputs, identity, owner }, "create"),
    );
  },

  update({ identity, owner, uid }, given, step) {
    const state = { ...(given as NamespaceInputs), identity, uid, owner: { ...owner, title: titleOf(given) } };
    return withCluster(state, step, (cluster) => apply(cluster, step, state, "update"));
  },

  async read(state, step) {
    const { readNamespace } = await import("../applyset/index.js");
    const { name } = state.args.metadata;
    const live = await withCluster(state, step, ({ reader }) => readNamespace(reader, name));
    const drifted = live?.uid !== state.uid || isTerminating(live) || !hasOwnerLabel(live);
    if (drifted) step.log.warn(`Namespace ${name} is missing or replaced; the next \`pulumi up\` restores it.`);
    return { ...state, drifted };
  },

  async delete(state, step) {
    const { deleteNamespace } = await import("../applyset/index.js");
    const { owner, uid } = state;
    const { name } = state.args.metadata;
    await deleteOwned(state, step, `Namespace ${name}`, (session, options) =>
      deleteNamespace(session, owner, { name, uid }, options),
    );
  },
};

function titleOf({ name }: Inputs<NamespaceArgs>): string {
  return `Namespace component ${name}`;
}

async function apply(
  cluster: Cluster,
  step: CallContext,
  state: Omit<NamespaceState, "uid" | "drifted"> & { uid?: string },
  call: "create" | "update",
): Promise<NamespaceState> {
  const { applyNamespace } = await import("../applyset/index.js");
  const { metadata, adopt = false } = state.args;
  const request = { metadata, adopt, uid: state.uid, timeoutSeconds: applyTimeoutSeconds(state, call, step) };
  const { uid } = await applyNamespace({ cluster, log: step.log }, state.owner, request);
  return { ...state, uid, drifted: false };
}
