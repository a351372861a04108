import type { LazyBodies } from "../objects/bodies";
import type { KindTable } from "../objects/kind-table";
import { KIND, parseKindKey } from "../objects/kinds";
import type { Manifest } from "../objects/manifest";
import { groupOf, kindKey, nameOf, refKey, type ApiKind, type GroupKind, type ObjectRef } from "../objects/object";

/** Only the cluster knows whether a kind has a namespace, so this assumes that it does. */
export function declaredRef({ apiVersion, kind, metadata }: Manifest, defaultNamespace?: string): ObjectRef {
  return { group: groupOf(apiVersion), kind, namespace: metadata.namespace || defaultNamespace, name: metadata.name };
}

/** Tells the manifests of a set apart. It has a namespace only if the manifest names one. */
export function manifestKey(manifest: Manifest): string {
  return refKey(declaredRef(manifest));
}

/** The inverse of `refKey`. */
export function parseRefKey(key: string): ObjectRef {
  const [kindPart = "", namespace, ...name] = key.split("/");
  const ref = { ...parseKindKey(kindPart), name: name.join("/") };
  return namespace ? { ...ref, namespace } : ref;
}

/** The key without its namespace, if its kind is cluster-scoped. */
export function scopedKey(kinds: KindTable, key: string): string {
  return refKey(kinds.scoped(parseRefKey(key)));
}

export function nameOfKey(key: string): string {
  return nameOf(parseRefKey(key));
}

export function isDefinition(kind: GroupKind): boolean {
  return kindKey(kind) === KIND.crd;
}

/** The kind that a CustomResourceDefinition will serve. A malformed one is left for the API server to reject. */
export function kindDefinedBy(definition: Manifest): ApiKind {
  const { group = "", scope, names, versions } = (definition as LazyBodies[typeof KIND.crd]).spec ?? {};
  const { kind = "", plural = "" } = names ?? {};
  const version = (Array.isArray(versions) && versions.find(({ served }) => served)?.name) || "";
  return { group, version, kind, plural, singular: "", shortNames: [], namespaced: scope !== "Cluster", verbs: [] };
}

export function namespaceRef(name: string): ObjectRef {
  return { group: "", kind: "Namespace", name };
}
