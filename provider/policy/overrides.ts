import { merged, POLICIES, settingsFrom, type PolicyRow, type Settings } from "../contract/policy-table";
import { distinct } from "../objects/collections";
import { InputError } from "../objects/input-error";

export const PREFIX = "K8S_TEARDOWN_";

/** It overrides nothing, so `ONLY` does not limit it and printed commands do not repeat it. */
const RECEIPT = "RECEIPT";

/** The policies that have a variable. */
export const OVERRIDABLE = POLICIES.filter(
  (row): row is PolicyRow & { variable: string } => row.variable !== undefined,
);

/** Every variable without its prefix, in the order in which printed commands give them. */
const NAMES = [...OVERRIDABLE.map(({ variable }) => variable), "KUBECONFIG", "ONLY", "SKIP", "DESTROY"];

/** The variables that are set, without their prefix. */
export type Variables = Partial<Record<string, string>>;

/** What the environment asks of one component. */
export interface Overrides extends Settings {
  kubeconfig?: string;
  skip: boolean;
  destroy: boolean;
  /** As given, for printed commands; less those that `ONLY` withholds from this component. */
  variables: Variables;
  /** As given, for the whole stack. */
  all: Variables;
}

export function overrideProblems(env: NodeJS.ProcessEnv): string[] {
  const given = variablesIn(env);
  const known = [...NAMES, RECEIPT];
  const problems = OVERRIDABLE.flatMap((row) => {
    const faults = valuesOfVariable(given, row)
      .map(row.read)
      .filter((read) => typeof read === "string");
    // Only the program can ask for hooks, since it must store their manifests first.
    if (row.variable === "HOOKS" && (given.HOOKS ?? "skip") !== "skip") return 'HOOKS must be "skip"';
    return faults.length === 0 ? [] : `${row.variable} ${distinct(faults).join(" It ")}`;
  });
  if (/[\n{]/.test(given.KUBECONFIG ?? "")) problems.push("KUBECONFIG must be a path, not a kubeconfig's text");
  if (given.ONLY === "") problems.push("ONLY must not be empty");
  for (const key of Object.keys(given).filter((key) => !known.includes(key)))
    problems.push(`${key} is not a known variable. Valid endings: ${known.join(", ")}`);
  return problems.map((problem) => PREFIX + problem);
}

export function overridesFor(name: string, env: NodeJS.ProcessEnv): Overrides {
  const problems = overrideProblems(env);
  if (problems.length > 0) throw new InputError(problems);
  const given = variablesIn(env);
  const all: Variables = Object.fromEntries(NAMES.filter((key) => key in given).map((key) => [key, given[key]]));
  const own: Variables =
    all.ONLY === undefined || names(all.ONLY, name) ? all : { SKIP: all.SKIP, DESTROY: all.DESTROY };
  return {
    ...settingsIn(own),
    kubeconfig: own.KUBECONFIG,
    skip: names(own.SKIP, name) || names(own.SKIP, "*"),
    destroy: names(own.DESTROY, name),
    variables: own,
    all,
  };
}

export function settingsIn(variables: Variables): Settings {
  return merged(...OVERRIDABLE.map((row) => settingsFrom(row, valuesOfVariable(variables, row))));
}

function valuesOfVariable(variables: Variables, { variable, isList }: (typeof OVERRIDABLE)[number]): string[] {
  const text = variables[variable];
  if (text === undefined) return [];
  return isList ? text.split(",").map((word) => word.trim()) : [text];
}

export function receiptPathIn(env: NodeJS.ProcessEnv): string | undefined {
  return variablesIn(env)[RECEIPT];
}

/** The environment that sets these variables. */
export function envOf(given: Variables): Record<string, string> {
  return Object.fromEntries(
    Object.entries(given).flatMap(([key, value]) => (value === undefined ? [] : [[PREFIX + key, value]])),
  );
}

/** An empty variable counts as unset, but for `ONLY`, where that would widen the others to every component. */
function variablesIn(env: NodeJS.ProcessEnv): Record<string, string> {
  const entries = Object.entries(env)
    .filter(([key]) => key.startsWith(PREFIX))
    .map(([key, value = ""]) => [key.slice(PREFIX.length), value.trim()] as const);
  return Object.fromEntries(entries.filter(([key, value]) => value !== "" || key === "ONLY"));
}

/** Compares text rather than splitting it, since a name may hold a comma itself. */
function names(list: string | undefined, name: string): boolean {
  const fenced = (text: string): string => `,${text.trim().replace(/\s*,\s*/g, ",")},`;
  return list !== undefined && fenced(list).includes(fenced(name));
}
