import { z } from "zod";
import type { PlainRef } from "../contract/forecast";
import { cached, distinct, groupBy, reach } from "../objects/collections";
import { InputError } from "../objects/input-error";
import { groupOf, toRef, type ObjectRef } from "../objects/object";

/** Stands for a secret that was exported without `--show-secrets`. */
const ENCRYPTED = Symbol("encrypted");

/** The key and the value by which Pulumi marks a secret. */
const SIGNATURE = "4dabf18193072939515e22adb298388d";
const SECRET = "1b47061264138c4ac30d75fd1eb44270";

export const RELEASE = "kubernetes:helm.sh/v3:Release";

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

/** What a whole destroy does with a resource. Only `deleted` reaches its provider. */
export type Fate = "deleted" | "read" | "protected" | "retained" | "deleted-with";

/** A Kubernetes object that the stack holds through the Kubernetes provider. */
export interface StackObject {
  resource: StackResource;
  ref: ObjectRef;
  /** Absent for a member of a Helm `Release`, and where the object's metadata is an encrypted secret. */
  uid?: string;
}

/** What `pulumi stack export` prints. */
export class StackState {
  private readonly byUrn: Map<string, StackResource>;
  private readonly children: Map<string, StackResource[]>;
  private readonly positions: Map<StackResource, number>;
  private readonly depths = new Map<StackResource, number>();

  /** A resource comes after all that it depends on. */
  private constructor(readonly resources: readonly StackResource[]) {
    const replacedFirst = resources.toSorted((a, b) => Number(b.delete ?? false) - Number(a.delete ?? false));
    this.byUrn = new Map(replacedFirst.map((each) => [each.urn, each]));
    this.children = groupBy(resources, ({ parent }) => parent);
    this.positions = new Map(resources.map((each, index) => [each, index]));
    for (const each of resources) this.depthOf(each);
  }

  /** No error quotes the text, which may hold secrets. */
  static parse(text: string): StackState {
    const { data, error } = exported.safeParse(parseJson(text));
    if (data) return new StackState(data.deployment?.resources ?? []);
    const path = error.issues[0]?.path.join(".");
    throw new InputError([`This is not the output of \`pulumi stack export\`${path ? ` (see ${path})` : ""}.`]);
  }

  get(urn: string): StackResource | undefined {
    return this.byUrn.get(urn);
  }

  /** Everything below a resource, at any depth. */
  descendantsOf({ urn }: StackResource): StackResource[] {
    return [...reach(this.children.get(urn) ?? [], (child) => this.children.get(child.urn) ?? [])];
  }

  /** What Pulumi deletes only after this resource, directly or through others. */
  heldBy(holder: StackResource): Set<StackResource> {
    return reach(this.dependenciesOf(holder), (each) => this.dependenciesOf(each));
  }

  /**
   * The length of the longest chain of dependencies below the resource. A destroy deletes all resources of one depth
   * together, the greatest depth first, and finishes them before it starts on the next.
   */
  depthOf(each: StackResource): number {
    return cached(this.depths, each, () =>
      this.dependenciesOf(each).reduce((depth, other) => Math.max(depth, this.depthOf(other) + 1), 0),
    );
  }

  fateOf({ external, protect, retainOnDelete, deletedWith }: StackResource): Fate {
    if (protect) return "protected";
    if (external) return "read";
    if (retainOnDelete) return "retained";
    return deletedWith !== undefined && this.byUrn.has(deletedWith) ? "deleted-with" : "deleted";
  }

  /** The objects that the stack owns, in any cluster. It does not own what it only reads, or what it patches. */
  objects(): StackObject[] {
    return this.resources.filter(({ custom, external }) => custom && !external).flatMap(objectsOf);
  }

  /** Those of `objects` that go when their resource does. */
  deletedObjects(): StackObject[] {
    return this.objects().filter(({ resource }) => this.fateOf(resource) === "deleted");
  }

  /** As Pulumi's own graph has them: to depend on a component is to depend on its children that were declared earlier. */
  private dependenciesOf(each: StackResource): StackResource[] {
    const isEarlier = (other: StackResource): boolean => this.positions.get(other)! < this.positions.get(each)!;
    const lookUp = (names: readonly (string | undefined)[]): StackResource[] =>
      distinct(names).flatMap((urn) => this.byUrn.get(urn) ?? []);
    const named = lookUp([
      ...(each.dependencies ?? []),
      ...Object.values(each.propertyDependencies ?? {}).flatMap((names) => names ?? []),
      each.deletedWith,
      providerUrnOf(each),
    ]);
    const implied = named.flatMap((other) => (other.custom ? [] : this.descendantsOf(other)));
    return [...named, ...implied, ...lookUp([each.parent])].filter(isEarlier);
  }
}

export function plainRefOf({ resource, ref, uid }: StackObject): PlainRef {
  return { ...ref, uid, isHelms: resource.type === RELEASE };
}

/** Whether the value is a secret that the export did not show, or holds one. */
export function hasEncrypted(value: unknown): boolean {
  return (
    value === ENCRYPTED || (typeof value === "object" && value !== null && Object.values(value).some(hasEncrypted))
  );
}

function providerUrnOf({ provider }: StackResource): string | undefined {
  return provider?.slice(0, provider.lastIndexOf("::"));
}

/** The name that the program gave the resource. */
export function nameInUrn(urn: string): string {
  return urn.split("::").slice(3).join("::");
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

const releaseOutputs = z.object({
  namespace: z.string().optional().catch(undefined),
  resourceNames: z.record(z.string(), z.array(z.string())).catch({}),
});

function objectsOf(resource: StackResource): StackObject[] {
  const { type, id, outputs } = resource;
  if (type === RELEASE) {
    // A Release lists `[namespace/]name` under `Kind[.group]/apiVersion`.
    const { namespace, resourceNames } = releaseOutputs.parse(outputs);
    return Object.entries(resourceNames).flatMap(([key, ids]) => {
      const [, kind = "", apiVersion = ""] = /^([^./]*)[^/]*\/(.*)$/.exec(key) ?? [];
      return ids.filter(Boolean).map((each) => ({ resource, ref: refOf(apiVersion, kind, each, namespace) }));
    });
  }
  const [, apiVersion, kind] = /^kubernetes:([^:]+):(\w+)(?<!Patch)$/.exec(type) ?? [];
  if (!apiVersion || !kind || !id) return [];
  const { uid } = Object(outputs.metadata) as { uid?: unknown };
  const ref = refOf(apiVersion.replace(/^core\//, ""), kind, id);
  return [{ resource, ref, uid: typeof uid === "string" ? uid : undefined }];
}

function refOf(apiVersion: string, kind: string, id: string, home?: string): ObjectRef {
  const slash = id.indexOf("/");
  const namespace = slash < 0 ? home || undefined : id.slice(0, slash);
  return toRef({ group: groupOf(apiVersion), kind, namespace, name: id.slice(slash + 1) });
}
