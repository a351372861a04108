export interface Flag {
  name: string;
  value?: string;
}

export interface ParsedCommand {
  subcommand?: string;
  flags: Flag[];
  /** Whether every word was understood. */
  complete: boolean;
}

const words = (text: string): ReadonlySet<string> => new Set(text.trim().split(/\s+/));

const GLOBAL_SWITCHES = words(`
  emoji fully-qualify-stack-names disable-integrity-checking logflow logtostderr non-interactive`);

/** Flags that take a value only after `=`. */
const SWITCHES = words(`
  ${[...GLOBAL_SWITCHES].join(" ")} attach-debugger config-path continue-on-error copilot debug diff exclude-dependents
  exclude-protected expect-no-changes ignore-protect json neo neo-task-on-failure preview-only refresh remove
  run-program show-config show-full-output show-policy-exceptions show-policy-remediations show-reads
  show-replacement-steps show-sames show-secrets skip-config-validation skip-plugin-pre-install skip-preview strict
  suppress-outputs suppress-permalink suppress-progress suppress-stream-logs target-dependents urns yes`);

const VALUED = words(`
  client coherence-window color config config-file cwd event-log exclude exec-agent exec-kind memprofilerate message
  otel-traces output override-env parallel plan policy-pack policy-pack-config profiling replace secrets-provider stack
  target target-replace tracing tracing-header verbose`);

const SHORT: Readonly<Record<string, string>> = {
  C: "cwd",
  Q: "fully-qualify-stack-names",
  c: "config",
  d: "debug",
  e: "emoji",
  f: "skip-preview",
  j: "json",
  m: "message",
  p: "parallel",
  r: "refresh",
  s: "stack",
  t: "target",
  v: "verbose",
  x: "exclude",
  y: "yes",
};

/**
 * Reads the arguments of `pulumi up` or `pulumi destroy`. After a word that it does not know it goes on looking for flags,
 * above all for `--stack`, but no longer for the subcommand, since any word may then be that flag's value.
 * `joined` says that they were split at spaces, so that a value may have come apart or vanished.
 */
export function parseCommand(args: readonly string[], joined: boolean): ParsedCommand {
  const flags: Flag[] = [];
  let subcommand: string | undefined;
  const rest = [...args];
  let complete = true;

  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (!word.startsWith("-")) {
      const inMessage = joined && subcommand === args[0] && flags.at(-1)?.name === "message";
      if (subcommand !== undefined && !inMessage) complete = false;
      if (complete) subcommand ??= word;
      continue;
    }
    const found = word.startsWith("--") ? longFlag(word) : shortFlags(word);
    const last = found?.at(-1);
    if (!found || !last) {
      complete = false;
      continue;
    }
    // Before the subcommand, the CLI knows only its global switches, and picks the subcommand by other rules.
    const ambiguous = found.length > 1 || (SWITCHES.has(last.name) && !GLOBAL_SWITCHES.has(last.name));
    if (subcommand === undefined && ambiguous) complete = false;
    if (VALUED.has(last.name) && last.value === undefined) {
      if (rest[0] === undefined || (joined && rest[0].startsWith("-"))) complete = false;
      else last.value = rest.shift();
    }
    flags.push(...found);
  }
  return { subcommand, flags, complete };
}

function longFlag(word: string): Flag[] | undefined {
  const [, name = "", value] = /^--([^=]*)(?:=(.*))?$/s.exec(word) ?? [];
  return SWITCHES.has(name) || VALUED.has(name) ? [{ name, value }] : undefined;
}

/** `-yf`, `-ys dev`, `-sdev` or `-s=dev`. */
function shortFlags(word: string): Flag[] | undefined {
  const name = SHORT[word.charAt(1)];
  const tail = word.slice(2);
  if (name === undefined) return undefined;
  if (tail === "") return [{ name }];
  if (tail.startsWith("=")) return [{ name, value: tail.slice(1) }];
  if (VALUED.has(name)) return [{ name, value: tail }];
  const others = shortFlags(`-${tail}`);
  return others && [{ name }, ...others];
}
