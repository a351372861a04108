import { z } from "zod";
import { SYSTEM_NAMESPACES } from "../../objects/kinds";
import { commonArgs, namespaceName, policyArgs } from "../../policy/common-args";

/** The arguments of the components that create objects, and so own them. */
const owningArgs = commonArgs.extend({
  adopt: z.boolean().optional(),
  deletionPolicy: z.enum(["delete", "orphan"]).optional(),
});

export type ParsedOwningArgs = z.infer<typeof owningArgs>;

export const setArgs = owningArgs.extend({
  namespace: namespaceName.optional(),
  inventoryNamespace: namespaceName.optional(),
  ignoreFields: z.array(z.string().min(1, "must not be empty")).optional(),
  ...policyArgs("set"),
  skipAwait: z.boolean().optional(),
  // These are read in the program, and are listed here so that the error for a misspelt argument names them.
  yaml: z.never().optional(),
  files: z.never().optional(),
  objects: z.never().optional(),
});

export type SetArgs = z.infer<typeof setArgs>;

const texts = z.record(z.string(), z.string()).optional();

export const namespaceArgs = owningArgs.extend({
  metadata: z.strictObject({
    name: namespaceName.refine(
      (name) => !SYSTEM_NAMESPACES.includes(name),
      `must not be one of Kubernetes' own namespaces (${SYSTEM_NAMESPACES.join(", ")}), which cannot be torn down`,
    ),
    labels: texts,
    annotations: texts,
  }),
});

export type ParsedNamespaceArgs = z.infer<typeof namespaceArgs>;
