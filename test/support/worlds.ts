import { toLiveObject } from "../../provider/cluster/decode";
import { groupOf, kindKey, type ApiKind, type LiveObject } from "../../provider/objects/object";
import { World } from "../../provider/objects/world";
import type { Json, KubeObject } from "../rig/api";
import { accountWithRights, manifest, pluralOf } from "../rig/manifests/basics";
import { deployment, pod, type PodOptions } from "../rig/manifests/workloads";

export type Objects = (KubeObject | KubeObject[])[];

/** `Pod shop/db-0`. It doubles as the UID. */
export function idOf({ kind, metadata: { namespace, name } }: KubeObject): string {
  return `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
}

/** What a complete scan of a cluster with these objects would give. */
export function worldOf(...given: Objects): World {
  const kinds = new Map<string, ApiKind>();
  const serve = (group: string, kind: string, namespaced: boolean) => {
    const names = { plural: pluralOf({ kind }), singular: kind.toLowerCase(), shortNames: [] };
    const verbs = ["get", "list", "watch", "patch", "delete"];
    kinds.set(kindKey({ group, kind }), { group, kind, version: "v1", namespaced, verbs, ...names });
  };
  const objects = given.flat().map((object) => {
    const { apiVersion, kind, metadata, spec } = object;
    serve(groupOf(apiVersion), kind, metadata.namespace !== undefined);
    if (kind === "CustomResourceDefinition") serve(spec.group, spec.names.kind, spec.scope === "Namespaced");
    const raw = { ...object, metadata: { uid: idOf(object), resourceVersion: "1", ...metadata } };
    return toLiveObject({ group: groupOf(apiVersion), kind }, raw, true);
  });
  return new World(objects, [...kinds.values()]);
}

export function ownedBy(...owners: KubeObject[]): { ownerReferences: Json[] } {
  return {
    ownerReferences: owners.map((owner, index) => {
      const { apiVersion, kind, metadata } = owner;
      return { apiVersion, kind, name: metadata.name, uid: idOf(owner), controller: index === 0 };
    }),
  };
}

/** The object with a finalizer, and the record of who set it. */
export function finalized(object: KubeObject, finalizer: string, manager = "manager"): KubeObject {
  const fieldsV1 = { "f:metadata": { "f:finalizers": { [`v:"${finalizer}"`]: {} } } };
  const metadata = { ...object.metadata, finalizers: [finalizer], managedFields: [{ manager, fieldsV1 }] };
  return { ...object, metadata };
}

/** A Deployment, then its account, ClusterRole and binding, all of one name, in namespace `system` by default. */
export function controller(name: string, rules: Json[], options: Partial<PodOptions> & { args?: string[] } = {}) {
  const { namespace = "system", args } = options;
  const containers = [{ name: "manager", image: `registry.example.com/${name}:1.0`, args }];
  const workload = deployment({ name, namespace, account: name, podSpec: { containers }, ...options });
  return [workload, ...accountWithRights(name, namespace, rules)];
}

export function runningPodOf(workload: KubeObject, nodeName = "node-1"): KubeObject {
  const { name, namespace } = workload.metadata;
  const podSpec = { ...workload.spec.template.spec, nodeName };
  return { ...pod({ name: `${name}-0`, namespace, podSpec, ...ownedBy(workload) }), status: { phase: "Running" } };
}

/** The pod, with a container that waits for this reason. */
export function waiting(pod: KubeObject, reason = "CrashLoopBackOff"): KubeObject {
  const phase = reason === "CrashLoopBackOff" ? "Running" : "Pending";
  return { ...pod, status: { phase, containerStatuses: [{ name: "main", state: { waiting: { reason } } }] } };
}

export function widget(name: string, namespace = "shop", group = "acme.io", metadata: Json = {}): KubeObject {
  return manifest(`${group}/v1`, "Widget", { name, namespace, ...metadata });
}

/** The object with these fields added to its spec. */
export function withSpec(object: KubeObject, spec: object): KubeObject {
  return { ...object, spec: { ...object.spec, ...spec } };
}

/** What a function of `relations/` says about the object, in a cluster that also has the others. */
export function ask<Answer>(
  relation: (world: World, object: LiveObject) => Answer,
  object: KubeObject,
  ...others: Objects
): Answer {
  const world = worldOf(object, ...others);
  return relation(world, world.byUid(idOf(object)));
}

export function withMetadata(object: KubeObject, metadata: Json): KubeObject {
  return { ...object, metadata: { ...object.metadata, ...metadata } };
}
