import { z } from "zod";
import { parseDuration, parseRelease } from "../contract/policy-text";
import type { Consent, FinalizerRelease } from "../contract/request";
import { InputError } from "../objects/input-error";
import { checkedText, CONSENTS, duration, KEEP_MARKERS } from "./common-args";
import { problemsOf } from "./validation";

export const PREFIX = "K8S_TEARDOWN_";

/** It overrides nothing, so `ONLY` does not limit it and printed commands do not repeat it. */
const RECEIPT = "RECEIPT";

const variables = z
  .object({
    DEPENDENTS: z.enum(CONSENTS),
    VOLUMES: z.enum(CONSENTS),
    EXTERNAL: z.enum(CONSENTS),
    KEEP_MARKERS: z.enum(KEEP_MARKERS),
    HOOKS: z.enum(["skip"]),
    TIMEOUT: duration,
    RELEASE_FINALIZERS: checkedText(releasesProblem),
    KUBECONFIG: checkedText((text) => (/[\n{]/.test(text) ? "must be a path, not a kubeconfig's text" : undefined)),
    ONLY: checkedText(() => undefined),
    SKIP: z.string(),
    DESTROY: z.string(),
  })
  .partial();

/** The variables that are set, without their prefix. */
export type Variables = z.infer<typeof variables>;

/** What the environment asks of one component. */
export interface Overrides {
  dependents?: Consent;
  volumes?: Consent;
  external?: Consent;
  keepMarkers?: "respect" | "ignore";
  hooks?: "skip";
  timeoutSeconds?: number;
  releaseFinalizers?: FinalizerRelease[];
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
  const known = [...Object.keys(variables.shape), RECEIPT];
  const misspelled = Object.keys(given)
    .filter((key) => !known.includes(key))
    .map((key) => `${key} is not a known variable. Valid endings: ${known.join(", ")}`);
  return [...problemsOf(variables, given), ...misspelled].map((problem) => PREFIX + problem);
}

export function overridesFor(name: string, env: NodeJS.ProcessEnv): Overrides {
  const problems = overrideProblems(env);
  if (problems.length > 0) throw new InputError(problems);
  const all = variables.parse(variablesIn(env));
  const own: Variables =
    all.ONLY === undefined || names(all.ONLY, name) ? all : { SKIP: all.SKIP, DESTROY: all.DESTROY };
  return {
    dependents: own.DEPENDENTS,
    volumes: own.VOLUMES,
    external: own.EXTERNAL,
    keepMarkers: own.KEEP_MARKERS,
    ...(own.HOOKS && { hooks: own.HOOKS }),
    timeoutSeconds: own.TIMEOUT === undefined ? undefined : parseDuration(own.TIMEOUT),
    releaseFinalizers: own.RELEASE_FINALIZERS?.split(",")
      .map((entry) => parseRelease(entry))
      .filter((release) => typeof release !== "string"),
    kubeconfig: own.KUBECONFIG,
    skip: names(own.SKIP, name) || names(own.SKIP, "*"),
    destroy: names(own.DESTROY, name),
    variables: own,
    all,
  };
}

export function receiptPathIn(env: NodeJS.ProcessEnv): string | undefined {
  return variablesIn(env)[RECEIPT];
}

/** The environment that sets these variables. */
export function envOf(given: Variables): Record<string, string> {
  const set = Object.entries(given).filter(([, value]) => value !== undefined);
  return Object.fromEntries(set.map(([key, value]) => [PREFIX + key, value]));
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

function releasesProblem(text: string): string | undefined {
  const problems = text
    .split(",")
    .map((entry) => parseRelease(entry))
    .filter((release) => typeof release === "string");
  return problems.length === 0 ? undefined : `is not valid: ${problems.join(" ")}`;
}
