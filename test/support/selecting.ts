import { type Policy, type Target } from "../../provider/contract/request";
import { nameOf } from "../../provider/objects/object";
import { World } from "../../provider/objects/world";
import type { Json, KubeObject } from "../rig/api";
import { manifest, rule, WRITE } from "../rig/manifests/basics";
import { claim } from "../rig/manifests/storage";
import { deployment } from "../rig/manifests/workloads";
import { CONSENT, planOf } from "./planning";
import { refOf } from "./rounds";
import { controller, idOf, worldOf, type Objects } from "./worlds";

export const SHOP = { namespace: "shop" };

/** The target of a ControllerGuard. */
export const guardOf = (...install: Objects): Target => ({ install: install.flat().map(refOf) });

/** The target of a set, or of `delete -f`. */
export const setOf = (...objects: Objects): Target => ({ objects: objects.flat().map(refOf), declared: true });

/** What becomes of everything but the target's own objects, such as `delete Widget shop/a`. Cascades are not shown. */
export function fatesOf(target: Target, objects: Objects | World, policy: Partial<Policy> = CONSENT): string[] {
  const { groups, left } = planOf(target, policy, objects instanceof World ? objects : worldOf(...objects)).plan;
  const others = groups.filter(({ root, action }) => root.role !== "target" || action === "stay");
  return [
    ...others.map(({ root, action }) => `${action === "stay" ? "refuse" : action} ${nameOf(root.object)}`),
    ...left.map(({ object }) => `leave ${nameOf(object)}`),
  ].sort();
}

interface Authors {
  /** Each finalizer, with the field manager that added it if that is recorded. */
  finalizers?: Record<string, string | undefined>;
  status?: string;
  spec?: string;
}

/** The object with the record of who wrote what. */
export function written(object: KubeObject, { finalizers = {}, status, spec }: Authors): KubeObject {
  const managedFields = [
    ...Object.entries(finalizers).map(([name, manager]) => ({
      manager,
      fieldsV1: { "f:metadata": { "f:finalizers": { [`v:"${name}"`]: {} } } },
    })),
    { manager: status, subresource: "status", fieldsV1: { "f:status": {} } },
    { manager: spec, fieldsV1: { "f:spec": {} } },
  ].filter(({ manager }) => manager !== undefined);
  return { ...object, metadata: { ...object.metadata, finalizers: Object.keys(finalizers), managedFields } };
}

/** A custom resource of `Kind.group`. It is in namespace `shop` unless the metadata says otherwise. */
export function custom(kindAndGroup: string, name: string, metadata: Json = {}, fields?: Json): KubeObject {
  const [kind, ...group] = kindAndGroup.split(".");
  return manifest(`${group.join(".")}/v1`, kind, { name, ...SHOP, ...metadata }, fields);
}

/** A claim in namespace `shop`, and the volume of that driver which it is bound to. */
export function disk(name: string, driver: string, metadata: Json = {}): [claim: KubeObject, volume: KubeObject] {
  const data = claim({ name, ...SHOP, storageClass: "disk", ...metadata });
  const spec = {
    csi: { driver, volumeHandle: `vol-${name}` },
    claimRef: { name, namespace: data.metadata.namespace, uid: idOf(data) },
    persistentVolumeReclaimPolicy: "Delete",
  };
  const annotations = { "pv.kubernetes.io/provisioned-by": driver };
  return [data, manifest("v1", "PersistentVolume", { name, annotations }, { spec })];
}

/** A Deployment that runs one sidecar, such as `provisioner`, on the driver's socket. */
export const sidecarOf = (driver: string, sidecar: string) =>
  deployment({
    name: `csi-${sidecar}`,
    namespace: "system",
    volumes: [{ name: "socket", hostPath: { path: `/var/lib/kubelet/plugins/${driver}` } }],
    podSpec: { containers: [{ name: "main", image: `registry.example.com/csi-${sidecar}:v5` }] },
  });

/** With a finalizer that this field manager has set. */
export const held = (object: KubeObject, author = "gizmo") =>
  written(object, { finalizers: { "acme.io/cleanup": author } });

/** A controller that may write the status of these kinds, such as `widgets.acme.io`. */
export const serving = (name: string, ...kinds: string[]) =>
  controller(
    name,
    kinds.map((kind) => rule(kind.replace(/^\w+\./, ""), `${kind.split(".")[0]}/status`, WRITE)),
  );

/** The UIDs in each group of the plan. */
export const membersOf = (target: Target, objects: Objects, policy: Partial<Policy> = CONSENT) =>
  planOf(target, policy, ...objects).plan.groups.map(({ members }) => members.map(({ object }) => object.uid));
