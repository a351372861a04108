import { isKind } from "../../../objects/bodies";
import { append, groupBy, reach } from "../../../objects/collections";
import { coreKind } from "../../../objects/kind-table";
import { isCustom, KIND } from "../../../objects/kinds";
import { kindKey, type ApiKind, type LiveObject } from "../../../objects/object";
import { perNamespace, type World } from "../../../objects/world";
import { backendsOf } from "../../../relations/admission/webhooks";
import { cloudIdOf } from "../../../relations/cloud-ids";
import { controllerFinalizers } from "../../../relations/finalizers";
import { workloadsNeededBy, type NeededWorkload } from "../../../relations/controllers/controller";
import { hasNamedRight, mayWatch, RBAC_KINDS } from "../../../relations/controllers/rbac";
import { isLoadBalancer } from "../../../relations/network/load-balancers";
import { isAutoscaled } from "../../../relations/nodes";
import { objectsNamedBy, storageNamedBy, waitsForUsers } from "../../../relations/references";
import { withBackends } from "../../../relations/controllers/related-workloads";
import { claimsOf } from "../../../relations/storage/volumes";
import { WORKLOAD_KINDS } from "../../../relations/workloads";
import { balancersFollowedBy } from "../../select/whole-cluster/followers";
import { Strength, type Relation, type Scope } from "../relation";

const CALLABLE_KINDS = [KIND.service, KIND.secret, KIND.configMap, KIND.account, ...RBAC_KINDS, ...WORKLOAD_KINDS];

const isFinalized = (object: LiveObject): boolean => controllerFinalizers(object).length > 0;

/** The rules for volumes order snapshots, although they are custom resources too. */
function customResourcesIn(scope: Scope): LiveObject[] {
  return scope.objects.filter((object) => isCustom(object) && !isKind(object, KIND.snapshot, KIND.snapshotContent));
}

/** What the object names, what those name in turn, and the workloads behind the Services among them. */
export function reachableFrom(world: World, user: LiveObject): LiveObject[] {
  // A finalized object has a relation of its own, so the search ends there.
  const next = (one: LiveObject): readonly LiveObject[] => {
    if (isKind(one, KIND.service)) return withBackends(world, one);
    if (isKind(one, KIND.storageClass)) return storageNamedBy(world, one);
    return one === user || !isFinalized(one) ? objectsNamedBy(world, one) : [];
  };
  return [...reach([user], next)].filter((one) => one !== user);
}

/** A finalizer reads what its object names: an issuer, a secret store, that store's Secret, or a Service. */
export function* usersBeforeWhatTheyName(world: World, scope: Scope): Iterable<Relation> {
  for (const user of customResourcesIn(scope)) {
    if (isFinalized(user)) {
      yield {
        users: [user],
        needed: reachableFrom(world, user),
        evidence: "its spec leads to this object, which its finalizer may need",
        strength: Strength.reference,
      };
    } else {
      yield {
        users: [user],
        needed: objectsNamedBy(world, user).filter((one) => isCustom(one) && isFinalized(one)),
        evidence: "its spec names this object, whose finalizer may wait for its users",
        strength: Strength.guess,
      };
    }
  }
}

/** The workloads that a finalizer can call, because a Service leads to them. */
export const serversIn: (world: World, namespace: string | undefined) => ReadonlySet<LiveObject> = perNamespace(
  (world, namespace) => new Set(world.allIn([namespace], KIND.service).flatMap((one) => backendsOf(world, one))),
);

/** Such a controller may clean up in a pod or a Job, which needs a node with room for it. */
export function mayStartPods(world: World, controller: LiveObject): boolean {
  return [
    { group: "", resource: "pods", verbs: ["create"] },
    { group: "batch", resource: "jobs", verbs: ["create"] },
  ].some((right) => hasNamedRight(world, controller, right));
}

/** Whether a controller of the object could get at a pod or a claim beside it that no Service leads to. */
function reachesPods(world: World, object: LiveObject): boolean {
  const reaches = ({ workload }: NeededWorkload): boolean =>
    mayStartPods(world, workload) || mayWatch(world, workload, coreKind(KIND.pod, true), object.namespace);
  return controllerFinalizers(object).some((finalizer) => {
    const likely = workloadsNeededBy(world, object, finalizer).filter(({ isLikely }) => isLikely);
    return likely.length === 0 || likely.some(reaches);
  });
}

/** A finalizer may call something that its object does not name, such as a project's default or a neighbour. */
export function* finalizedObjectsFirst(world: World, scope: Scope): Iterable<Relation> {
  const custom = customResourcesIn(scope);
  const users = custom.filter((object) =>
    controllerFinalizers(object).some((one) => !waitsForUsers(object, one) && !/protect/i.test(one)),
  );
  if (users.length === 0) return;
  const candidates = [...custom, ...scope.of(...CALLABLE_KINDS)];
  const groups = [...new Set(candidates.map((object) => scope.deletedWith(object)))];
  const others = groups.filter((members) => !members.some((one) => isCustom(one) && isFinalized(one)));
  // A storage operator's finalizer may be waiting for claims to go, so only its neighbours that mount one go after it.
  const stateful = new Set(others.filter((members) => members.some((one) => claimsOf(world, one).length > 0)));
  const neighbours = groupBy([...stateful], (members) => members.find((one) => one.namespace)?.namespace);
  // The finalizer of a controller's record of a load balancer calls only the cloud, which takes long.
  const hasBalancers = scope.objects.some(isLoadBalancer);
  const isRecordOfBalancer = (one: LiveObject): boolean => hasBalancers && balancersFollowedBy(world, one).length > 0;
  // A pool that outlived the others' machines would replace them.
  const hasNodes = scope.of(KIND.node).length > 0;
  const isPool = (one: LiveObject): boolean => hasNodes && isAutoscaled(world, one);
  const first = (finalized: LiveObject[], needed: LiveObject[]): Relation => ({
    users: finalized.filter((one) => !isRecordOfBalancer(one)),
    needed: needed.filter((one) => (isCustom(one) ? !isPool(one) : isKind(one, ...CALLABLE_KINDS))),
    evidence: "objects with a finalizer go first, since their clean-up may call anything",
    strength: Strength.precaution,
  });
  yield first(users, others.filter((members) => !stateful.has(members) && !members.some(isFinalized)).flat());
  // The finalizer of something in a cloud has no reason to call them.
  const callers = users.filter((one) => neighbours.has(one.namespace ?? "") && cloudIdOf(one) === undefined);
  for (const [namespace, local] of groupBy(callers, (user) => user.namespace)) {
    const near = neighbours.get(namespace) ?? [];
    const isCallable = (one: LiveObject): boolean => isCustom(one) || serversIn(world, namespace).has(one);
    const callable = local.some((user) => reachesPods(world, user)) ? near : near.filter((all) => all.some(isCallable));
    yield first(local, callable.flat());
  }
}

/**
 * An operator may put a finalizer on its main object for each of its other kinds, such as `acme.io/console-controller`
 * for a Console. That finalizer stays until the objects of the other kind are gone.
 */
export function* objectsBeforeTheirFinalizers(world: World, scope: Scope): Iterable<Relation> {
  const waiters = new Map<ApiKind, LiveObject[]>();
  const kinds = new Map(world.kinds.map((kind) => [`${kind.group}/${kind.singular}`, kind]));
  for (const object of customResourcesIn(scope)) {
    for (const finalizer of controllerFinalizers(object)) {
      const noun = /\/([a-z\d-]+)-(controller|in-use|protection)$/.exec(finalizer)?.[1]?.replaceAll("-", "");
      const kind = kinds.get(`${object.group}/${noun}`);
      if (kind !== undefined && kind.kind !== object.kind) append(waiters, kind, object);
    }
  }
  for (const [kind, needed] of waiters) {
    const evidence = `the other has a finalizer named after ${kind.kind}, which may wait for it`;
    yield { users: scope.of(kindKey(kind)), needed, evidence, strength: Strength.guess };
  }
}
