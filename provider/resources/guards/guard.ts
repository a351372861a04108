import { isDeepStrictEqual } from "node:util";
import type { z } from "zod";
import type { Cluster } from "../../cluster/index";
import { SharedLists } from "../../cluster/shared-lists";
import type { TeardownEvent } from "../../contract/events";
import type { Target } from "../../contract/request";
import type { Inputs, State } from "../../objects/stored";
import { messageOf } from "../../objects/unknown-values";
import { renderCoverage } from "../../report/plan";
import { describeTarget, planOn, scanFor } from "../../teardown/index";
import { withClusterToDelete } from "../cluster-access";
import type { CommonArgs } from "../../policy/common-args";
import type { CallContext, Lifecycle } from "../lifecycle";
import { policyOf } from "../../policy/policy";
import { skipCommand } from "../../policy/rerun";
import { connectionChanged } from "../state";
import { inSameCluster } from "../../stack/successors";
import { asDestroyed, runTeardown, sparingRetained } from "../teardown-run";
import { withCluster, withNewCluster } from "../../stack/connect";

/** All that tells one guard from another. */
export interface GuardKind<Args> {
  args: z.ZodType<Args>;
  check?: (inputs: Inputs) => string[];
  /** With its lists sorted, so that equal targets compare equal. */
  target: (args: Args) => Target;
  title: (args: Args) => string;
}

/** A guard writes nothing until its delete, which returns once nothing needs the controller. */
export function guardLifecycle<Args extends CommonArgs>(kind: GuardKind<Args>): Lifecycle<Args> {
  const create = (inputs: Inputs<Args>, call: CallContext): Promise<State<Args>> =>
    withNewCluster(inputs.connection, call, async (cluster, identity) => {
      await describe(cluster, kind, inputs.args, call);
      return { ...inputs, identity };
    });

  return {
    args: kind.args,
    check: kind.check,
    guarded: kind.target,
    create,

    async update(olds, news, call) {
      if (connectionChanged(olds.connection, news.connection)) {
        const moved = await create(news, call);
        if (!inSameCluster(olds, moved)) {
          call.log.warn(
            `The connection now leads to another cluster, ${moved.identity.server}. A destroy will act there.`,
          );
        }
        return moved;
      }
      await withCluster(olds, call, (cluster) => describe(cluster, kind, news.args, call)).catch((error: Error) =>
        withMoveAdvice(error, news, call),
      );
      return { ...news, identity: olds.identity };
    },

    planDelete: (state, { policy, stack }) => ({
      title: kind.title(state.args),
      request: { target: sparingRetained(asDestroyed(kind.target(state.args)), stack, state), policy },
    }),

    async delete(state, call, successors) {
      const target = kind.target(state.args);
      if (successors.some(({ args }) => isDeepStrictEqual(kind.target(args), target))) return;
      const drained = call.wholeDestroy ? asDestroyed(target) : target;
      const lists = new SharedLists(JSON.stringify([state.connection, call.overrides.kubeconfig]));
      const onEvent = ({ type }: TeardownEvent): void => void (type === "planned" && lists.leave());
      await withClusterToDelete(state, call, async (cluster) => {
        const sharing = { ...cluster, reader: lists.over(cluster.reader) };
        await runTeardown(sharing, call, { state, target: drained, title: kind.title(state.args), onEvent });
      }).finally(() => lists.leave());
    },
  };
}

/** Says what the guard will answer for, so that a typo does not pass for a clean drain. */
async function describe<Args extends CommonArgs>(
  { reader }: Cluster,
  kind: GuardKind<Args>,
  args: Args,
  call: CallContext,
): Promise<void> {
  const { log } = call;
  const [target, title] = [kind.target(args), kind.title(args)];
  try {
    const overrides = { ...call.overrides, dependents: "delete", volumes: "delete", external: "delete" } as const;
    const request = { target, policy: policyOf({ args }, overrides, true) };
    const miswiring = await call.wiringCheck();
    const { info, warnings } = await scanFor(reader, request, (world) => {
      const notes = describeTarget(world, target);
      return {
        info: [renderCoverage(planOn(world, request), title), ...notes.info.map(({ text }) => text)],
        warnings: [...notes.warnings.map(({ text }) => text), ...miswiring(world, request)],
      };
    });
    log.info(info.join(" "));
    for (const warning of warnings) log.warn(warning);
  } catch (error) {
    log.warn(`Could not check what this guard answers for: ${messageOf(error)}`);
  }
}

/** An unchanged connection that leads elsewhere is more often a mistake than a rebuilt cluster, so the user decides. */
export function withMoveAdvice(error: Error, { logUrn }: Pick<Inputs, "logUrn">, call: CallContext): never {
  if (error.name !== "WrongClusterError") throw error;
  const replay = [...(call.operation.replay ?? ["pulumi", "up"]), `--replace=${logUrn}`];
  const command = skipCommand({ ...call, operation: { ...call.operation, replay } });
  const advice = [
    "If that is a mistake, correct the kubeconfig or its context.",
    "If the cluster was rebuilt, move the guard to the new one. Nothing then cleans up what the old one left:",
    `  ${command}`,
  ];
  throw new Error([error.message, "", ...advice].join("\n"), { cause: error });
}
