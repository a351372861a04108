import { isKind } from "../../../objects/bodies";
import { append, distinct } from "../../../objects/collections";
import { isCustom, KIND, SYSTEM_NAMESPACES } from "../../../objects/kinds";
import { kindKey, nameOf, type ApiKind, type LiveObject } from "../../../objects/object";
import { perWorld, type World } from "../../../objects/world";
import { crdOf } from "../../../relations/containment";
import { csiPlugins, isCsiPlugin, possiblePlugins, type Plugin } from "../../../relations/storage/csi-plugins";
import { DRIVER_USER_KINDS, driversOf } from "../../../relations/storage/drivers";
import { isSharedKind } from "../../../relations/controllers/served";
import { podDependenciesOf } from "../../../relations/controllers/pod-dependencies";
import { mayDeleteVolumes } from "../../../relations/controllers/provisioners";
import { kindsReadBy, kindsWrittenBy } from "../../../relations/controllers/rbac";
import { relatedWorkloadsOf } from "../../../relations/controllers/related-workloads";
import { topWorkloads, WORKLOAD_KINDS } from "../../../relations/workloads";
import { Strength, type Relation, type Scope } from "../relation";
import { lastNodeOf } from "./workloads";

/** A provisioner that predates CSI, or has no sidecars, shows only by its rights. */
const plainProvisioners = perWorld((world) =>
  topWorkloads(world)
    .filter((one) => mayDeleteVolumes(world, one))
    .filter((one) => !csiPlugins(world).some(({ workload }) => workload === one))
    .map((workload): Plugin => ({ workload, role: "controller", evidence: "its account may delete volumes" })),
);

/** The workloads that may be needed to unmount, detach or delete the driver's volumes. */
export function pluginsServing(world: World, driver: string): Plugin[] {
  const plugins = possiblePlugins(world, driver);
  const hasController = plugins.some((plugin) => plugin.role === "controller" && plugin.driver === driver);
  return [...plugins, ...(hasController ? [] : plainProvisioners(world))];
}

/** A plugin may keep its settings and its volumes' records in custom resources. */
function ownKindsOf(world: World, plugin: LiveObject): ApiKind[] {
  return [...kindsReadBy(world, plugin), ...kindsWrittenBy(world, plugin)].filter((kind) => !isSharedKind(kind));
}

/** A cloud's driver consists of its plugins alone. One with an operator, records or other servers may keep data on nodes. */
export function mayStoreInCluster(world: World, plugin: LiveObject): boolean {
  return (
    plugin.owners.length > 0 ||
    ownKindsOf(world, plugin).length > 0 ||
    relatedWorkloadsOf(world, plugin).some((one) => isKind(one, ...WORKLOAD_KINDS) && !isCsiPlugin(one))
  );
}

export function* usersBeforeDriver(world: World, scope: Scope): Iterable<Relation> {
  const usersByDriver = new Map<string, LiveObject[]>();
  for (const user of scope.of(...distinct([...DRIVER_USER_KINDS, ...WORKLOAD_KINDS]))) {
    for (const driver of driversOf(world, user)) append(usersByDriver, driver, user);
  }
  for (const [driver, users] of usersByDriver) {
    const evidence = `it uses CSI driver ${driver}`;
    yield { users, needed: [world.find(KIND.csiDriver, driver)], evidence, strength: Strength.service };
    for (const plugin of pluginsServing(world, driver)) yield* beforePlugin(world, scope, users, plugin, evidence);
  }
}

/** A storage operator keeps its pools and its cluster in the namespace of the driver that it runs. */
function storageBeside(scope: Scope, { namespace = "", owners }: LiveObject): LiveObject[] {
  if (SYSTEM_NAMESPACES.includes(namespace) || owners.length === 0) return [];
  return scope.objects.filter((one) => one.namespace === namespace && isCustom(one) && !isSharedKind(one));
}

function* beforePlugin(
  world: World,
  scope: Scope,
  users: LiveObject[],
  { workload, role, driver, evidence }: Plugin,
  need: string,
): Iterable<Relation> {
  const sure = driver !== undefined;
  const name = nameOf(workload);
  const node = role === "node" ? undefined : lastNodeOf(world, scope, workload);
  yield {
    users,
    needed: [workload, ...podDependenciesOf(world, workload), node],
    evidence: `${need}, and ${name} ${sure ? "is" : "may be"} its ${role} plugin: ${evidence}`,
    strength: sure ? Strength.service : Strength.guess,
  };
  yield {
    users: [workload],
    needed: [node],
    evidence: "it is still needed, and runs nowhere else",
    strength: sure ? Strength.support : Strength.guess,
  };
  const kinds = ownKindsOf(world, workload);
  yield {
    users,
    needed: [
      ...relatedWorkloadsOf(world, workload),
      ...kinds.map((kind) => crdOf(world, kind)),
      ...scope.of(...kinds.map(kindKey)),
      ...(sure ? storageBeside(scope, workload) : []),
    ],
    evidence: `${need}: ${name} may use it while it cleans up`,
    strength: Strength.guess,
  };
}
