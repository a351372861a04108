// What must keep working until an object is gone. Unlike the order rules, this takes only firm evidence.
import { append, distinct } from "../objects/collections";
import { KIND } from "../objects/kinds";
import type { LiveObject, ObjectRef } from "../objects/object";
import { perWorld, type World } from "../objects/world";
import { prunedWith } from "./cascade";
import { containersOf } from "./containment";
import { csiPlugins } from "./storage/csi-plugins";
import { driversOf } from "./storage/drivers";
import { attributionOf } from "./controllers/finalizer-controllers";
import { controllerFinalizers, isCsiFinalizer } from "./finalizers";
import { gitOpsControllersOf, pruningAccountOf } from "./gitops/gitops";
import { subjectsOf } from "./controllers/rbac";
import { accountOf } from "./workloads";

/** `user` cannot go cleanly unless one of `providers` is still there. */
export interface Need {
  user: LiveObject;
  providers: readonly LiveObject[];
  /** What a provider is to the user, such as "its CSI driver". */
  role: string;
  /** The finalizer whose release ends the need. */
  finalizer?: string;
  /** Set if the user is a GitOps parent that needs the providers in order to prune as this ServiceAccount. */
  account?: ObjectRef;
}

/** The workloads of which one is known to remove that finalizer. */
export function provenControllersOf(world: World, object: LiveObject, finalizer: string): readonly LiveObject[] {
  const { isCorroborated, contenders, candidates } = attributionOf(world, object, finalizer);
  const named = gitOpsControllersOf(world, object).filter((one) => candidates.some(({ workload }) => workload === one));
  if (named.length > 0) return named;
  return isCorroborated ? contenders.map(({ workload }) => workload) : [];
}

/** The bindings that give a GitOps parent's ServiceAccount its rights. */
export function bindingsOfPruningAccount(world: World, parent: LiveObject): LiveObject[] {
  const account = pruningAccountOf(world, parent);
  if (account === undefined) return [];
  const group = `system:serviceaccounts:${account.namespace}`;
  const user = `system:serviceaccount:${account.namespace}:${account.name}`;
  return world
    .all(KIND.roleBinding, KIND.clusterRoleBinding)
    .filter((binding) => subjectsOf(binding).some((subject) => subject === user || subject === group));
}

function* needsOf(world: World, user: LiveObject): Iterable<Need> {
  for (const finalizer of controllerFinalizers(user).filter((one) => !isCsiFinalizer(one))) {
    const providers = provenControllersOf(world, user, finalizer);
    // A workload that an operator made goes with the operator's object, and the operator then finishes its work.
    if (providers.some(({ owners }) => owners.length > 0)) continue;
    yield { user, providers, role: "its controller", finalizer };
    const accounts = providers.map((one) => world.find(KIND.account, accountOf(one), one.namespace));
    yield { user, providers: distinct(accounts), role: "its controller's ServiceAccount", finalizer };
  }
  yield* pruningNeedsOf(world, user);
}

function* pruningNeedsOf(world: World, user: LiveObject): Iterable<Need> {
  const account = pruningAccountOf(world, user);
  const pruned = new Set(prunedWith(world, user));
  if (account === undefined || pruned.size === 0) return;
  // The controller looks for the account once, before it starts to prune, and it deletes namespaces last.
  const goesLast = (object: LiveObject): boolean =>
    !pruned.has(object) && containersOf(world, object).some((container) => pruned.has(container));
  const accounts = distinct([world.at(account)]).filter((one) => !pruned.has(one) && !goesLast(one));
  yield { user, providers: accounts, role: "the ServiceAccount that it prunes with", account };
  const bindings = bindingsOfPruningAccount(world, user);
  if (!bindings.some(goesLast)) yield { user, providers: bindings, role: "the binding that lets it prune", account };
}

function* driverNeedsOf(world: World, user: LiveObject, role: "node" | "controller"): Iterable<Need> {
  for (const driver of driversOf(world, user)) {
    const plugins = csiPlugins(world).filter((plugin) => plugin.driver === driver && plugin.role === role);
    yield { user, providers: plugins.map(({ workload }) => workload), role: `its CSI driver ${driver}` };
  }
}

const needsByProvider = perWorld((world) => {
  const needs = [
    ...world.objects.flatMap((user) => (user.finalizers.length === 0 ? [] : [...needsOf(world, user)])),
    ...world.all(KIND.pod).flatMap((pod) => [...driverNeedsOf(world, pod, "node")]),
    ...world.all(KIND.claim, KIND.snapshot).flatMap((data) => [...driverNeedsOf(world, data, "controller")]),
  ];
  const index = new Map<LiveObject, Need[]>();
  for (const need of needs) for (const provider of need.providers) append(index, provider, need);
  return index;
});

/** The needs that nothing else meets once all of these objects are gone. */
export function needsLostWith(world: World, objects: ReadonlySet<LiveObject>): Need[] {
  const needs = distinct([...objects].flatMap((object) => needsByProvider(world).get(object) ?? []));
  return needs.filter(({ providers }) => providers.every((provider) => objects.has(provider)));
}
