import { Command, CommanderError, Option } from "commander";
import { createRequire } from "node:module";
import { InputError } from "../objects/input-error";
import { guardOptions } from "./guard-target";
import type { Flags, Invocation, RecordInvocation, Verb } from "./invocation";
import {
  flagsOf,
  fromOption,
  globalOptions,
  olderThanOption,
  policyOptions,
  receiptOption,
  stackOptions,
  targetOptions,
} from "./options";
import { selectionOf } from "./selection";

/** Undefined once help or the version has been printed. Bad usage is an InputError. */
export function parseArguments(
  argv: readonly string[],
  program: readonly string[],
): Invocation | RecordInvocation | undefined {
  let invocation: Invocation | RecordInvocation | undefined;
  const root = defineProgram(program.join(" "), (verb, words, flags) => {
    invocation = checked({ program, verb, flags, selection: selectionOf(verb, words, flags) });
  });
  root
    .command("record <file>")
    .description("Save what plan and why read, without secrets, for --from or a bug report. Read-only.")
    .action((path: string, _, command: Command) => {
      invocation = { verb: "record", path, flags: flagsOf(command.optsWithGlobals()) };
      if (invocation.flags.namespace !== undefined)
        throw new InputError(["record reads every namespace, so it takes no -n."]);
    });
  try {
    root.parse(argv.flatMap(splitShortFlag), { from: "user" });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return undefined;
    const problem = error.code === "commander.help" ? "Name a command: why, plan, delete or record." : error.message;
    throw new InputError([problem.replace(/^error: /, "") + hintFor(problem)], { cause: error });
  }
  return invocation;
}

/** Whether to report an error as JSON, which must be known even when the arguments do not parse. */
export function wantsJson(argv: readonly string[]): boolean {
  return /(^|\0)(-o[\0=]?|--output[\0=])json(\0|$)/.test(argv.join("\0"));
}

function defineProgram(name: string, onCommand: (verb: Verb, words: string[], flags: Flags) => void): Command {
  const { version } = createRequire(__filename)("pulumi-kubernetes-teardown/package.json") as { version: string };
  const root = new Command(name)
    .description(
      "Find out why a Kubernetes deletion is stuck, or delete in an order that lets every controller clean up.",
    )
    .version(version, "--version", "print the version")
    .exitOverride()
    .configureOutput({ outputError: () => undefined })
    .configureHelp({ showGlobalOptions: true, minWidthToWrap: 30 })
    .addHelpText("after", helpFooter(name));
  for (const option of globalOptions()) root.addOption(option);

  const ownOptions: Record<Verb, Option[]> = {
    why: [...stackOptions("why"), olderThanOption()],
    plan: [...stackOptions("plan"), ...policyOptions()],
    delete: [
      ...stackOptions("delete"),
      ...policyOptions(),
      receiptOption(),
      new Option("-y, --yes", "do not ask; needed without a terminal"),
    ],
  };
  for (const verb of Object.keys(ownOptions) as Verb[]) {
    const command = root
      .command(`${verb} [target...]`)
      .description(SUMMARIES[verb])
      .addHelpText("after", helpFooter(name, verb))
      .action((words: string[]) => onCommand(verb, words, flagsOf(command.optsWithGlobals())));
    for (const option of [...targetOptions(), ...guardOptions(), ...ownOptions[verb], fromOption(verb)])
      command.addOption(option);
  }
  return root;
}

/** For flags that kubectl has and we lack. */
function hintFor(problem: string): string {
  if (problem.includes("unknown option '--dry-run")) return ". The plan command shows what delete would do.";
  if (/unknown option '--(force|grace-period)/.test(problem)) return ". Nothing is forced: why shows what blocks it.";
  return "";
}

/** kubectl also reads `-n=shop`. */
function splitShortFlag(word: string): string[] {
  return /^-[nlfo]=/.test(word) ? [word.slice(0, 2), word.slice(3)] : [word];
}

function checked(invocation: Invocation): Invocation {
  const { verb, flags, selection } = invocation;
  if (flags.from !== undefined && verb === "delete")
    throw new InputError(["delete does not take --from: it acts only on what live reads show. Use plan --from."]);
  if (flags.output === "mermaid" && verb !== "plan") throw new InputError(["-o mermaid is for plan only."]);
  if (flags.olderThan !== undefined && selection.type !== "none") {
    throw new InputError(["--older-than is for why with no target. A target is explained at any age."]);
  }
  return invocation;
}

const SUMMARIES: Record<Verb, string> = {
  why: "Show why a deletion is stuck, and the next safe step. Read-only.",
  plan: "Show what delete would do, in which order, and why. Read-only.",
  delete: "Delete in order, and wait until all is gone. Asks first.",
};

const EXAMPLES: Record<Verb, readonly (readonly [args: string, comment: string])[]> = {
  why: [
    ["ns/shop", "Why is this namespace still terminating?"],
    ["", "Everything that has been terminating for over a minute"],
    ["pvc data-db-0 -n shop -o json", "One claim, for a script"],
  ],
  plan: [
    ["--csi-driver ebs.csi.aws.com", "What still needs this driver?"],
    ["--controller deploy/keda/keda-operator", "What still needs this controller?"],
    ["--whole-cluster --from must-gather/", "What would deleting this dumped cluster leak?"],
    ["--stack prod", "What would pulumi destroy of this stack do, or leak?"],
    ["-f platform/ -o mermaid", "Draw the order for a folder of manifests"],
  ],
  delete: [
    ["ns/shop --volumes delete", "Drain a namespace, disks included, then delete it"],
    ["crd/widgets.example.com --dependents delete", "Delete a CRD's instances, then the CRD"],
    ["--whole-cluster --context nightly --volumes delete", "Before the cluster itself is deleted"],
    ["--stack nightly --volumes delete", "Before pulumi destroy deletes the stack's clusters"],
    ["deploy,svc -l app=web -n shop --yes", "Delete by label, without asking"],
  ],
};

const TARGETS = `Targets:
  KIND/NAME...  or  KIND NAME...    kinds and short names are kubectl's
  KIND --all  or  KIND -l SELECTOR
  -f FILE|DIR|-
  --controller, --csi-driver, --api-group, --crd, --finalizer, --load-balancers
  --whole-cluster
  --stack NAME  or  --stack-file FILE`;

const EXIT_CODES = `Exit codes:
  0  done, or nothing is stuck
  1  refused, timed out, interrupted, or still terminating
  2  bad usage or input
  3  cluster unreachable, or access denied`;

/** What follows the options: of one command, or of the whole program. */
function helpFooter(program: string, verb?: Verb): string {
  const verbs = verb ? [verb] : (Object.keys(EXAMPLES) as Verb[]);
  const examples = verbs.flatMap((each) =>
    EXAMPLES[each]
      .slice(0, verb ? undefined : 1)
      .map(([args, comment]) => `  # ${comment}\n  ${program} ${each} ${args}`.trimEnd()),
  );
  return `\n${TARGETS}\n\nExamples:\n${examples.join("\n\n")}\n\n${EXIT_CODES}`;
}
