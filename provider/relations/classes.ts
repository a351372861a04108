import { bodyOf, isKind, type ServiceRef } from "../objects/bodies";
import { distinct, groupBy } from "../objects/collections";
import { KIND } from "../objects/kinds";
import type { LiveObject } from "../objects/object";
import type { World } from "../objects/world";
import { csiPlugins } from "./csi-plugins";
import { controllerFinalizers } from "./finalizers";
import { hasNamedRight } from "./rbac";
import { settingsOf, WORKLOAD_KINDS } from "./workloads";
import { classOf } from "./load-balancers";
import { Strength, type Relation, type Scope } from "./relation";

/** How a controller is told its class, and the status that it then writes. */
const CLASS_FLAGS = {
  ingress: { flag: /^--?ingress-class(-name)?$/, group: "networking.k8s.io", resource: "ingresses/status" },
  loadBalancer: { flag: /^--?(load-?balancer|lb)-class$/, group: "", resource: "services/status" },
  gateway: { flag: /^--?gateway-?class(-name)?$/, group: "gateway.networking.k8s.io", resource: "gateways/status" },
};

/** The classes that its arguments name. One that writes no status, as a DNS publisher, only filters by them. */
export function classesNamedBy(world: World, workload: LiveObject, type: keyof typeof CLASS_FLAGS): string[] {
  const { flag, ...status } = CLASS_FLAGS[type];
  if (!hasNamedRight(world, workload, { ...status, verbs: ["update", "patch"] })) return [];
  return settingsOf(workload).flatMap((setting, index, settings) => {
    const [name = "", value = settings[index + 1]] = setting.split("=");
    return flag.test(name) && value && !/^-|\$\(/.test(value) ? [value] : [];
  });
}

function classesServedBy(world: World, workload: LiveObject): LiveObject[] {
  const drivers = distinct(
    csiPlugins(world).map((plugin) => (plugin.workload === workload ? plugin.driver : undefined)),
  );
  return distinct([
    ...classesNamedBy(world, workload, "ingress").map((name) => world.find(KIND.ingressClass, name)),
    ...classesNamedBy(world, workload, "gateway").map((name) => world.find(KIND.gatewayClass, name)),
    ...world
      .all(KIND.storageClass, KIND.snapshotClass)
      .filter((one) =>
        drivers.includes(bodyOf(one, KIND.storageClass).provisioner ?? bodyOf(one, KIND.snapshotClass).driver ?? ""),
      ),
  ]);
}

/** The credentials that the driver is handed to detach or delete this volume. */
function secretsOfVolume(world: World, volume: LiveObject): (LiveObject | undefined)[] {
  const refs = Object.entries(bodyOf(volume, KIND.volume).spec?.csi ?? {})
    .filter(([key]) => key.endsWith("SecretRef"))
    .map(([, ref]) => ref as ServiceRef);
  return [
    ...refs.map((ref) => world.find(KIND.secret, ref.name, ref.namespace)),
    ...secretsIn(world, volume.annotations),
  ];
}

function secretsIn(world: World, settings: Readonly<Record<string, string>>): (LiveObject | undefined)[] {
  return Object.entries(settings)
    .filter(([key]) => key.endsWith("-secret-name"))
    .map(([key, name]) => world.find(KIND.secret, name, settings[`${key}space`]));
}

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
  return secretsIn(world, bodyOf(classObject, KIND.storageClass).parameters ?? {});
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
  for (const backing of scope.of(KIND.volume, KIND.snapshotContent)) {
    const needed = secretsOfVolume(world, backing);
    yield { users: [backing], needed, evidence: "its driver needs this Secret", strength: Strength.support };
  }
  if (scope.of(KIND.ingressClass, KIND.gatewayClass, KIND.storageClass, KIND.snapshotClass).length === 0) return;
  for (const workload of scope.of(...WORKLOAD_KINDS)) {
    // A class with a finalizer needs its controller in turn.
    const needed = classesServedBy(world, workload).filter((one) => controllerFinalizers(one).length === 0);
    yield { users: [workload], needed, evidence: "it serves this class", strength: Strength.support };
  }
}
