// The format of what `pulumi stack export` prints.
import { z } from "zod";
import { InputError } from "../objects/input-error";
import { parseJson } from "../objects/unknown-values";

/** Stands for a secret that was exported without `--show-secrets`. */
const ENCRYPTED = Symbol("encrypted");

/** The key by which Pulumi marks a special value, and its value for a secret. */
export const SIGNATURE = "4dabf18193072939515e22adb298388d";
export const SECRET = "1b47061264138c4ac30d75fd1eb44270";

const MAX_DEPTH = 1000;

/** These make up nearly all of a state, so they are checked without being copied. */
const properties = z
  .custom<Record<string, unknown>>((given) => typeof given === "object" && !Array.isArray(given))
  .nullish()
  .transform((given) => Object(reveal(given, 0)) as Record<string, unknown>);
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
  /** When Pulumi created it, as an ISO date. */
  created: z.string().optional(),
  /** It was imported, so the stack has not created it. */
  importID: z.string().optional(),
  parent: z.string().optional(),
  /** `URN::ID`. */
  provider: z.string().optional(),
  dependencies: urns,
  propertyDependencies: z.record(z.string(), urns).nullish(),
  inputs: properties,
  outputs: properties,
});

const deployment = z
  .object({
    manifest: z.object({ time: z.string().optional() }).nullish(),
    resources: z.array(resource).nullish(),
  })
  .nullable();

const exported = z.object({ version: z.number(), deployment });

/** The file that a local or bucket backend keeps for a stack. It has no `latest` before the first update. */
const checkpointFile = z
  .object({ version: z.number(), checkpoint: z.object({ stack: z.string(), latest: deployment.optional() }) })
  .transform(({ checkpoint }) => ({ deployment: checkpoint.latest }));

/** One resource of a stack's exported state. Secrets that the export shows are plain values here, so never print one. */
export type StackResource = z.infer<typeof resource>;

/** `writtenAt` is in milliseconds since the epoch, or 0 if the state does not say. No error quotes the text, which may hold secrets. */
export function parseExport(text: string): { resources: StackResource[]; writtenAt: number } {
  const json = parseJson(text.replace(/^\uFEFF/, ""));
  const { data, error } = ("checkpoint" in Object(json) ? checkpointFile : exported).safeParse(json);
  if (data) {
    const { resources, manifest } = data.deployment ?? {};
    return { resources: resources ?? [], writtenAt: Date.parse(manifest?.time ?? "") || 0 };
  }
  const path = error.issues[0]?.path.join(".");
  throw new InputError([`This is not the output of \`pulumi stack export\`${path ? ` (see ${path})` : ""}.`]);
}

/** Whether the value is a secret that the export did not show, or holds one. */
export function hasEncrypted(value: unknown): boolean {
  return (
    value === ENCRYPTED || (typeof value === "object" && value !== null && Object.values(value).some(hasEncrypted))
  );
}

export function assertDepth(depth: number): void {
  if (depth > MAX_DEPTH) throw new InputError([`The stack's state is nested more than ${MAX_DEPTH} levels deep.`]);
}

/** Replaces each secret by its value or by `ENCRYPTED`, in place. */
function reveal(value: unknown, depth: number): unknown {
  if (typeof value !== "object" || value === null) return value;
  assertDepth(depth);
  const fields = value as Record<string, unknown>;
  if (fields[SIGNATURE] === SECRET) {
    return typeof fields.plaintext === "string" ? reveal(parseJson(fields.plaintext), depth + 1) : ENCRYPTED;
  }
  for (const key of Object.keys(fields)) fields[key] = reveal(fields[key], depth + 1);
  return fields;
}
