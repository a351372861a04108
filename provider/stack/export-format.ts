// The format of what `pulumi stack export` prints.
import { z } from "zod";
import { InputError } from "../objects/input-error";

/** Stands for a secret that was exported without `--show-secrets`. */
const ENCRYPTED = Symbol("encrypted");

/** The key and the value by which Pulumi marks a secret. */
const SIGNATURE = "4dabf18193072939515e22adb298388d";
const SECRET = "1b47061264138c4ac30d75fd1eb44270";

const properties = z
  .record(z.string(), z.unknown())
  .nullish()
  .transform((given) => revealed(given ?? {}) as Record<string, unknown>);
const urns = z.array(z.string()).nullish();

const resource = z.object({
  urn: z.string(),
  type: z.string(),
  id: z.string().optional(),
  /** A provider manages it. Otherwise it is a component. */
  custom: z.boolean().optional(),
  /** It was read with `.get()`, so Pulumi never deletes it. */
  external: z.boolean().optional(),
  /** It has been replaced, and its delete is still to come. Its replacement has the same URN. */
  delete: z.boolean().optional(),
  protect: z.boolean().optional(),
  retainOnDelete: z.boolean().optional(),
  deletedWith: z.string().optional(),
  parent: z.string().optional(),
  /** `URN::ID`. */
  provider: z.string().optional(),
  dependencies: urns,
  propertyDependencies: z.record(z.string(), urns).nullish(),
  inputs: properties,
  outputs: properties,
});

const exported = z.object({
  version: z.number(),
  deployment: z.object({ resources: z.array(resource).nullish() }).nullish(),
});

/** One resource of a stack's exported state. Secrets that the export shows are plain values here, so never print one. */
export type StackResource = z.infer<typeof resource>;

/** No error quotes the text, which may hold secrets. */
export function parseExport(text: string): StackResource[] {
  const { data, error } = exported.safeParse(parseJson(text));
  if (data) return data.deployment?.resources ?? [];
  const path = error.issues[0]?.path.join(".");
  throw new InputError([`This is not the output of \`pulumi stack export\`${path ? ` (see ${path})` : ""}.`]);
}

/** Whether the value is a secret that the export did not show, or holds one. */
export function hasEncrypted(value: unknown): boolean {
  return (
    value === ENCRYPTED || (typeof value === "object" && value !== null && Object.values(value).some(hasEncrypted))
  );
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text.replace(/^\uFEFF/, ""));
  } catch {
    return undefined;
  }
}

function revealed(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(revealed);
  if (typeof value !== "object" || value === null) return value;
  const fields = value as Record<string, unknown>;
  if (fields[SIGNATURE] === SECRET) {
    return typeof fields.plaintext === "string" ? revealed(parseJson(fields.plaintext)) : ENCRYPTED;
  }
  return Object.fromEntries(Object.entries(fields).map(([key, each]) => [key, revealed(each)]));
}
