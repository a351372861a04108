// One row for each policy. Its argument, variable, flag, default and printed forms all follow from that row.
import { kindKey, type GroupKind } from "../objects/object";
import { choices } from "../objects/text";
import { formatRelease, parseDuration, parseRelease, type FinalizerRelease } from "./policy-text";

export type Consent = "wait" | "keep" | "delete";

/** The policies that a user sets by name. The arguments, the variables, the flags and a remedy each give some. */
export interface Settings {
  dependents?: Consent;
  volumes?: Consent;
  /** For the objects of a whole cluster that may stand for something outside it. */
  external?: Consent;
  /** Exceptions to `external`, by API group or by `Kind.group`. Read both through `externalConsentOf`. */
  externalKinds?: Readonly<Record<string, Consent>>;
  outOfScope?: "refuse" | "ignore";
  keepMarkers?: "respect" | "ignore";
  hooks?: "skip" | "run";
  propagation?: "auto" | "foreground" | "background";
  timeoutSeconds?: number;
  releaseFinalizers?: readonly FinalizerRelease[];
  settleSeconds?: number;
}

export interface PolicyRow {
  /** The names of its arguments. */
  keys: readonly (keyof Settings)[];
  /** Which components take them, if not all do. */
  onlyFor?: "cluster" | "set";
  /** The words that it accepts, if they are few. */
  values?: readonly string[];
  /** Set if its argument is a number of seconds. */
  seconds?: { mayBeZero: boolean };
  default?: string;
  /** Without the prefix. */
  variable?: string;
  /** The variable takes several words, separated by commas. */
  isList?: true;
  flag?: { name: string; placeholder: string; help: string };
  /** Reads one word of the flag or the variable. A string is the problem with it, and reads after "It". */
  read: (word: string) => Settings | string;
  /** The words that `read` turns into these settings. */
  write: (settings: Settings) => string[];
  /** What a word counts as outside a whole destroy, where nothing may be deleted by policy or forced. */
  suspend?: (word: string) => string[];
  /** What a command with these settings risks beyond the objects that its plan lists. */
  risks?: (settings: Settings) => string[];
}

const CONSENTS = ["wait", "keep", "delete"] as const;
const waitInstead = (word: string): string[] => [word.replace(/delete$/, "wait")];

/** In the order in which printed commands give them. */
export const POLICIES: readonly PolicyRow[] = [
  {
    ...choice("dependents", CONSENTS),
    variable: "DEPENDENTS",
    flag: policyFlag("--dependents", "for objects that depend on the target; --whole-cluster makes it delete"),
    suspend: waitInstead,
  },
  {
    ...choice("volumes", CONSENTS),
    variable: "VOLUMES",
    flag: policyFlag("--volumes", "for claims and snapshots; delete destroys data"),
    suspend: waitInstead,
  },
  {
    ...choice("external", CONSENTS),
    keys: ["external", "externalKinds"],
    onlyFor: "cluster",
    variable: "EXTERNAL",
    isList: true,
    flag: {
      name: "--external",
      placeholder: "[group=]policy",
      help: "with --whole-cluster, for objects that may stand for something outside it; repeat it with GROUP= or Kind.group= for exceptions",
    },
    read: readExternal,
    write: ({ external, externalKinds = {} }) => [
      ...(external ? [external] : []),
      ...Object.entries(externalKinds).map(([key, consent]) => `${key}=${consent}`),
    ],
    suspend: waitInstead,
  },
  choice("outOfScope", ["refuse", "ignore"]),
  {
    ...choice("keepMarkers", ["respect", "ignore"]),
    variable: "KEEP_MARKERS",
    flag: policyFlag("--keep-markers", "for helm.sh/resource-policy: keep and its like"),
    suspend: () => ["respect"],
    risks: ({ keepMarkers }) => (keepMarkers === "ignore" ? ["Deletes what is marked to be kept"] : []),
  },
  {
    ...choice("hooks", ["skip", "run"]),
    // Unset is not the same as "skip", which also passes over a hook that may clean up outside the cluster.
    default: undefined,
    onlyFor: "set",
    variable: "HOOKS",
    flag: policyFlag("--hooks", "for the delete hooks in the manifests of -f"),
    risks: ({ hooks }) => [
      ...(hooks === "run" ? ["Runs the delete hooks, which may destroy more than is listed here"] : []),
      ...(hooks === "skip" ? ["Runs no delete hook, so what they clean up may go on billing"] : []),
    ],
  },
  {
    ...choice("propagation", ["auto", "foreground", "background"]),
    flag: policyFlag("--propagation", "how owners are deleted"),
  },
  {
    ...duration("timeoutSeconds", { mayBeZero: false }),
    default: "10m",
    variable: "TIMEOUT",
    flag: { name: "--timeout", placeholder: "duration", help: "for the whole delete" },
  },
  {
    keys: ["releaseFinalizers"],
    variable: "RELEASE_FINALIZERS",
    isList: true,
    flag: {
      name: "--release-finalizer",
      placeholder: "name[=duration]",
      help: "remove this finalizer from objects that have been terminating that long (default: 60s); may leak what it guards",
    },
    read(word: string): ReturnType<PolicyRow["read"]> {
      const release = parseRelease(word);
      return typeof release === "string" ? `cannot be used: ${release}` : { releaseFinalizers: [release] };
    },
    write: ({ releaseFinalizers = [] }) => releaseFinalizers.map(formatRelease),
    suspend: () => [],
    risks: ({ releaseFinalizers = [] }) =>
      releaseFinalizers.map(({ name }) => `Removes finalizer ${name} by force, so what it guards may leak`),
  },
  {
    ...duration("settleSeconds", { mayBeZero: true }),
    flag: {
      name: "--settle",
      placeholder: "duration",
      help: "wait this long after a controller's users are gone, for clean-up that the API does not show",
    },
  },
];

/** A policy that is one of a few words. The first is the default. */
function choice<Key extends keyof Settings>(key: Key, values: readonly (Settings[Key] & string)[]): PolicyRow {
  return {
    keys: [key],
    values,
    default: values[0],
    read: (word) => (values.some((value) => value === word) ? { [key]: word } : `must be ${choices(values)}`),
    write: (settings) => values.filter((value) => value === settings[key]),
  };
}

function duration(key: "timeoutSeconds" | "settleSeconds", { mayBeZero }: { mayBeZero: boolean }): PolicyRow {
  return {
    keys: [key],
    seconds: { mayBeZero },
    read(word) {
      const seconds = parseDuration(word);
      if (seconds === undefined) return "must be a duration with its unit, such as 30s, 10m or 1h30m";
      return seconds > 0 || mayBeZero ? { [key]: seconds } : "must be more than zero";
    },
    write: (settings) => (settings[key] === undefined ? [] : [`${settings[key]}s`]),
  };
}

function policyFlag(name: string, help: string): PolicyRow["flag"] {
  return { name, placeholder: "policy", help };
}

function readExternal(word: string): Settings | string {
  const [, key, value] = /^(?:(.*)=)?(.*)$/s.exec(word) ?? [];
  const consent = CONSENTS.find((each) => each === value);
  if (consent === undefined) return `must be ${choices(CONSENTS)}, alone or after GROUP= or Kind.group=`;
  if (key === undefined) return { external: consent };
  return externalKeyProblem(key) ?? { externalKinds: { [key]: consent } };
}

/** What is wrong with a key of `externalKinds`, in words that read after "It". */
export function externalKeyProblem(key: string): string | undefined {
  if (key.length <= 317 && /^[A-Za-z\d][-A-Za-z\d]*(\.[a-z\d][-a-z\d]*)*$/.test(key)) return undefined;
  return "must name an API group or Kind.group, such as rds.services.k8s.aws or Bucket.s3.services.k8s.aws";
}

/** The key of `externalKinds` that decides about a kind, if any does. `Kind.group` wins over the group. */
export function externalKeyOf({ externalKinds = {} }: Settings, kind: GroupKind): string | undefined {
  return [kindKey(kind), kind.group].find((key) => Object.hasOwn(externalKinds, key));
}

/** The API group that a key of `externalKinds` names, with or without a kind. */
export function groupOfExternalKey(key: string): string {
  return key.replace(/^[A-Z][^.]*\./, "");
}

export function externalConsentOf(settings: Settings, kind: GroupKind): Consent {
  const key = externalKeyOf(settings, kind);
  return (key === undefined ? settings.external : settings.externalKinds?.[key]) ?? "wait";
}

/** Whether any policy has this value, for all kinds or for some. */
export function hasConsent(settings: Settings, consent: Consent): boolean {
  return POLICIES.some(({ values, write }) => values && write(settings).some((word) => word.endsWith(consent)));
}

/** Later layers win. Consents by kind and finalizer releases add up, and whatever is not a policy is left out. */
export function merged(...layers: readonly (Settings | undefined)[]): Settings {
  const given = layers.filter((layer) => layer !== undefined);
  const values = POLICIES.flatMap(({ keys }) => keys).flatMap((key) =>
    given.flatMap((layer) => (layer[key] === undefined ? [] : [[key, layer[key]] as const])),
  );
  const kinds = given.flatMap(({ externalKinds = {} }) => Object.entries(externalKinds));
  const releases = new Map(
    given.flatMap(({ releaseFinalizers = [] }) => releaseFinalizers).map((one) => [one.name, one]),
  );
  return {
    ...Object.fromEntries(values),
    ...(kinds.length > 0 && { externalKinds: Object.fromEntries(kinds) }),
    ...(releases.size > 0 && { releaseFinalizers: [...releases.values()] }),
  };
}

/** The settings that these words of a row give. Words with a problem give none. */
export function settingsFrom({ read }: PolicyRow, words: readonly string[]): Settings {
  return merged(...words.map(read).filter((settings) => typeof settings !== "string"));
}

/** The command's flags that give these settings. */
export function policyFlags(settings: Settings): string[] {
  return POLICIES.flatMap(({ flag, write }) => write(settings).flatMap((word) => (flag ? [flag.name, word] : [])));
}

/** The words of a row that delete by policy or force something, and so count only in a whole destroy. */
export function forcingWords({ write, suspend }: PolicyRow, settings: Settings): string[] {
  return write(settings).filter((word) => suspend !== undefined && !suspend(word).includes(word));
}

/** What the settings count as outside a whole destroy. */
export function suspended(settings: Settings): Settings {
  const replaced = POLICIES.map((row) => row.suspend && settingsFrom(row, row.write(settings).flatMap(row.suspend)));
  return merged({ ...settings, releaseFinalizers: [] }, ...replaced);
}
