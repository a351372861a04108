// The commands that a preview of a whole destroy offers.
import { isDeepStrictEqual } from "node:util";
import type { PlanSummary, Remedy } from "../contract/events";
import { merged } from "../contract/policy-table";
import type { Policy } from "../contract/request";
import type { State } from "../objects/stored";
import type { StackCommands } from "../report/stack-plan";
import type { CommonArgs } from "./common-args";
import type { Operation } from "../stack/operation";
import { envOf, overridesFor, settingsIn, type Variables } from "./overrides";
import { policyOf } from "./policy";
import { kubectlFlags, replayWith, rerunCommand, variablesOf, type Circumstances } from "./rerun";

/** A component that has a plan, and the means to plan it again on the same scan. */
export interface Planned {
  urn: string;
  state: State<CommonArgs>;
  planUnder: (policy: Policy) => PlanSummary;
}

export function stackCommands(
  planned: readonly Planned[],
  operation: Operation,
  env: NodeJS.ProcessEnv,
): StackCommands {
  const callOf = (name: string): Circumstances => ({
    ...{ name, operation, env, wholeDestroy: true },
    overrides: overridesFor(name, env),
  });
  const releasesOf = (names: readonly string[]): Policy["releaseFinalizers"] =>
    planned
      .filter(({ state }) => names.includes(state.name))
      .flatMap(({ state }) => policyOf(state, overridesFor(state.name, env), true).releaseFinalizers);

  return {
    lift(remedies) {
      const names = [...remedies.keys()];
      const call = callOf(names[0] ?? "");
      const releasing = releasesOf(names);
      if (names.length === 1) return rerunCommand(call, remedies.get(call.name), releasing);

      const union = merged(...remedies.values());
      const { ONLY, SKIP, DESTROY, ...inForce } = call.overrides.all;
      // Overrides that reach every component must go on doing so.
      const isForAll = ONLY === undefined && Object.keys(inForce).length > 0;
      const only = isForAll ? undefined : [...new Set([...(ONLY ? [ONLY] : []), ...names])].join(",");
      const variables = {
        ONLY: only,
        ...inForce,
        ...variablesOf(union, { ...settingsIn(inForce), releaseFinalizers: releasing }),
        SKIP,
        DESTROY,
      };
      const isExact = planned.every((one) => doesTheSame(one, remedies.get(one.state.name), variables, env));
      return isExact ? replayWith(call, variables) : undefined;
    },

    kubectlFlags({ urn, name }) {
      const connection = planned.find((one) => one.urn === urn)?.state.connection ?? {};
      return kubectlFlags(connection, callOf(name));
    },
  };
}

/**
 * One command gives the same overrides to all components that it names. A consent that one of them needs must not make
 * another delete what it would have kept.
 */
function doesTheSame(
  { state, planUnder }: Planned,
  remedy: Remedy | undefined,
  shared: Variables,
  env: NodeJS.ProcessEnv,
): boolean {
  const overrides = overridesFor(state.name, env);
  const own = { ...overrides.variables, ...variablesOf(remedy ?? {}, overrides) };
  const policyWith = (variables: Variables): Policy =>
    policyOf(state, overridesFor(state.name, envOf(variables)), true);
  const [needed, given] = [policyWith(own), policyWith(shared)];
  if (isDeepStrictEqual(needed, given)) return true;
  const effectOf = ({ uids, refusals, hooks }: PlanSummary): unknown => [new Set(uids), refusals.length, hooks];
  return isDeepStrictEqual(effectOf(planUnder(needed)), effectOf(planUnder(given)));
}
