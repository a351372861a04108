// The stored form of a recording. Later releases must go on reading it, so a change of meaning needs a new version.
import { z } from "zod";
import type { RawObject } from "../cluster/decode";
import { InputError } from "../objects/input-error";
import type { Recording } from "./recorded-reader";

export const RECORDING_KIND = "Recording";
const VERSION = 1;

/** Stands at the top of the file, for whoever wants to know what they would be sharing. */
export const CONTENTS: readonly string[] = [
  "It holds the server's address, the context's name, and each object's kind, name, labels, finalizers, owners, field managers and annotation keys.",
  "It also holds RBAC rules, images, the programs that containers run, volume handles, cloud ids, host names, and the addresses of Services and load balancers.",
  "It holds no credentials, and no data of a Secret or a ConfigMap.",
  "Of arguments, variables, annotations, custom resources and messages, it keeps only names, the few settings that rules read, small numbers and common words.",
];

const texts = z.array(z.string());
const textMap = z.record(z.string(), z.string());
const timestamp = z.string().refine((text) => !Number.isNaN(Date.parse(text)), "must be a timestamp");

/** An object's kind, and all that is read of its metadata. A dump's objects are checked against it too. */
export const OBJECT: z.ZodType<RawObject> = z.looseObject({
  kind: z
    .string()
    .regex(/^([A-Z][A-Za-z\d-]*)?$/, "must be a kind such as ConfigMap")
    .optional(),
  metadata: z.object({
    name: z.string().min(1),
    namespace: z
      .string()
      .transform((name) => name || undefined)
      .optional(),
    uid: z.string().optional(),
    resourceVersion: z.string().optional(),
    generation: z.number().optional(),
    creationTimestamp: timestamp.optional(),
    deletionTimestamp: timestamp.optional(),
    labels: textMap.optional(),
    annotations: textMap.optional(),
    finalizers: texts.optional(),
    ownerReferences: z
      .array(z.looseObject({ apiVersion: z.string(), kind: z.string(), name: z.string(), uid: z.string() }))
      .optional(),
    managedFields: z
      .array(z.looseObject({ manager: z.string().optional(), fieldsV1: z.looseObject({}).optional() }))
      .optional(),
  }),
});

const stored = z.object({
  server: z.string(),
  context: z.string().optional(),
  namespace: z.string(),
  recordedAt: timestamp,
  undiscovered: z.array(
    z.object({
      group: z.string(),
      listedIn: texts,
      denied: z.boolean(),
      cause: z.union([
        z.object({ type: z.literal("api-service"), name: z.string() }),
        z.object({ type: z.enum(["forbidden", "conversion-webhook", "initializing", "not-served", "failed"]) }),
      ]),
      reason: z.string(),
    }),
  ),
  deletionDenials: textMap.optional(),
  kinds: z.array(
    z.object({
      group: z.string(),
      version: z.string(),
      kind: z.string(),
      plural: z.string(),
      singular: z.string(),
      shortNames: texts,
      namespaced: z.boolean(),
      verbs: texts,
      gap: z
        .object({ failure: z.enum(["forbidden", "webhook", "failed"]), message: z.string(), listedIn: texts })
        .optional(),
      objects: z.array(OBJECT),
    }),
  ),
});

/** JSON with one object to a line, so that it can be searched and compared. */
export function recordingText({ kinds, ...about }: Recording): string {
  const head = JSON.stringify({ kind: RECORDING_KIND, version: VERSION, contents: CONTENTS, ...about }, null, 1);
  const lines = kinds.map(({ objects, ...kind }) => {
    const items = objects.map((object) => `\n  ${JSON.stringify(object)}`).join();
    return `\n ${JSON.stringify(kind).slice(0, -1)},"objects":[${items}]}`;
  });
  return `${head.slice(0, -2)},\n "kinds": [${lines.join()}\n ]\n}\n`;
}

/** `name` is the file's, for errors. */
export function parseRecording(document: Record<string, unknown>, name: string): Recording {
  if (Number(document.version) > VERSION)
    throw new InputError([`${name} was recorded by a newer k8s-teardown. Upgrade the package.`]);
  const { data, error } = stored.safeParse(document);
  if (error) throw new InputError([`${name} is a damaged recording: ${faultIn(error)}`]);
  return data;
}

export function faultIn({ issues: [first] }: z.ZodError): string {
  return `${first?.path.join(".")}: ${first?.message}.`;
}
