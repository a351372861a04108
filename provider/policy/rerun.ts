import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Remedy } from "../contract/events";
import { forcingWords, merged, POLICIES, type Settings } from "../contract/policy-table";
import type { FinalizerRelease } from "../contract/policy-text";
import type { Connection } from "../objects/stored";
import { shellCommand } from "../report/shell";
import { replayedVariables, type Operation } from "../stack/operation";
import { envOf, OVERRIDABLE, PREFIX, settingsIn, type Overrides, type Variables } from "./overrides";

/** These stand in a printed command for what only the user knows. */
const SOME_KUBECONFIG = "KUBECONFIG_OF_THIS_CLUSTER";
export const SOME_CONTEXT = "CONTEXT_OF_THE_CLUSTER";

/** What a printed Pulumi command must know of the call that prints it. */
export interface Circumstances {
  /** The component's name. */
  name: string;
  operation: Operation;
  overrides: Overrides;
  wholeDestroy: boolean;
  env: NodeJS.ProcessEnv;
}

/** The user's command again, with a change of policy for this component alone. Undefined if it would have no effect. */
export function rerunCommand(
  call: Circumstances,
  remedy: Remedy = {},
  releasing: readonly FinalizerRelease[] = [],
): string | undefined {
  const forces = POLICIES.some((row) => forcingWords(row, remedy).length > 0);
  if (forces && !call.wholeDestroy) return undefined;
  return commandWith(call, variablesOf(remedy, { ...call.overrides, releaseFinalizers: releasing }));
}

/** The user's command again, treating this component as a whole destroy would. */
export function drainCommand(call: Circumstances, remedy: Remedy = {}, releasing: readonly FinalizerRelease[]): string {
  const { DESTROY } = call.overrides.variables;
  return commandWith(call, {
    ...variablesOf(remedy, { ...call.overrides, releaseFinalizers: releasing }),
    DESTROY: DESTROY === undefined ? call.name : `${DESTROY},${call.name}`,
  });
}

/** The variables that make this change of policy. One that holds a list must repeat what is in force already. */
export function variablesOf(remedy: Remedy, inForce: Settings): Variables {
  const changed = OVERRIDABLE.filter(({ write }) => write(remedy).length > 0);
  return Object.fromEntries(changed.map(({ variable, write }) => [variable, write(merged(inForce, remedy)).join(",")]));
}

/** The user's command again, forgetting this component without touching the cluster. */
export function skipCommand(call: Circumstances): string {
  const { SKIP } = call.overrides.variables;
  return commandWith(call, { SKIP: SKIP === undefined ? call.name : `${SKIP},${call.name}` });
}

/** The user's command again, forgetting whatever has no cluster. Every component prints the same one. */
export function forgetUnreachableCommand(call: Circumstances): string {
  return replayWith(call, call.overrides.all, { PULUMI_K8S_DELETE_UNREACHABLE: "true" });
}

/** The user's command again, with these variables on top of those in force. */
export function commandWith(call: Circumstances, changes: Variables): string {
  return replayWith(call, variablesWith(call, defined(changes)));
}

/** The user's command again, with exactly these overrides. */
export function replayWith(call: Circumstances, variables: Variables, others: Record<string, string> = {}): string {
  const env = { ...others, ...envOf(variables), ...replayedVariables(call.env) };
  const { replay } = call.operation;
  return replay ? shellCommand(replay, env) : `${shellCommand(["pulumi"], env)} ... (the same arguments as before)`;
}

/** There is one `ONLY` for all overrides, so a command that changes this component's takes away the others'. */
export function restraintWarning(call: Circumstances): string[] {
  const restraints = restraintsOnOthers(call);
  if (restraints.length === 0) return [];
  return [
    `Careful: a command below that limits the overrides to ${call.name} lifts ${restraints.join(" and ")} from the ` +
      "other components. They then delete whatever the program lets them.",
  ];
}

/** The overrides in force that may be all that stops another component from deleting. */
function restraintsOnOthers({ name, overrides: { all }, wholeDestroy }: Circumstances): string[] {
  if (!wholeDestroy || all.ONLY === name) return [];
  const settings = settingsIn(all);
  return OVERRIDABLE.filter((row) => row.values && row.write(settings).length > forcingWords(row, settings).length).map(
    ({ variable }) => `${PREFIX}${variable}=${all[variable]}`,
  );
}

function variablesWith(call: Circumstances, changes: Variables): Variables {
  const changesNoPolicy = Object.keys(changes).every((key) => key === "SKIP");
  if (changesNoPolicy && restraintsOnOthers(call).length > 0) return { ...call.overrides.all, ...changes };
  const { SKIP, DESTROY, ...policies } = { ...carried(call), ...changes };
  delete policies.ONLY;
  const ONLY = Object.keys(policies).length > 0 ? call.name : undefined;
  return defined({ ONLY, ...policies, SKIP, DESTROY });
}

/** What makes a printed kubectl command reach the component's cluster, or else fail: never another cluster. */
export function kubectlFlags(
  connection: Connection,
  { overrides, env }: { overrides: Pick<Overrides, "kubeconfig">; env: NodeJS.ProcessEnv },
): string[] {
  const { context, cluster } = connection;
  const given = overrides.kubeconfig ?? connection.kubeconfig;
  const isAmbient = given === undefined || given === env.KUBECONFIG;
  const kubeconfig = isAmbient ? undefined : existsSync(given) ? resolve(given) : SOME_KUBECONFIG;
  return Object.entries({ kubeconfig, context, cluster }).flatMap(([flag, value]) =>
    value === undefined ? [] : [`--${flag}`, value],
  );
}

/** The same for k8s-teardown. It has no flag that picks another cluster than the context's, so that gets placeholders. */
export function commandFlags(connection: Connection, call: Parameters<typeof kubectlFlags>[1]): string[] {
  if (connection.cluster === undefined) return kubectlFlags(connection, call);
  return ["--kubeconfig", SOME_KUBECONFIG, ...(connection.context === undefined ? [] : ["--context", SOME_CONTEXT])];
}

/** Outside a whole destroy, the overrides that had no effect are not repeated. */
export function carried({ overrides, wholeDestroy }: Circumstances): Variables {
  if (wholeDestroy) return defined(overrides.variables);
  const inForce = OVERRIDABLE.filter((row) => forcingWords(row, overrides).length > 0).map((row) => {
    const words = row.write(overrides).filter((word) => !forcingWords(row, overrides).includes(word));
    return [row.variable, words.join(",") || undefined] as const;
  });
  return defined({ ...overrides.variables, ...Object.fromEntries(inForce), ONLY: undefined });
}

function defined(variables: Variables): Variables {
  return Object.fromEntries(Object.entries(variables).filter(([, value]) => value !== undefined));
}
