import { ref, tolerate, type Api, type Json, type KubeObject } from "../api";
import { configMap, manifest, ownedBy, type Metadata } from "../manifests/basics";
import { operatorInstall, operatorNames, type OperatorInstallOptions } from "../manifests/operator-install";
import { Controller, describe, holds, isTerminating, type Workload } from "./controller";
import type { World } from "./world";

export type Ownership = "blocking" | "non-blocking" | "none";

export interface OperatorOptions extends OperatorInstallOptions {
  finalizer?: string;
  finalizeMs?: number;
  /** The children's owner reference. With "none", the operator deletes them as it finalizes, and does not wait. */
  childOwner?: Ownership;
  /** When a deleted child is made again. "always" includes a parent that is terminating. */
  recreate?: "never" | "while-alive" | "always";
  /** The operator cannot finalize once a child is gone. */
  needsChildren?: boolean;
  /** The operator never finalizes these objects. */
  forgets?: (object: KubeObject) => boolean;
  /** Ties the operator to a workload of another install. */
  workload?: Workload;
}

export function ownerReferences(parent: KubeObject, ownership: Ownership): Json[] | undefined {
  return ownership === "none" ? undefined : [{ ...ownedBy(parent, ownership === "blocking"), controller: true }];
}

/**
 * Gives each of its objects a finalizer and an `external` entry in the ledger. A failure to finalize becomes a Warning
 * Event and a `Ready=False` condition.
 */
export class Operator extends Controller {
  readonly group: string;
  readonly finalizer: string;
  readonly manifests: KubeObject[];
  readonly crds: KubeObject[];
  private readonly made = new Set<string>();
  private readonly warned = new Set<string>();

  constructor(
    world: World,
    readonly options: OperatorOptions,
  ) {
    super(world, options.name, options.workload ?? { name: options.name }, options.podless);
    this.group = operatorNames(options).group;
    this.finalizer = options.finalizer ?? `${this.group}/cleanup`;
    this.manifests = operatorInstall(options);
    this.crds = this.manifests.filter(({ kind }) => kind === "CustomResourceDefinition");
  }

  /** A custom resource of the given kind, or else of its first. */
  resource(options: Metadata & { kind?: string; spec?: Json }): KubeObject {
    const { apiVersion, kind } = this.ownKinds().find(({ kind }) => kind === (options.kind ?? kind))!;
    return manifest(apiVersion, kind, options, { spec: options.spec ?? {} });
  }

  protected reconcile(api: Api): void {
    const { mirror } = this.world;
    for (const { apiVersion, kind } of this.ownKinds()) {
      for (const object of mirror.list(apiVersion, kind)) this.reconcileObject(api, object, true);
    }
    for (const { apiVersion, kind, labels } of this.options.alsoFinalizes ?? []) {
      for (const object of mirror.list(apiVersion, kind)) {
        const selected = Object.entries(labels).every(([key, value]) => object.metadata.labels?.[key] === value);
        if (selected) this.reconcileObject(api, object, false);
      }
    }
  }

  private ownKinds(): { apiVersion: string; kind: string }[] {
    const { kinds } = operatorNames(this.options);
    return kinds.map(({ kind, version = "v1" }) => ({ apiVersion: `${this.group}/${version}`, kind }));
  }

  private reconcileObject(api: Api, object: KubeObject, ownKind: boolean): void {
    const { forgets, finalizeMs, recreate = "never" } = this.options;
    const terminating = isTerminating(object);
    const children = ownKind ? this.childrenOf(object) : [];
    if (terminating ? recreate === "always" : holds(object, this.finalizer)) {
      for (const child of children) {
        const key = `${object.metadata.uid} ${describe(child)}`;
        if (this.world.mirror.find(child) || (recreate === "never" && this.made.has(key))) continue;
        this.world.work(key, async () => {
          // The mirror may have seen the child go before it sees the parent go.
          const live = await api.get(object);
          if (live === undefined || (isTerminating(live) && recreate !== "always")) return;
          await api.create(child);
          this.made.add(key);
        });
      }
    }
    if (terminating && forgets?.(object)) return;
    this.serve(api, object, {
      finalizer: this.finalizer,
      entry: "external",
      status: ownKind ? { conditions: [readyCondition("True", "Reconciled", "Up to date")] } : undefined,
      finalizeMs,
      cleanUp: () =>
        this.cleanUp(api, object, children).catch(async (error) => {
          await this.warn(api, object, ownKind, `cannot clean up: ${error.message}`);
          throw error;
        }),
    });
  }

  private childrenOf(parent: KubeObject): KubeObject[] {
    const { children, childOwner = "blocking" } = this.options;
    const inherited = { namespace: parent.metadata.namespace, ownerReferences: ownerReferences(parent, childOwner) };
    return (children?.(parent) ?? []).map((child) => ({ ...child, metadata: { ...inherited, ...child.metadata } }));
  }

  private async cleanUp(api: Api, object: KubeObject, children: KubeObject[]): Promise<void> {
    const { needsSecret, needsChildren, createsToFinalize, childOwner } = this.options;
    const credentials = ref("v1", "Secret", operatorNames(this.options).credentials, this.pod()?.metadata.namespace);
    for (const needed of [...(needsSecret ? [credentials] : []), ...(needsChildren ? children : [])]) {
      if (!(await this.world.api.exists(needed))) throw new Error(`${describe(needed)} not found`);
    }
    if (createsToFinalize) {
      const record = configMap({ name: `${object.metadata.name}-cleanup`, namespace: object.metadata.namespace });
      await api.create(record).catch(tolerate(409));
      await api.delete(record);
    }
    if (childOwner === "none") for (const child of children) await api.delete(child);
  }

  private async warn(api: Api, object: KubeObject, ownKind: boolean, message: string): Promise<void> {
    const { name, namespace, uid } = object.metadata;
    if (this.warned.has(uid + message)) return;
    const reason = "FinalizeFailed";
    if (ownKind)
      await api.patch(object, { status: { conditions: [readyCondition("False", reason, message)] } }, "status");
    this.warned.add(uid + message);
    const now = new Date().toISOString();
    await api.create({
      apiVersion: "v1",
      kind: "Event",
      metadata: { generateName: `${name}.`, namespace },
      involvedObject: { apiVersion: object.apiVersion, kind: object.kind, name, namespace, uid },
      source: { component: this.workload.name },
      type: "Warning",
      reason,
      message,
      count: 1,
      firstTimestamp: now,
      lastTimestamp: now,
    });
  }
}

function readyCondition(status: string, reason: string, message: string): Json {
  return { type: "Ready", status, reason, message, lastTransitionTime: new Date().toISOString() };
}
