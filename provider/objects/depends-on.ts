import type { ObjectRef } from "./object";

export const DEPENDS_ON = "config.kubernetes.io/depends-on";

const REFERENCE = /^([^/]*)\/(?:namespaces\/([^/]+)\/)?([^/]+)\/([^/]+)$/;

/** Reads the annotation's `GROUP/KIND/NAME` and `GROUP/namespaces/NAMESPACE/KIND/NAME` entries. */
export function parseDependsOn(annotations: Readonly<Record<string, string>> | undefined): {
  refs: ObjectRef[];
  malformed: string[];
} {
  const refs: ObjectRef[] = [];
  const malformed: string[] = [];
  for (const entry of (annotations?.[DEPENDS_ON] ?? "").split(",").map((text) => text.trim())) {
    const [, group = "", namespace, kind, name] = REFERENCE.exec(entry) ?? [];
    if (kind && name) refs.push(namespace ? { group, kind, namespace, name } : { group, kind, name });
    else if (entry !== "") malformed.push(entry);
  }
  return { refs, malformed };
}
