import { KIND, parseKindKey } from "../objects/kinds";
import type { Manifest } from "../objects/manifest";
import { groupOf, kindKey, nameOf, type GroupKind, type ObjectRef } from "../objects/object";

/** Only the cluster knows whether a kind has a namespace, so this assumes that it does. */
export function declaredRef({ apiVersion, kind, metadata }: Manifest, defaultNamespace?: string): ObjectRef {
  return { group: groupOf(apiVersion), kind, namespace: metadata.namespace || defaultNamespace, name: metadata.name };
}

/** The inverse of `refKey`. */
export function parseRefKey(key: string): ObjectRef {
  const [kindPart = "", namespace, ...name] = key.split("/");
  const ref = { ...parseKindKey(kindPart), name: name.join("/") };
  return namespace ? { ...ref, namespace } : ref;
}

export function nameOfKey(key: string): string {
  return nameOf(parseRefKey(key));
}

export function isDefinition(kind: GroupKind): boolean {
  return kindKey(kind) === KIND.crd;
}

export function namespaceRef(name: string): ObjectRef {
  return { group: "", kind: "Namespace", name };
}
