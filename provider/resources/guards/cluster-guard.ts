import { z } from "zod";
import type { Target } from "../../contract/request";
import type { State } from "../../objects/stored";
import { listed } from "../../objects/text";
import { planTeardown } from "../../teardown/index";
import { withClusterToDelete } from "../cluster-access";
import { whyClusterStays } from "../../stack/cluster-fate";
import { finalFateOf, findCluster } from "./cluster-guard-state";
import { commonArgs, externalArgs } from "../../policy/common-args";
import { guardLifecycle } from "./guard";
import type { CallContext, Lifecycle } from "../lifecycle";
import { policyOf } from "../../policy/policy";
import { skipAdvice } from "../refusal-advice";
import { skipCommand } from "../../policy/rerun";
import { type Stack } from "../../stack/stack";
import { runTeardown } from "../teardown-run";
import { nameInUrn, parseUrn } from "../../stack/urn";
import { readOwnStack } from "../../stack/own-stack";

const NOT_A_CLUSTER = "must be the Pulumi resource that creates the cluster, and not its name, kubeconfig or provider";

const args = commonArgs.omit({ namespaces: true, labelSelector: true, outOfScope: true }).extend({
  /** The URN of the cluster's resource. */
  cluster: z
    .string({ error: ({ input }) => (input === undefined ? undefined : NOT_A_CLUSTER) })
    .refine(
      (urn) => urn.startsWith("urn:pulumi:") && !/^pulumi:(providers|pulumi):/.test(parseUrn(urn).type),
      NOT_A_CLUSTER,
    ),
  ...externalArgs,
});

type Args = z.infer<typeof args>;

const TITLE = "what the cluster holds outside itself";

const MANAGED_ADVICE = [
  "What another stack manages is not deleted by the program's policies. Destroy that stack first.",
  "If this stack retains it and declares it below the guard, Pulumi has forgotten it already. Move it above the guard.",
];

/** It records its cluster as every guard does. Only its delete differs. */
export const clusterGuard: Lifecycle<Args> = {
  ...guardLifecycle({ args, target: () => ({ wholeCluster: {} }), title: () => TITLE }),

  check: ({ connection }) =>
    connection.kubeconfig === undefined && connection.context === undefined
      ? [
          "A ClusterGuard never uses the current kubeconfig context, which may be any cluster. Give it the provider " +
            "option, with a provider that has its own kubeconfig or context, or the kubeconfig or context argument",
        ]
      : [],

  intentOf(state, { stack, policy }) {
    const idleBecause = whyIdle(stack, state);
    if (idleBecause !== undefined) return { title: TITLE, idleBecause };
    assertNothingProtected(stack);
    return { title: TITLE, request: { target: targetOf(stack, state), policy } };
  },

  async delete(state, call, successors) {
    if (successors.length > 0) return;
    const { kind, whole } = call.operation;
    // The override vouches only for a command line that could not be read.
    const isWholeDestroy = kind === "unknown" ? call.overrides.destroy : kind === "destroy" && whole;
    const stack = await stackOrRefusal(state, call);
    if (isWholeDestroy) assertNothingProtected(stack);
    const idleBecause = whyIdle(stack, state);
    if (idleBecause !== undefined) return call.log.warn(`Nothing was deleted: ${idleBecause}.`);

    await withClusterToDelete(state, call, async (cluster) => {
      if (findCluster(stack, state.args.cluster) === undefined) {
        const name = nameInUrn(state.args.cluster);
        throw refusal(
          call,
          `The stack has no resource ${name} any more. If that was renamed, run \`pulumi up\` first.`,
        );
      }
      const target = targetOf(stack, state);
      if (isWholeDestroy)
        return void (await runTeardown(cluster, call, { state, target, title: TITLE, managedAdvice: MANAGED_ADVICE }));
      // Pulumi may be about to delete the cluster all the same, so the guard does not go silently while it has work.
      const { stages, refusals } = await planTeardown(cluster.reader, {
        target,
        policy: policyOf(state, call.overrides, false),
      });
      if (stages.length > 0 || refusals.length > 0)
        throw new Error(
          `The cluster still holds things outside itself. Nothing was deleted by this guard.\n${skipAdvice(call)}`,
        );
    });
  },
};

function targetOf(stack: Stack, state: State<Args>): Target {
  return { wholeCluster: { stack: stack.objectsByFate(state) } };
}

function whyIdle(stack: Stack, { args }: State<Args>): string | undefined {
  const cluster = findCluster(stack, args.cluster);
  if (cluster === undefined) return undefined;
  const parts = cluster.custom ? [cluster] : stack.descendantsOf(cluster).filter(({ custom }) => custom);
  const why = whyClusterStays(parts.map((part) => ({ type: part.type, fate: finalFateOf(stack, part) })));
  return why && `cluster ${nameInUrn(cluster.urn)} stays, because ${why}`;
}

/** `pulumi destroy --skip-preview` deletes all that it can before it stops at a protected resource. */
function assertNothingProtected(stack: Stack): void {
  const names = stack.resources.filter(({ protect }) => protect).map(({ urn }) => nameInUrn(urn));
  if (names.length === 0) return;
  throw new Error(
    `This destroy cannot finish, because the stack protects ${listed([...new Set(names)])}. Nothing was deleted by this guard.\n` +
      "If the cluster is meant to go, lift the protection with `pulumi state unprotect`, and destroy again.",
  );
}

/** Options can change after `pulumi up`, so only the state shows what this destroy deletes. */
function stackOrRefusal(state: State<Args>, call: CallContext): Promise<Stack> {
  return readOwnStack(call, state).catch((error: Error) => {
    const problem = `The stack's state cannot be read, so it is unknown whether the cluster goes: ${error.message}`;
    throw refusal(call, problem, error);
  });
}

function refusal(call: CallContext, problem: string, cause?: Error): Error {
  const lines = [
    problem,
    `Nothing was deleted by this guard. To forget ${call.name} and leave the cluster as it is:`,
    `  ${skipCommand(call)}`,
  ];
  return new Error(lines.join("\n"), { cause });
}
