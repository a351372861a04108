import { dump } from "js-yaml";
import type { Json, KubeObject } from "../api";

export interface Metadata {
  name: string;
  namespace?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: Json[];
}

export type KindOptions = { kind: string; scope?: "Namespaced" | "Cluster"; version?: string; plural?: string };

export const READ = ["get", "list", "watch"];
export const WRITE = [...READ, "create", "update", "patch", "delete"];
const RBAC = "rbac.authorization.k8s.io";

/** Takes the metadata out of a builder's options, and drops whatever is undefined. */
export function manifest(apiVersion: string, kind: string, options: Metadata, fields: Json = {}): KubeObject {
  const { name, namespace, labels, annotations, finalizers, ownerReferences } = options;
  const metadata = { name, namespace, labels, annotations, finalizers, ownerReferences };
  return JSON.parse(JSON.stringify({ apiVersion, kind, metadata, ...fields }));
}

export function namespace(name: string, metadata: Partial<Metadata> = {}): KubeObject {
  return manifest("v1", "Namespace", { ...metadata, name });
}

export function configMap(options: Metadata & { data?: Record<string, string> }): KubeObject {
  return manifest("v1", "ConfigMap", options, { data: options.data });
}

export function secret(options: Metadata & { data?: Record<string, string> }): KubeObject {
  return manifest("v1", "Secret", options, { stringData: options.data });
}

export function serviceAccount(options: Metadata): KubeObject {
  return manifest("v1", "ServiceAccount", options);
}

export function rule(group: string | string[], resources: string | string[], verbs: string | string[]): Json {
  return { apiGroups: [group].flat(), resources: [resources].flat(), verbs: [verbs].flat() };
}

/** A role and its binding: cluster-wide unless they are given a namespace. */
export function grant(metadata: Metadata, rules: Json[], subject: Json): KubeObject[] {
  const kind = metadata.namespace ? "Role" : "ClusterRole";
  const roleRef = { apiGroup: RBAC, kind, name: metadata.name };
  return [
    manifest(`${RBAC}/v1`, kind, metadata, { rules }),
    manifest(`${RBAC}/v1`, `${kind}Binding`, metadata, { roleRef, subjects: [subject] }),
  ];
}

/** An account with cluster-wide rights. All three objects have the same name. */
export function accountWithRights(name: string, namespace: string, rules: Json[]): KubeObject[] {
  return [serviceAccount({ name, namespace }), ...grant({ name }, rules, { kind: "ServiceAccount", name, namespace })];
}

export function pluralOf({ kind, plural }: KindOptions): string {
  return (
    plural ??
    kind
      .toLowerCase()
      .replace(/s$/, "se")
      .replace(/(?<![aeiou])y$/, "ie") + "s"
  );
}

export function crd(options: KindOptions & { group: string } & Partial<Metadata>): KubeObject {
  const { group, kind, scope = "Namespaced", version = "v1" } = options;
  const plural = pluralOf(options);
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const versions = [{ name: version, served: true, storage: true, schema, subresources: { status: {} } }];
  // The API server demands this of every CRD under k8s.io.
  const approval = group.endsWith(".k8s.io") ? { "api-approved.kubernetes.io": "unapproved, for tests" } : undefined;
  const metadata = { annotations: approval, ...options, name: `${plural}.${group}` };
  const spec = { group, scope, names: { kind, plural, singular: kind.toLowerCase() }, versions };
  return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", metadata, { spec });
}

/** An owner reference to a live object. */
export function ownedBy({ apiVersion, kind, metadata: { name, uid } }: KubeObject, blocking = true): Json {
  return { apiVersion, kind, name, uid, blockOwnerDeletion: blocking };
}

export function toYaml(objects: KubeObject[]): string {
  return objects.map((object) => dump(object, { noRefs: true })).join("---\n");
}

/** The files of a chart that installs these objects. */
export function helmChart(folder: string, objects: KubeObject[]): Record<string, string> {
  return {
    [`${folder}/Chart.yaml`]: dump({ apiVersion: "v2", name: folder.split("/").at(-1), version: "1.0.0" }),
    [`${folder}/templates/objects.yaml`]: toYaml(objects),
  };
}
