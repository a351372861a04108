import type { Manifest } from "../../objects/manifest";
import { groupOf, nameOf, type GroupKind, type ObjectRef } from "../../objects/object";

/** Only the cluster knows whether a kind has a namespace, so this assumes that it does. */
export function declaredRef({ apiVersion, kind, metadata }: Manifest, defaultNamespace?: string): ObjectRef {
  return { group: groupOf(apiVersion), kind, namespace: metadata.namespace || defaultNamespace, name: metadata.name };
}

/** The inverse of `refKey`. */
export function parseRefKey(key: string): ObjectRef {
  const [kindPart = "", namespace, ...name] = key.split("/");
  const [kind = "", ...group] = kindPart.split(".");
  const ref = { group: group.join("."), kind, name: name.join("/") };
  return namespace ? { ...ref, namespace } : ref;
}

export function nameOfKey(key: string): string {
  return nameOf(parseRefKey(key));
}

export function isNamespace({ group, kind }: GroupKind): boolean {
  return group === "" && kind === "Namespace";
}

export function isDefinition({ group, kind }: GroupKind): boolean {
  return group === "apiextensions.k8s.io" && kind === "CustomResourceDefinition";
}

export function namespaceRef(name: string): ObjectRef {
  return { group: "", kind: "Namespace", name };
}
