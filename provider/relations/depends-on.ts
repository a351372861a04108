import type { ObjectRef } from "../objects/object";
import type { World } from "../objects/world";
import { Strength, type Relation, type Scope } from "./relation";

const ANNOTATION = "config.kubernetes.io/depends-on";

/** Reads `GROUP/namespaces/NAMESPACE/KIND/NAME` and `GROUP/KIND/NAME`, separated by commas. */
export function declaredDependencies(annotations: Readonly<Record<string, string>> | undefined): ObjectRef[] {
  return (annotations?.[ANNOTATION]?.split(",") ?? []).flatMap((entry) => {
    const [, group = "", namespace, kind, name] =
      /^([^/]*)\/(?:namespaces\/([^/]+)\/)?([^/]+)\/([^/]+)$/.exec(entry.trim()) ?? [];
    return kind === undefined || name === undefined ? [] : [{ group, kind, namespace, name }];
  });
}

export function* declaredOrder(world: World, scope: Scope): Iterable<Relation> {
  for (const object of scope.objects) {
    const needed = declaredDependencies(object.annotations).map((ref) => world.at(ref));
    if (needed.length === 0) continue;
    yield { users: [object], needed, evidence: `annotation ${ANNOTATION}`, strength: Strength.declared };
  }
}
