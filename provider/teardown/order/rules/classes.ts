import { bodyOf, type ServiceRef } from "../../../objects/bodies";
import { distinct, groupBy } from "../../../objects/collections";
import { KIND } from "../../../objects/kinds";
import type { LiveObject } from "../../../objects/object";
import type { World } from "../../../objects/world";
import { classesNamedBy, classObjectOf } from "../../../relations/network/classes";
import { parametersRefOf } from "../../../relations/network/load-balancers";
import { csiPlugins } from "../../../relations/storage/csi-plugins";
import { controllerFinalizers } from "../../../relations/finalizers";
import { secretsNamedIn } from "../../../relations/references";
import { WORKLOAD_KINDS } from "../../../relations/workloads";
import { Strength, type Relation, type Scope } from "../relation";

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
    ...secretsNamedIn(volume.annotations).map((ref) => world.at(ref)),
  ];
}

/** The parameters object, or the credentials, that a class names. */
function settingsOfClass(world: World, classObject: LiveObject): (LiveObject | undefined)[] {
  const ref = parametersRefOf(classObject);
  const refs = ref ? [ref] : secretsNamedIn(bodyOf(classObject, KIND.storageClass).parameters ?? {});
  return refs.map((one) => world.at(one));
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
