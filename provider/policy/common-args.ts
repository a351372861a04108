import { z } from "zod";
import { labelSelectorProblem, protectedFinalizerProblem } from "../contract/policy-checks";
import { parseDuration } from "../contract/policy-text";
import { NAMESPACE_NAME } from "../objects/object";

export const CONSENTS = ["wait", "keep", "delete"] as const;
export const KEEP_MARKERS = ["respect", "ignore"] as const;

/** A string that `problemOf` finds nothing wrong with. */
export function checkedText(problemOf: (text: string) => string | undefined): z.ZodString {
  return z.string().superRefine((text, context) => {
    const problem = text.trim() === "" ? "must not be empty" : problemOf(text);
    if (problem !== undefined) context.addIssue({ code: "custom", message: problem });
  });
}

/** A string that matches; `meaning` completes "must be". */
function textLike(pattern: RegExp, meaning: string): z.ZodString {
  return checkedText((text) => (pattern.test(text) ? undefined : `must be ${meaning}`));
}

export const namespaceName = textLike(
  NAMESPACE_NAME,
  "a namespace's name: at most 63 lower-case letters, digits and dashes",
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

/** The arguments that every component takes, but for the connection's. Extend it with a component's own. */
export const commonArgs = z.strictObject({
  dependents: z.enum(CONSENTS).optional(),
  volumes: z.enum(CONSENTS).optional(),
  namespaces: z.array(namespaceName).min(1, "must name a namespace; leave it out to mean all").optional(),
  labelSelector: checkedText((text) => invalid(labelSelectorProblem(text))).optional(),
  outOfScope: z.enum(["refuse", "ignore"]).optional(),
  keepMarkers: z.enum(KEEP_MARKERS).optional(),
  releaseFinalizers: z.array(release).optional(),
  propagation: z.enum(["auto", "foreground", "background"]).optional(),
  timeoutSeconds: z.number().positive("must be more than 0 seconds").optional(),
  settleSeconds: seconds.optional(),
  // These travel in `connection`, and are listed so that a misspelling is told of them.
  kubeconfig: z.never().optional(),
  context: z.never().optional(),
  deleteUnreachable: z.never().optional(),
});

export type CommonArgs = z.infer<typeof commonArgs>;

export const connectionArgs = z.object({
  kubeconfig: anyText.optional(),
  context: anyText.optional(),
  deleteUnreachable: z.boolean().optional(),
});

export const duration = checkedText((text) =>
  (parseDuration(text) ?? 0) > 0 ? undefined : "must be a duration above zero, such as 90s or 10m",
);
