import { bodyOf, isKind } from "../objects/bodies";
import { groupBy } from "../objects/collections";
import { KIND } from "../objects/kinds";
import type { LiveObject } from "../objects/object";
import type { World } from "../objects/world";
import { classOf } from "./load-balancers";
import { Strength, type Relation, type Scope } from "./relation";

function classObjectOf(world: World, user: LiveObject): LiveObject | undefined {
  if (isKind(user, KIND.ingress)) return world.find(KIND.ingressClass, classOf(world, user));
  if (isKind(user, KIND.gateway)) return world.find(KIND.gatewayClass, classOf(world, user));
  return (
    world.find(KIND.storageClass, bodyOf(user, KIND.claim, KIND.volume).spec?.storageClassName) ??
    world.find(KIND.snapshotClass, bodyOf(user, KIND.snapshot, KIND.snapshotContent).spec?.volumeSnapshotClassName)
  );
}

/** The parameters object, or the credentials, that a class names. */
function settingsOfClass(world: World, classObject: LiveObject): (LiveObject | undefined)[] {
  const ref =
    bodyOf(classObject, KIND.ingressClass).spec?.parameters ??
    bodyOf(classObject, KIND.gatewayClass).spec?.parametersRef;
  if (ref?.kind !== undefined && ref.name !== undefined) {
    return [
      world.at({ group: ref.apiGroup ?? ref.group ?? "", kind: ref.kind, namespace: ref.namespace, name: ref.name }),
    ];
  }
  const { parameters = {} } = bodyOf(classObject, KIND.storageClass);
  return Object.entries(parameters)
    .filter(([key]) => key.endsWith("-secret-name"))
    .map(([key, name]) => world.find(KIND.secret, name, parameters[`${key}space`]));
}

export function* usersBeforeClasses(world: World, scope: Scope): Iterable<Relation> {
  const users = scope.of(KIND.ingress, KIND.gateway, KIND.claim, KIND.volume, KIND.snapshot, KIND.snapshotContent);
  for (const [classObject, group] of groupBy(users, (user) => classObjectOf(world, user))) {
    const settings = settingsOfClass(world, classObject);
    yield { users: group, needed: [classObject], evidence: "a class outlives its users", strength: Strength.service };
    yield {
      users: [...group, classObject],
      needed: settings,
      evidence: `${classObject.kind} ${classObject.name} names it`,
      strength: Strength.support,
    };
  }
}
