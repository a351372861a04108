import { groupBy } from "../../../objects/collections";
import { KIND } from "../../../objects/kinds";
import { kindKey } from "../../../objects/object";
import { type World } from "../../../objects/world";
import { definedKind } from "../../../relations/containment";
import { Strength, type Relation, type Scope } from "../relation";

export function* contentsBeforeNamespace(_world: World, scope: Scope): Iterable<Relation> {
  const namespaces = scope.of(KIND.namespace);
  if (namespaces.length === 0) return;
  const contents = groupBy(scope.objects, (object) => object.namespace);
  for (const namespace of namespaces) {
    const users = contents.get(namespace.name) ?? [];
    yield { users, needed: [namespace], evidence: "contents go before their namespace", strength: Strength.structure };
  }
}

export function* instancesBeforeCrd(world: World, scope: Scope): Iterable<Relation> {
  for (const crd of scope.of(KIND.crd)) {
    const kind = definedKind(world, crd.name);
    const users = kind === undefined ? [] : scope.of(kindKey(kind));
    yield { users, needed: [crd], evidence: "instances go before their CRD", strength: Strength.structure };
  }
}
