// What must keep working until an object is gone. The order rules add guesses of their own to these needs.
import { isKind } from "../objects/bodies";
import { append, distinct, groupBy } from "../objects/collections";
import { KIND } from "../objects/kinds";
import type { LiveObject, ObjectRef } from "../objects/object";
import { perNamespace, perObject, perWorld, type World } from "../objects/world";
import { backendsOf, callersLosingBackends } from "./admission/webhooks";
import { prunedWith } from "./cascade";
import { containersOf } from "./containment";
import { controllerOf } from "./controllers/controller";
import { subjectsOf } from "./controllers/rbac";
import { controllerFinalizers, isCsiFinalizer } from "./finalizers";
import { GITOPS_KINDS, pruningAccountOf } from "./gitops/gitops";
import { classObjectOf } from "./network/classes";
import { canTakeOver } from "./running";
import { serversOf } from "./servers";
import { csiPlugins, isCsiPlugin } from "./storage/csi-plugins";
import { driversOf } from "./storage/drivers";
import { controllerPluginsFor } from "./storage/sidecars";
import { accountOf, WORKLOAD_KINDS } from "./workloads";

/** `user` cannot go cleanly unless one of `providers` is still there. */
export interface Need {
  user: LiveObject;
  providers: readonly LiveObject[];
  /** The user of a `backend` is an APIService, or a configuration with a fail-closed webhook. */
  via: "finalizer" | "driver" | "class" | "server" | "backend" | "pruning-account";
  /** Only proof may select an object. A sign may order, wait, warn or refuse. */
  grade: "proof" | "sign";
  /** What a provider is to the user, such as "its CSI driver". */
  role: string;
  /** The finalizer whose release ends the need. */
  finalizer?: string;
  /** The ServiceAccount that a GitOps parent prunes as. */
  account?: ObjectRef;
  /** Set for a configuration that has other webhooks, which would still work. */
  isPartial?: boolean;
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

/** What the object needs in order to go. A backend is needed in order to stay, and only `needsLostWith` gives those. */
export function needsOf(world: World, user: LiveObject): Need[] {
  const needs = [finalizerNeedsOf, pruningNeedsOf, driverNeedsOf, serverNeedsOf].flatMap((of) => [...of(world, user)]);
  return needs.filter(({ providers }) => providers.length > 0);
}

function* finalizerNeedsOf(world: World, user: LiveObject): Iterable<Need> {
  for (const finalizer of controllerFinalizers(user).filter((one) => !isCsiFinalizer(one))) {
    const classObject = isKind(user, KIND.ingress, KIND.gateway) ? classObjectOf(world, user) : undefined;
    // Some controllers no longer recognise an object once its class is gone. A class with a finalizer waits for its users.
    if (classObject?.finalizers.length === 0)
      yield { user, providers: [classObject], via: "class", grade: "sign", role: "its class", finalizer };
    const { workloads: providers, grade } = controllerOf(world, user, finalizer);
    // A workload that an operator made goes with the operator's object, and the operator then finishes its work.
    if (grade === "none" || providers.some(({ owners }) => owners.length > 0)) continue;
    const accounts = distinct(providers.map((one) => world.find(KIND.account, accountOf(one), one.namespace)));
    yield { user, providers, via: "finalizer", grade, role: "its controller", finalizer };
    yield { user, providers: accounts, via: "finalizer", grade, role: "its controller's ServiceAccount", finalizer };
  }
}

const pruningNeedsOf = perObject((world, user): Need[] => {
  const account = pruningAccountOf(world, user);
  if (account === undefined) return [];
  const pruned = new Set(prunedWith(world, user));
  if (pruned.size === 0) return [];
  const need = { user, via: "pruning-account", grade: "proof", account } as const;
  // The controller looks for the account once, before it starts to prune, and it deletes namespaces last.
  const goesLast = (object: LiveObject): boolean =>
    !pruned.has(object) && containersOf(world, object).some((container) => pruned.has(container));
  const accounts = distinct([world.at(account)]).filter((one) => !pruned.has(one) && !goesLast(one));
  const bindings = bindingsOfPruningAccount(world, user);
  return [
    { ...need, providers: accounts, role: "the ServiceAccount that it prunes with" },
    { ...need, providers: bindings.some(goesLast) ? [] : bindings, role: "the binding that lets it prune" },
  ];
});

/** A parent whose account goes does not hang. It prunes nothing, which is harmless if its objects go with their namespace. */
function losesNothing(world: World, { user, account }: Need, going: ReadonlySet<LiveObject>): boolean {
  if (account === undefined) return false;
  return [account, ...prunedWith(world, user)].every((object) => {
    const namespace = world.find(KIND.namespace, object.namespace);
    return namespace !== undefined && going.has(namespace);
  });
}

/** A pod needs the driver's node plugin in order to unmount, and a claim or snapshot its controller. */
function* driverNeedsOf(world: World, user: LiveObject): Iterable<Need> {
  for (const driver of isKind(user, KIND.pod, KIND.claim, KIND.snapshot) ? driversOf(world, user) : []) {
    const plugins = csiPlugins(world).filter((plugin) => plugin.driver === driver);
    const onNodes = plugins.filter(({ role }) => role === "node").map(({ workload }) => workload);
    for (const providers of isKind(user, KIND.pod) ? [onNodes] : controllerPluginsFor(world, user, plugins))
      yield { user, providers, via: "driver", grade: "proof", role: `its CSI driver ${driver}` };
  }
}

function* serverNeedsOf(world: World, user: LiveObject): Iterable<Need> {
  for (const { server, role, grade } of serversOf(world, user).filter(({ isNeeded }) => isNeeded)) {
    const providers = isKind(server, KIND.service) ? backendsOf(world, server) : [server];
    yield { user, providers, via: "server", grade, role };
  }
}

function byProvider(needs: readonly Need[]): Map<LiveObject, Need[]> {
  const index = new Map<LiveObject, Need[]>();
  for (const need of needs) for (const provider of need.providers) append(index, provider, need);
  return index;
}

const finalizedNeeds = perWorld((world) =>
  byProvider(world.objects.flatMap((user) => [...finalizerNeedsOf(world, user)])),
);

/** A parent prunes only as an account of its own namespace, so no other need be read. */
const parentsByAccount = perNamespace((world, namespace) =>
  groupBy(world.allIn([namespace], ...GITOPS_KINDS), (parent) => pruningAccountOf(world, parent)?.name),
);

function pruningNeedsMetBy(world: World, provider: LiveObject): Need[] {
  if (!isKind(provider, KIND.account, KIND.roleBinding, KIND.clusterRoleBinding)) return [];
  const parents = isKind(provider, KIND.account)
    ? (parentsByAccount(world, provider.namespace).get(provider.name) ?? [])
    : world.all(...GITOPS_KINDS);
  return parents
    .flatMap((parent) => pruningNeedsOf(world, parent))
    .filter(({ providers }) => providers.includes(provider));
}

const driverNeeds = perWorld((world) =>
  byProvider(world.all(KIND.pod, KIND.claim, KIND.snapshot).flatMap((user) => [...driverNeedsOf(world, user)])),
);

const serverNeeds = perWorld((world) => byProvider(world.objects.flatMap((user) => [...serverNeedsOf(world, user)])));

const PROVIDER_KINDS = [
  ...WORKLOAD_KINDS,
  KIND.account,
  KIND.roleBinding,
  KIND.clusterRoleBinding,
  KIND.ingressClass,
  KIND.gatewayClass,
];

interface LossOptions {
  /** Only these needs are looked for. Those of a finalizer, a class or a server have the whole cluster read. */
  via?: readonly Need["via"][];
  /** The keys of objects that the teardown has deleted already. */
  gone?: ReadonlySet<string>;
}

/** The needs that nothing else meets once these objects are gone, with the providers among them. The user may be one too. */
export function needsLostWith(world: World, going: ReadonlySet<LiveObject>, { via, gone }: LossOptions = {}): Need[] {
  const isAsked = (...ways: Need["via"][]): boolean => via === undefined || ways.some((way) => via.includes(way));
  const providers = [...going].filter((object) => isKind(object, ...PROVIDER_KINDS));
  const plugins = providers.filter((object) => isKind(object, ...WORKLOAD_KINDS) && isCsiPlugin(object));
  const affected = distinct([
    ...(isAsked("finalizer", "class") ? providers : []).flatMap(
      (provider) => finalizedNeeds(world).get(provider) ?? [],
    ),
    ...(isAsked("pruning-account") ? providers : []).flatMap((provider) => pruningNeedsMetBy(world, provider)),
    ...(isAsked("server") ? providers : []).flatMap((provider) => serverNeeds(world).get(provider) ?? []),
    ...(isAsked("driver") ? plugins : []).flatMap((plugin) => driverNeeds(world).get(plugin) ?? []),
  ]).filter((need) => isAsked(need.via) && !losesNothing(world, need, going));
  const lost = affected.flatMap((need) => {
    const leaving = need.providers.filter((provider) => going.has(provider));
    const isMetBy = (provider: LiveObject): boolean =>
      !going.has(provider) && (!isKind(provider, ...WORKLOAD_KINDS) || canTakeOver(world, provider, leaving));
    return need.providers.some(isMetBy) ? [] : { ...need, providers: leaving };
  });
  const backends = (isAsked("backend") ? callersLosingBackends(world, going, gone) : []).map((loss): Need => ({
    ...loss,
    via: "backend",
    grade: "proof",
    role: "its backend",
  }));
  return [...lost, ...backends];
}
