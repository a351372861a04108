import { createReadStream } from "node:fs";
import { addAbortSignal } from "node:stream";
import { InputError } from "../objects/input-error";
import type { Connection, State } from "../objects/stored";
import { renderJson } from "../report/json";
import {
  isRefused,
  renderStackMermaid,
  renderStackPlan,
  renderStackVerdict,
  stackPlanFields,
} from "../report/stack-plan";
import type { Operation } from "../stack/operation";
import { overrideProblems } from "../policy/overrides";
import { exportStack } from "../stack/stack-export";
import { forecastStack, lacksSecrets } from "../stack/destroy-preview/stack-forecast";
import { Stack } from "../stack/stack";
import { exitCodeOf } from "./errors";
import { EXIT, failureCode, type ExitCode } from "./exit-codes";
import type { Flags } from "./invocation";
import { print, printExactly, tell, warningLine } from "./terminal";
import { hasEncrypted, readExport } from "../stack/export-format";
import { planDelete } from "../resources/lifecycles";
import { parseUrn } from "../stack/urn";

/** Shows what `pulumi destroy` of a stack would do. */
export async function runStackPlan(flags: Flags, signal: AbortSignal): Promise<ExitCode> {
  const { env } = process;
  const problems = overrideProblems(env);
  if (problems.length > 0) throw new InputError(problems);
  const stack =
    flags.stackFile === undefined ? await exported(flags, signal) : await readStack(flags.stackFile, signal);
  const name = flags.stack ?? (stack.resources[0] && parseUrn(stack.resources[0].urn).stack);
  const operation: Operation = { kind: "destroy", whole: true, replay: ["pulumi", "destroy", `--stack=${name}`] };
  if (!namesCluster(flags) && stack.components.some(({ outputs }) => hasEncrypted(outputs.connection))) {
    tell(
      warningLine(
        "A kubeconfig in the state is encrypted, so yours is tried. To use the stack's own, export it with --show-secrets.",
      ),
    );
  }
  const complete = (state: State): State => ({ ...state, connection: connectionFor(state.connection, flags) });
  const preview = await forecastStack(stack, { operation, env, signal, complete, planDelete });

  if (flags.output === "json") {
    printExactly(renderJson("StackPlan", { stack: name, ...stackPlanFields(preview) }));
  } else if (flags.output === "mermaid") {
    printExactly(renderStackMermaid(preview));
    tell(renderStackVerdict(preview));
  } else {
    print(renderStackPlan(preview, name === undefined ? "an empty stack" : `stack ${name}`));
  }
  if (preview.protectedUrns.length > 0) return EXIT.unfinished;
  const results = preview.components.map(({ result }) => result);
  if (preview.components.some(isRefused))
    return failureCode(results.flatMap((result) => (result.type === "plan" ? result.plan.refusals : [])));
  const failure = results.find((result) => result.type === "error");
  return failure ? exitCodeOf(failure.error) : EXIT.done;
}

function namesCluster({ kubeconfig, context }: Flags): boolean {
  return kubeconfig !== undefined || context !== undefined;
}

/** Any connection is safe to try, because the cluster must then prove to be the one that the state has recorded. */
function connectionFor(stored: Connection, flags: Flags): Connection {
  if (!namesCluster(flags) && !hasEncrypted(stored)) return stored;
  return { kubeconfig: flags.kubeconfig, context: flags.context, deleteUnreachable: false };
}

/** To decrypt takes a passphrase or a key, and may be audited, so it is asked for only if a secret is needed. */
async function exported(flags: Flags, signal: AbortSignal): Promise<Stack> {
  const read = (showSecrets: boolean): Promise<Stack> =>
    exportStack({ executable: "pulumi", env: process.env }, flags.stack, { signal, showSecrets });
  const stack = await read(false).catch((cause: Error) => {
    signal.throwIfAborted();
    throw new InputError([`\`pulumi stack export\` failed: ${cause.message}`], { cause });
  });
  const needed = stack.components.map(({ outputs }) =>
    namesCluster(flags) ? { ...outputs, connection: {} } : outputs,
  );
  if (!needed.some(lacksSecrets)) return stack;
  return read(true).catch(({ message }: Error) => {
    signal.throwIfAborted();
    tell(warningLine(`The stack's secrets cannot be decrypted: ${message}`));
    return stack;
  });
}

async function readStack(path: string, signal: AbortSignal): Promise<Stack> {
  const source = path === "-" ? process.stdin : createReadStream(path);
  const text = await readExport(addAbortSignal(signal, source)).catch((cause: NodeJS.ErrnoException) => {
    signal.throwIfAborted();
    if (cause instanceof InputError) throw cause;
    const why = cause.code === "ENOENT" ? "it does not exist" : cause.code === "EISDIR" ? "it is a folder" : cause.code;
    throw new InputError([`--stack-file ${path} cannot be read: ${why}.`], { cause });
  });
  return Stack.parse(text);
}
