import { parseCommand, type Flag } from "./pulumi-flags";

/** The arguments of the Pulumi CLI. */
export interface CommandLine {
  args: readonly string[];
  /** The system gave one string, which was split at its spaces. */
  joined: boolean;
}

/** What the user asked of Pulumi. No call tells a provider, so it is read from the CLI's arguments. */
export interface Operation {
  kind: "destroy" | "up" | "unknown";
  /** It is known to reach every resource. Otherwise a renamed component may be left out, or a workload meant to stay. */
  whole: boolean;
  /** The command again, with only the flags that choose what it acts on and whether it asks. */
  replay?: readonly string[];
  /** The value of `--stack`. */
  stack?: string;
  /** It is an update or a preview with `--target` or `--exclude`, which may leave what the program has dropped. */
  isNarrowed?: true;
  /** Set for an update or a preview whose flags name resources. */
  urns?: UrnFlags;
  /** It is a destroy with `--target` or `--exclude`. */
  isTargeted?: true;
  /** It is a destroy with `--exclude-protected` or `--ignore-protect`. */
  protection?: "exclude" | "ignore";
  /** It is a refresh, which deletes nothing even if it runs the program. */
  isRefresh?: true;
  /** It is not an update, and has `--run-program`, so the resources' options may differ from those of the last update. */
  runsProgram?: true;
}

/** The values of the flags that take URNs, which may have wildcards. A flag that is not given is undefined. */
export interface UrnFlags {
  target?: readonly string[];
  exclude?: readonly string[];
  replace?: readonly string[];
  targetDependents?: boolean;
  excludeDependents?: boolean;
}

const UNKNOWN: Operation = { kind: "unknown", whole: false };
const DESTROY = ["destroy", "down", "dn"];
const UP = ["up", "update"];
const TARGETING = ["target", "target-replace", "exclude"];
const NARROWING = [...TARGETING, "exclude-protected"];
const REPLAYED = [
  ...NARROWING,
  ...["cwd", "stack", "config-file", "yes", "skip-preview", "non-interactive", "run-program", "continue-on-error"],
  ...["target-dependents", "exclude-dependents", "policy-pack", "policy-pack-config"],
  ...["override-env", "plan", "strict", "ignore-protect"],
];

export function operationOf(line: CommandLine | undefined, env: NodeJS.ProcessEnv): Operation {
  if (!line) return UNKNOWN;
  const { subcommand = "", flags, complete } = parseCommand(line.args, line.joined);
  const inForce = (name: string): boolean =>
    flags.some((flag) => flag.name === name && isOn(flag.value ?? "true")) || isOn(env[variableFor(name)]);
  const narrowed = NARROWING.some(inForce);

  const stack = flags.findLast(({ name }) => name === "stack")?.value;
  const valuesOf = (...names: string[]): string[] | undefined => {
    const values = flags.flatMap(({ name, value }) => (names.includes(name) && value !== undefined ? value : []));
    return values.length > 0 ? values : undefined;
  };
  const urns: UrnFlags = {
    target: valuesOf("target", "target-replace"),
    exclude: valuesOf("exclude"),
    replace: valuesOf("replace", "target-replace"),
    targetDependents: inForce("target-dependents"),
    excludeDependents: inForce("exclude-dependents"),
  };
  // A joined line cuts a URN at its first space, and such a value would match nothing.
  const namesResources = complete && (urns.target ?? urns.exclude ?? urns.replace) !== undefined;
  const ofUpdate = { ...(narrowed && { isNarrowed: true as const }), ...(namesResources && { urns }) };

  if (UP.includes(subcommand)) {
    const skipsFailures = inForce("continue-on-error") || isOn(env.PULUMI_CONTINUE_ON_ERROR);
    const whole = complete && !narrowed && !skipsFailures;
    return {
      kind: "up",
      whole,
      stack,
      replay: complete ? replay("up", flags) : undefined,
      ...ofUpdate,
    };
  }
  if (subcommand === "refresh") return { ...UNKNOWN, stack, isRefresh: true };
  if (["preview", "pre"].includes(subcommand)) return { ...UNKNOWN, stack, ...ofUpdate };
  // In a joined line, an earlier flag's value could hold the word "destroy" and hide the real subcommand.
  const isAmbiguous =
    line.joined && line.args[0] !== subcommand && line.args.some((word) => [...UP, "watch"].includes(word));
  const ofProgram = inForce("run-program") || isOn(env.PULUMI_RUN_PROGRAM) ? { runsProgram: true as const } : {};
  if (!DESTROY.includes(subcommand) || !complete || isAmbiguous) return { ...UNKNOWN, stack, ...ofProgram };
  return {
    kind: "destroy",
    whole: !narrowed,
    stack,
    replay: replay("destroy", flags),
    ...(TARGETING.some(inForce) && { isTargeted: true }),
    ...(inForce("ignore-protect") && { protection: "ignore" }),
    ...(inForce("exclude-protected") && { protection: "exclude" }),
    ...ofProgram,
  };
}

/** The variables that do the work of replayed flags. They may have been set for that one command only. */
export function replayedVariables(env: NodeJS.ProcessEnv): Record<string, string> {
  const names = ["PULUMI_STACK", ...REPLAYED.map(variableFor)];
  return Object.fromEntries(names.flatMap((name) => (env[name] ? [[name, env[name]]] : [])));
}

function variableFor(flag: string): string {
  return `PULUMI_OPTION_${flag.toUpperCase().replaceAll("-", "_")}`;
}

function isOn(value: string | undefined): boolean {
  return value !== undefined && !/^(false|0)$/i.test(value);
}

function replay(subcommand: string, flags: readonly Flag[]): string[] {
  const kept = flags.filter(({ name }) => REPLAYED.includes(name));
  const spelled = kept.map(({ name, value }) => {
    // The replacement has been made by the time that a delete fails.
    const flag = name === "target-replace" ? "--target" : `--${name}`;
    return value === undefined ? flag : `${flag}=${value}`;
  });
  return ["pulumi", subcommand, ...spelled];
}
