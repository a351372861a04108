import { z } from "zod";
import { labelSelectorProblem, protectedFinalizerProblem } from "../contract/policy-checks";
import { externalKeyProblem, POLICIES, type PolicyRow, type Settings } from "../contract/policy-table";
import { parseDuration } from "../contract/policy-text";
import { NAMESPACE_NAME } from "../objects/object";

/** A string that `problemOf` finds nothing wrong with. */
export function checkedText(problemOf: (text: string) => string | undefined): z.ZodString {
  return z.string().superRefine((text, context) => {
    const problem = text.trim() === "" ? "must not be empty" : problemOf(text);
    if (problem !== undefined) context.addIssue({ code: "custom", message: problem });
  });
}

export const namespaceName = checkedText((text) =>
  NAMESPACE_NAME.test(text)
    ? undefined
    : "must be a namespace's name: at most 63 lower-case letters, digits and dashes",
);

const anyText = checkedText(() => undefined);
const seconds = z.number().min(0, "must be 0 or more seconds");
const invalid = (problem: string | undefined): string | undefined => problem && `is not valid: ${problem}`;

const release = z.strictObject({
  name: checkedText((name) =>
    /[*\s]/.test(name) ? "must be one finalizer's exact name" : invalid(protectedFinalizerProblem(name)),
  ),
  afterSeconds: seconds.optional(),
});

/** The policies as a program gives them, in which a finalizer's release may leave out its delay. */
type PolicyArgs = Omit<Settings, "releaseFinalizers"> & { releaseFinalizers?: z.infer<typeof release>[] };

function argumentOf(key: keyof Settings, row: PolicyRow): z.ZodType {
  if (key === "releaseFinalizers") return z.array(release);
  if (row.seconds) return row.seconds.mayBeZero ? seconds : z.number().positive("must be more than 0 seconds");
  const word = z.enum(row.values ?? []);
  if (key !== "externalKinds") return word;
  return z.record(z.string(), word).superRefine((kinds, context) => {
    for (const kind of Object.keys(kinds)) {
      const problem = externalKeyProblem(kind);
      if (problem)
        context.addIssue({ code: "custom", message: `has the key ${JSON.stringify(kind)}, which ${problem}` });
    }
  });
}

/** The arguments of the policies that only these components take, or else of those that all take. */
export function policyArgs(components?: PolicyRow["onlyFor"]): {
  [Key in keyof PolicyArgs]-?: z.ZodOptional<z.ZodType<NonNullable<PolicyArgs[Key]>>>;
} {
  const rows = POLICIES.filter(({ onlyFor }) => onlyFor === components);
  const entries = rows.flatMap((row) => row.keys.map((key) => [key, argumentOf(key, row).optional()]));
  return Object.fromEntries(entries) as ReturnType<typeof policyArgs>;
}

/** The arguments that every component takes, but for the connection's. Extend it with a component's own. */
export const commonArgs = z.strictObject({
  ...policyArgs(),
  namespaces: z.array(namespaceName).min(1, "must name a namespace; leave it out to mean all").optional(),
  labelSelector: checkedText((text) => invalid(labelSelectorProblem(text))).optional(),
  // These travel in `connection`, and are listed so that a misspelling is told of them.
  kubeconfig: z.never().optional(),
  context: z.never().optional(),
  deleteUnreachable: z.never().optional(),
});

/** The arguments that only a whole cluster has. */
export const externalArgs = policyArgs("cluster");

export type CommonArgs = z.infer<typeof commonArgs>;

export const connectionArgs = z.object({
  kubeconfig: anyText.optional(),
  context: anyText.optional(),
  deleteUnreachable: z.boolean().optional(),
});

export const duration = checkedText((text) =>
  (parseDuration(text) ?? 0) > 0 ? undefined : "must be a duration above zero, such as 90s or 10m",
);
