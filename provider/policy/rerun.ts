import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Remedy } from "../contract/events";
import { formatRelease } from "../contract/policy-text";
import type { FinalizerRelease } from "../contract/request";
import type { Connection } from "../objects/stored";
import { shellCommand } from "../report/shell";
import type { CallContext } from "../resources/lifecycle";
import { replayedVariables } from "../stack/operation";
import { envOf, PREFIX, type Variables } from "./overrides";

export type Circumstances = Pick<CallContext, "name" | "operation" | "overrides" | "wholeDestroy" | "env">;

/** The user's command again, with a change of policy for this component alone. Undefined if it would have no effect. */
export function rerunCommand(
  call: Circumstances,
  remedy: Remedy = {},
  releasing: readonly FinalizerRelease[] = [],
): string | undefined {
  const added = remedy.releaseFinalizers ?? [];
  const forces =
    [remedy.dependents, remedy.volumes, remedy.external].includes("delete") || remedy.keepMarkers || added.length > 0;
  if (forces && !call.wholeDestroy) return undefined;
  return commandWith(call, variablesOf(remedy, releasing));
}

/** The user's command again, treating this component as a whole destroy would. */
export function drainCommand(call: Circumstances, remedy: Remedy = {}, releasing: readonly FinalizerRelease[]): string {
  const { DESTROY } = call.overrides.variables;
  return commandWith(call, {
    ...variablesOf(remedy, releasing),
    DESTROY: DESTROY === undefined ? call.name : `${DESTROY},${call.name}`,
  });
}

/** The overrides that make this change of policy. */
export function variablesOf(remedy: Remedy, releasing: readonly FinalizerRelease[] = []): Variables {
  const added = remedy.releaseFinalizers ?? [];
  // The variable replaces the program's list, so it must repeat what is being released already.
  const releases = [...releasing.filter(({ name }) => !added.some((release) => release.name === name)), ...added];
  return defined({
    DEPENDENTS: remedy.dependents,
    VOLUMES: remedy.volumes,
    EXTERNAL: remedy.external,
    KEEP_MARKERS: remedy.keepMarkers,
    HOOKS: remedy.hooks,
    RELEASE_FINALIZERS: added.length > 0 ? [...new Set(releases.map(formatRelease))].join(",") : undefined,
  });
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
  return (["DEPENDENTS", "VOLUMES", "EXTERNAL", "KEEP_MARKERS", "HOOKS"] as const)
    .filter((key) => ["wait", "keep", "respect", "skip"].includes(all[key] ?? ""))
    .map((key) => `${PREFIX}${key}=${all[key]}`);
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
export function kubectlFlags(connection: Connection, { overrides, env }: Circumstances): string[] {
  const { context, cluster } = connection;
  const given = overrides.kubeconfig ?? connection.kubeconfig;
  const isAmbient = given === undefined || given === env.KUBECONFIG;
  const kubeconfig = isAmbient ? undefined : existsSync(given) ? resolve(given) : "KUBECONFIG_OF_THIS_CLUSTER";
  return Object.entries({ kubeconfig, context, cluster }).flatMap(([flag, value]) =>
    value === undefined ? [] : [`--${flag}`, value],
  );
}

/** Outside a whole destroy, the overrides that had no effect are not repeated. */
export function carried({ overrides: { variables }, wholeDestroy }: Circumstances): Variables {
  if (wholeDestroy) return defined(variables);
  const { DEPENDENTS, VOLUMES, HOOKS, TIMEOUT, KUBECONFIG, SKIP, DESTROY } = variables;
  return defined({
    DEPENDENTS: DEPENDENTS === "delete" ? undefined : DEPENDENTS,
    VOLUMES: VOLUMES === "delete" ? undefined : VOLUMES,
    ...{ HOOKS, TIMEOUT, KUBECONFIG, SKIP, DESTROY },
  });
}

function defined(variables: Variables): Variables {
  return Object.fromEntries(Object.entries(variables).filter(([, value]) => value !== undefined));
}
