import * as pulumi from "@pulumi/pulumi";
import type { PackedManifests } from "../provider/resources/sets/set-manifests";
import { TeardownComponent } from "./component";
import type { OwningArgs } from "./owning";
import { outputOf, owningInputs } from "./owning";
import { Namespace } from "./namespace";
import { secretPathsIn } from "./sdk/secret-paths";
import { isDeferred, lineageOf, urnOf } from "./sdk/internals";
import { registeredOptionsAt } from "./sdk/registrations";

/** The arguments of a `ManagedSet`. Give at least one of `yaml`, `files` and `objects`. */
export interface ManagedSetArgs extends OwningArgs {
  /**
   * YAML or JSON text, with any number of documents.
   * @default none
   */
  yaml?: pulumi.Input<string | pulumi.Input<string>[]>;
  /**
   * Files, folders and globs, relative to the program. One that matches nothing is an error.
   * @default none
   */
  files?: pulumi.Input<string | pulumi.Input<string>[]>;
  /**
   * Kubernetes objects, which may hold outputs. `[]` alone makes an empty set.
   * @default none
   */
  objects?: pulumi.Input<pulumi.Input<object>[]>;
  /**
   * The namespace of objects that name none. The set does not create it unless it declares it.
   * @default the connection's namespace
   */
  namespace?: pulumi.Input<string>;
  /**
   * Where the inventory's ConfigMap is kept. It must exist, and cannot be one of the set's own namespaces.
   * @default the connection's namespace
   */
  inventoryNamespace?: pulumi.Input<string>;
  /**
   * Do not wait for workloads to be ready. Definitions are still waited for, and so is every delete.
   * @default false
   */
  skipAwait?: pulumi.Input<boolean>;
  /**
   * Fields that the set leaves alone on any object once something else has changed them, such as `spec.replicas` under
   * an autoscaler. `[*]` stands for any item of a list.
   * @default none
   */
  ignoreFields?: pulumi.Input<pulumi.Input<string>[]>;
  /**
   * Whether the set's delete runs Helm's and Argo CD's pre-delete and post-delete hooks in the manifests. A hook of a
   * delete, a rollback or a test is never applied.
   * @default none is run, and the delete is refused if one has credentials with which to clean up outside the cluster
   */
  hooks?: pulumi.Input<"skip" | "run">;
}

/** One object of a `ManagedSet`. */
export interface ManagedObject {
  /** As its manifest gives it: `apps/v1`. */
  apiVersion: string;
  /** Such as `Deployment`. */
  kind: string;
  /** Absent for a cluster-scoped object. */
  namespace?: string;
  /** Its `metadata.name`. */
  name: string;
  /**
   * As of the last update or refresh. Only load balancer Services, Ingresses, Gateways and objects annotated
   * `pulumi.com/waitFor` have one.
   */
  status?: ManagedObjectStatus;
}

/** An object's `status`. The fields that hold a load balancer's address are spelled out. */
export interface ManagedObjectStatus {
  /** Of a Service or an Ingress. */
  loadBalancer?: { ingress?: { hostname?: string; ip?: string }[] };
  /** Of a Gateway. */
  addresses?: { type?: string; value: string }[];
  /** Whatever else its kind reports. */
  [field: string]: unknown;
}

/**
 * Applies a group of manifests, keeps their inventory and prunes what leaves it. Its delete works out the order from
 * the live cluster, and returns once the objects and all that they owned are gone.
 */
export class ManagedSet extends TeardownComponent {
  /** The set's objects, once they are applied. */
  readonly resources: pulumi.Output<ManagedObject[]>;

  /**
   * @param name - The component's name, by which overrides address it.
   * @param args - The manifests, and what a destroy may do.
   * @param opts - `customTimeouts.create` and `.update` limit the wait for readiness, which is 10 minutes by default.
   */
  constructor(name: string, args: ManagedSetArgs, opts?: pulumi.ComponentResourceOptions) {
    super("ManagedSet", name, args, opts, { usesNamespace: true });
    const { yaml, files, objects, ...settings } = args ?? {};
    const sources: object = { yaml, files, objects, defaultNamespace: settings.namespace };
    const deferred = Object.entries({ yaml, files, objects }).flatMap(([key, value]) => (isDeferred(value) ? key : []));
    const packed = pulumi
      .output({ ...sources, hooks: settings.hooks })
      .apply(async (known) => pack(known, deferred, await secretPathsIn(sources)));
    packed.apply(({ warning }) => warning && pulumi.log.warn(warning, this));
    const common = owningInputs(opts);

    const record = this.declareResource("ManagedSet", settings, {
      problems: [packed.apply(({ problems }) => problems)],
      properties: { set: undefined, identity: undefined },
      internal: {
        ...common,
        // A digest would confirm a guess at a secret.
        digest: pulumi.secret(packed.apply(({ digest }) => digest)),
        keys: pulumi.unsecret(packed.apply(({ keys }) => keys)),
        // A secret that holds nothing would still be a change to the state of a set with no hooks.
        hookManifests: pulumi.unsecret(packed).apply(({ hooks }) => hooks && pulumi.secret(hooks)),
      },
      options: { additionalSecretOutputs: ["digest", "hookManifests"] },
    });
    const isOwning = (other: unknown): boolean => other instanceof ManagedSet || other instanceof Namespace;
    const followsOthers = ![opts?.dependsOn ?? []].flat().every(isOwning);
    const applied = this.declareResource("ManagedSetObjects", settings, {
      properties: {
        preview: pulumi.runtime.isDryRun() && { followsOthers },
        resources: undefined,
        secretStatuses: undefined,
      },
      internal: {
        ...common,
        set: outputOf(record, "set"),
        identity: outputOf(record, "identity"),
        manifests: packed.apply(({ text, containsSecret }) =>
          containsSecret ? pulumi.secret(text) : pulumi.output(text),
        ),
        secretFields: packed.apply(({ secretFields }) => secretFields),
        isProtected: isProtected(record),
      },
      options: { additionalSecretOutputs: ["lastApplied", "secretStatuses"] },
    });
    this.resources = resourcesOf(applied);
    this.registerOutputs();
  }
}

/** The option may be inherited, or come from a transform. It is left unset rather than false, so that it makes no diff. */
async function isProtected(resource: pulumi.Resource): Promise<true | undefined> {
  const registered = await Promise.all(lineageOf(resource).map(async (one) => registeredOptionsAt(await urnOf(one))));
  const own = Reflect.get(resource, "__protect") as boolean | undefined;
  return (registered.map((options) => options?.protect).find((value) => value !== undefined) ?? own) || undefined;
}

/** The list is a secret only if one of its statuses repeats a secret. */
function resourcesOf(applied: pulumi.CustomResource): pulumi.Output<ManagedObject[]> {
  const stored = outputOf<(ManagedObject & { statusIsSecret?: boolean })[] | undefined>(applied, "resources");
  return stored.apply((objects) => {
    if (!objects?.some(({ statusIsSecret }) => statusIsSecret)) return objects as ManagedObject[];
    return outputOf<string>(applied, "secretStatuses").apply((text) => {
      const statuses = JSON.parse(text) as Record<number, ManagedObjectStatus>;
      return objects.map(({ statusIsSecret, ...object }, index) =>
        statusIsSecret ? { ...object, status: statuses[index] } : object,
      );
    });
  }) as pulumi.Output<ManagedObject[]>;
}

/** The reader is loaded only by programs that have a set. It checks the sources' types itself. */
async function pack(sources: object, deferred: readonly string[], secretPaths: string[][]): Promise<PackedManifests> {
  // If such a source counted as unset, the update would prune all that it used to hold.
  const hollow = deferred.filter((key) => Reflect.get(sources, key) == null);
  if (hollow.length > 0)
    return { problems: hollow.map((key) => `${key} is an output that holds nothing. For none, give []`) };
  const { packManifests } = await import("../provider/resources/sets/set-manifests.js");
  return packManifests(sources, secretPaths);
}
