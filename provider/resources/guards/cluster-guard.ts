// What a ClusterGuard does in an update. It has two resources: the guard, which depends on the whole stack and drains,
// and its backstop, which exists as soon as the cluster does and can only refuse.
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { UNIDENTIFIED } from "../../cluster/identity";
import type { Reader } from "../../cluster/index";
import type { ClusterBinding, ClusterGuardState, Inputs } from "../../objects/stored";
import { messageOf } from "../../objects/unknown-values";
import { checkedText, commonArgs, externalArgs } from "../../policy/common-args";
import { policyOf } from "../../policy/policy";
import { hasUnknown } from "../../policy/validation";
import { kubectlFlags } from "../../policy/rerun";
import { noticeText } from "../../report/advice";
import { decisionParagraphs } from "../../report/decisions";
import { plain } from "../../report/plain-text";
import { apiServerOf, bindCluster } from "../../stack/cluster-binding";
import { withCluster, withNewCluster } from "../../stack/connect";
import { absentControllersIn, stackLabelOf, storedClusterOf } from "../../stack/guarded-cluster";
import { readOwnStack } from "../../stack/own-stack";
import { inSameCluster } from "../../stack/successors";
import { nameInUrn, parseUrn } from "../../stack/urn";
import { clusterWiringWarnings } from "../../stack/wiring";
import { blockWarnings, liftBlockOfStack, planTeardown } from "../../teardown/index";
import type { CallContext, Diff, Lifecycle } from "../lifecycle";
import { connectionChanged, inputsChanged } from "../state";
import { deleteClusterGuard, plannedDeleteOf } from "./cluster-delete";
import { withMoveAdvice } from "./guard";

const NOT_A_CLUSTER = "must be the Pulumi resource that creates the cluster, and not its name, kubeconfig or provider";

const NO_CONNECTION =
  "Nothing says how to reach the cluster, which has no kubeconfig among its outputs. A ClusterGuard never uses the " +
  "current kubeconfig context, which may be any cluster. Give it the provider option, with a provider that has its " +
  "own kubeconfig or context, or the kubeconfig or context argument";

/** A new cluster may not answer until later resources exist. Neither the backstop nor a report may delay an update long. */
const BRIEF_PATIENCE_SECONDS = 5;
const MOST_REPORT_MS = 20_000;

const args = commonArgs.omit({ namespaces: true, labelSelector: true, outOfScope: true }).extend({
  /** The URN of the cluster's resource. */
  cluster: z
    .string({ error: ({ input }) => (input === undefined ? undefined : NOT_A_CLUSTER) })
    .refine(
      (urn) => urn.startsWith("urn:pulumi:") && !/^pulumi:(providers|pulumi):/.test(parseUrn(urn).type),
      NOT_A_CLUSTER,
    ),
  server: checkedText((text) =>
    /^https?:\/\/[^@]+$/.test(text) && URL.canParse(text) ? undefined : "must be a URL, such as https://127.0.0.1:8443",
  ).optional(),
  ...externalArgs,
});

type Args = z.infer<typeof args>;
type GuardState = ClusterGuardState<Args>;

/** `__cluster` lists the cluster's parts with their ids. Pulumi makes it unknown before it deletes the cluster first. */
type GuardInputs<Given = Args> = Inputs<Given> & { __cluster?: unknown };

export const clusterGuard: Lifecycle<Args, GuardState> = {
  args,
  check: ({ connection }) => ((connection.kubeconfig ?? connection.context) === undefined ? [NO_CONNECTION] : []),
  guarded: () => ({ wholeCluster: {} }),

  async diff(olds, news, call) {
    const { log, view, operation } = call;
    const diff = diffOf(olds, news);
    if (diff.replaces?.includes("cluster")) {
      log.warn(
        `If cluster ${nameInUrn(olds.args.cluster)} is being replaced, this guard refuses to let the old one go while ` +
          "that holds disks, load balancers or other things outside itself. An update never drains by itself.",
      );
    }
    // Without an id to follow, a new connection is the only sign of a new cluster. In the same cluster this does no harm.
    const isUntracked = olds.boundTo?.id === undefined && connectionChanged(olds.connection, news.connection);
    if (isUntracked) return { changes: true, replaces: ["connection"] };
    // What a destroy would ask changes with the cluster's contents, and an unchanged guard gets no later call.
    if (!diff.changes && view?.isPreview === false && operation.kind === "up") {
      const signal = AbortSignal.any([call.signal, AbortSignal.timeout(MOST_REPORT_MS)]);
      const access = { ...call, signal, patienceSeconds: BRIEF_PATIENCE_SECONDS };
      await withCluster(olds, access, ({ reader }) => reportRefusals(reader, olds, call)).catch((error) =>
        warnUnchecked(error, call),
      );
    }
    return diff;
  },

  create: (inputs, call) => bind(inputs, undefined, call, describe),

  async update(olds, news, call) {
    if (!connectionChanged(olds.connection, news.connection))
      await withCluster(olds, call, () => Promise.resolve()).catch((error: Error) => withMoveAdvice(error, news, call));
    return bind(news, olds, call, describe);
  },

  planDelete: plannedDeleteOf,
  delete: deleteClusterGuard,
};

export const clusterGuardBackstop: Lifecycle<Args, GuardState> = {
  args,
  afterCheck: liftOrMentionBlock,
  diff: diffOf,
  create: (inputs, call) => bindIfPossible(inputs, undefined, call),
  update: (olds, news, call) => bindIfPossible(news, olds, call),
  planDelete: plannedDeleteOf,
  delete: deleteClusterGuard,
};

/** A replacement gives the old guard, with the old credentials, a delete that comes before the old cluster's. */
function diffOf(olds: GuardState, { __cluster, ...news }: GuardInputs<Record<string, unknown>>): Diff {
  const { boundTo } = olds;
  const part = boundTo && partWithIdOf(boundTo, __cluster);
  const isReplaced = boundTo?.id !== undefined && !part && !isDeepStrictEqual(__cluster, []);
  if (isReplaced || hasUnknown(__cluster)) return { changes: true, replaces: ["cluster"] };
  const needsBinding = boundTo ? part !== undefined && part.urn !== boundTo.urn : olds.type === "ClusterGuard";
  return { changes: needsBinding || inputsChanged(olds, news) };
}

/** A rename changes a resource's URN, and keeps its type and its id. */
function partWithIdOf({ urn, id }: ClusterBinding, parts: unknown): ClusterBinding | undefined {
  const { type } = parseUrn(urn);
  const all = Array.isArray(parts) && id !== undefined ? (parts as ClusterBinding[]) : [];
  const alike = all.filter((part) => part.id === id && parseUrn(part.urn).type === type);
  return alike.find((part) => part.urn === urn) ?? alike[0];
}

/** Records the cluster that the connection leads to, once that is proved to be the guard's `cluster`. */
function bind(
  { __cluster, ...inputs }: GuardInputs,
  olds: GuardState | undefined,
  call: CallContext & { patienceSeconds?: number },
  afterwards?: typeof describe,
): Promise<GuardState> {
  return withNewCluster(inputs.connection, call, async ({ reader }, identity) => {
    const { view } = call;
    const request = { ...view?.cluster, cluster: inputs.args.cluster, statedUrl: inputs.args.server };
    // What has been proved stays proved, even if the stack has gained a second cluster since.
    const isSame = olds && olds.args.server === inputs.args.server && inSameCluster(olds, { identity });
    const proved = isSame && olds.boundTo && partWithIdOf(olds.boundTo, __cluster);
    const stack = view && !proved ? await readOwnStack(call, view.stack).catch(() => undefined) : undefined;
    const boundTo = proved || bindCluster({ ...request, server: await apiServerOf(reader) }, stack);
    if ("problem" in boundTo) {
      throw new Error(
        `${boundTo.problem}\nA destroy could drain the wrong cluster, so check the guard's provider or kubeconfig. If ` +
          `the connection is right, as through a tunnel, say so with the argument server: "${reader.server}".`,
      );
    }
    const state = { ...inputs, identity, boundTo };
    await afterwards?.(reader, state, call);
    return state;
  });
}

/** The guard itself comes later, and reports whatever is still wrong by then. */
function bindIfPossible(given: GuardInputs, olds: GuardState | undefined, call: CallContext): Promise<GuardState> {
  const inputs = { ...given, __cluster: undefined };
  return bind(given, olds, { ...call, patienceSeconds: BRIEF_PATIENCE_SECONDS }).catch(() => ({
    ...inputs,
    identity: olds?.identity ?? { ...UNIDENTIFIED, recordedAt: Date.now() },
    boundTo: olds?.boundTo,
  }));
}

/** A destroy that failed after its drain has left creation blocked. The backstop's check is the earliest call of an update. */
async function liftOrMentionBlock({ connection, logUrn }: Inputs, call: CallContext): Promise<void> {
  const { log, view } = call;
  if (hasUnknown(connection)) return;
  await withNewCluster(connection, { ...call, patienceSeconds: BRIEF_PATIENCE_SECONDS }, async (cluster) => {
    const isLifted =
      !view?.isPreview &&
      (await liftBlockOfStack(cluster, stackLabelOf(logUrn)).catch((error: Error) => log.warn(error.message)));
    if (isLifted) return log.info("Lifted the block on creation that an earlier destroy of this stack had left.");
    for (const block of await blockWarnings(cluster.reader))
      log.warn(noticeText(block, kubectlFlags(connection, call)));
  }).catch(() => {
    // A cluster that does not answer yet has no block, and the guard itself reports a connection that does not work.
  });
}

async function describe(reader: Reader, state: GuardState, call: CallContext): Promise<void> {
  call.log.info(`Guards cluster ${nameInUrn(state.boundTo?.urn ?? state.args.cluster)} at ${reader.server}.`);
  await reportRefusals(reader, state, call).catch((error) => warnUnchecked(error, call));
}

/** Says what would stop a destroy if it ran now. */
async function reportRefusals(reader: Reader, state: GuardState, call: CallContext): Promise<void> {
  const { log, overrides, view } = call;
  const policy = policyOf(state, overrides, true);
  const exported = view?.isWholeProgram === false ? await readOwnStack(call, view.stack) : undefined;
  const cluster = exported && storedClusterOf(exported, state);
  if (view && cluster) for (const text of clusterWiringWarnings(exported, cluster, state, view)) log.warn(text);
  const rough = await planTeardown(reader, { target: { wholeCluster: {} }, policy });
  if (!view || rough.refusals.length + absentControllersIn(rough).length === 0) return;
  // The stack's own objects need no consent. A large state is slow to export, so it is read only when that matters.
  const stack = exported ?? (await readOwnStack(call, view.stack));
  const target = { wholeCluster: { stack: stack.objectsByFate(state) } };
  const plan = await planTeardown(reader, { target, policy: { ...policy, uidsInState: stack.uids } });
  const decisions = decisionParagraphs(plan.refusals, "arguments").flat();
  if (decisions.length > 0) log.info(["A destroy would now stop and ask about these.", ...decisions].join("\n"));
  // Other stacks are expected to have objects here until they are destroyed.
  const refusals = plan.refusals.filter(({ decision, code }) => !decision && code !== "managed");
  const obstacles = [...refusals.map(({ cause }) => cause), ...absentControllersIn(plan)];
  if (obstacles.length > 0)
    log.warn(["A destroy could not finish now:", ...obstacles.map((text) => `- ${plain(text)}`)].join("\n"));
}

function warnUnchecked(error: unknown, { log }: CallContext): void {
  log.warn(`Could not check what a destroy would do: ${messageOf(error)}`);
}
