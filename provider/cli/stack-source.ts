// Reads the stack that `--stack` or `--stack-file` names.
import { createReadStream } from "node:fs";
import { addAbortSignal } from "node:stream";
import { merged } from "../contract/policy-table";
import { InputError } from "../objects/input-error";
import type { Connection } from "../objects/stored";
import { envOf, overridesFor, PREFIX } from "../policy/overrides";
import { commandFlags, variablesOf } from "../policy/rerun";
import { lacksSecrets } from "../stack/destroy-preview/plan-destroy";
import { type Search, type StackCluster } from "../stack/find-clusters";
import { readExport } from "../stack/read-export";
import { hidesRoutes, routesOf } from "../stack/routes";
import { Stack } from "../stack/stack";
import { exportStack } from "../stack/stack-export";
import { nameInUrn, parseUrn } from "../stack/urn";
import type { Flags, Invocation } from "./invocation";
import { tell, warningLine } from "./terminal";
import { resourceNamed, resourcesNamed } from "../stack/cluster-candidates";

/** Someone is watching, and would rather hear at once that one of the stack's clusters does not answer. */
const PATIENCE_SECONDS = 5;

export interface NamedStack {
  stack: Stack;
  /** Undefined for an empty stack from a file. */
  name?: string;
  search: Search;
}

export async function loadStack(flags: Flags, signal: AbortSignal): Promise<NamedStack> {
  const env = environmentFor(flags);
  const kubeconfig = flags.kubeconfig ?? overridesFor("", env).kubeconfig;
  const given = (kubeconfig ?? flags.context) === undefined ? undefined : { kubeconfig, context: flags.context };
  const stack =
    flags.stackFile === undefined ? await exported(flags, given, signal) : await fromFile(flags.stackFile, signal);
  if (given === undefined && routesOf(stack, undefined).some(({ isSubstitute }) => isSubstitute)) {
    const advice = "To use the stack's own, export it with --show-secrets.";
    tell(warningLine(`A kubeconfig in the state is encrypted, so yours is tried. ${advice}`));
  }
  const named = flags.cluster === undefined ? undefined : resourceNamed(stack, flags.cluster);
  const name = flags.stack ?? (stack.resources[0] && parseUrn(stack.resources[0].urn).stack);
  return { stack, name, search: { named, given, env, signal, patienceSeconds: PATIENCE_SECONDS } };
}

/**
 * The invocation from which commands about one of the stack's clusters are printed. They must reach that cluster or
 * fail, and never the current context's.
 */
export function invocationFor(
  invocation: Invocation,
  { stack, search }: NamedStack,
  cluster: StackCluster,
): Invocation {
  const resource = cluster.made?.resource;
  const isUnique = resource && resourcesNamed(stack, nameInUrn(resource.urn)).every((each) => each === resource);
  const name = resource && (isUnique ? nameInUrn(resource.urn) : resource.urn);
  return {
    ...invocation,
    flags: { ...invocation.flags, cluster: name },
    kubectlFlags: commandFlags(cluster.connection, { overrides: {}, env: search.env }),
  };
}

/** The policy flags do what the variables do in a destroy, so a printed `pulumi destroy` repeats them as variables. */
function environmentFor(flags: Flags): NodeJS.ProcessEnv {
  const ofFlags = envOf(variablesOf(merged(flags), overridesFor("", process.env)));
  if (process.env[`${PREFIX}ONLY`] !== undefined && Object.keys(ofFlags).length > 0)
    throw new InputError([`${PREFIX}ONLY does not go with a policy flag, which is for the whole stack.`]);
  return { ...process.env, ...ofFlags };
}

/** To decrypt takes a passphrase or a key, and may be audited, so it is asked for only if a secret is needed. */
async function exported(flags: Flags, given: Connection | undefined, signal: AbortSignal): Promise<Stack> {
  const read = (showSecrets: boolean): Promise<Stack> =>
    exportStack({ executable: "pulumi", env: process.env }, flags.stack, { signal, showSecrets });
  const stack = await read(false).catch((cause: Error) => {
    signal.throwIfAborted();
    if (cause instanceof InputError) throw cause;
    throw new InputError([`\`pulumi stack export\` failed: ${cause.message}`], { cause });
  });
  const lacksSettings = stack.components.some(({ outputs }) => lacksSecrets({ ...outputs, connection: {} }));
  if (!lacksSettings && (given !== undefined || !hidesRoutes(stack))) return stack;
  return read(true).catch(({ message }: Error) => {
    signal.throwIfAborted();
    tell(warningLine(`The stack's secrets cannot be decrypted: ${message}`));
    return stack;
  });
}

async function fromFile(path: string, signal: AbortSignal): Promise<Stack> {
  const source = path === "-" ? process.stdin : createReadStream(path);
  const text = await readExport(addAbortSignal(signal, source)).catch((cause: NodeJS.ErrnoException) => {
    signal.throwIfAborted();
    if (cause instanceof InputError) throw cause;
    const why = cause.code === "ENOENT" ? "it does not exist" : cause.code === "EISDIR" ? "it is a folder" : cause.code;
    throw new InputError([`--stack-file ${path} cannot be read: ${why}.`], { cause });
  });
  return Stack.parse(text);
}
