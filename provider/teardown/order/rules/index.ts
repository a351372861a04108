import { groupBy } from "../../../objects/collections";
import { kindKey, type LiveObject } from "../../../objects/object";
import type { World } from "../../../objects/world";
import type { OrderRule, Relation, Scope } from "../relation";
import { usersBeforeClasses } from "./classes";
import { contentsBeforeNamespace, instancesBeforeCrd } from "./containers";
import { usersBeforeDriver } from "./csi-drivers";
import { declaredOrder } from "./depends-on";
import { finalizedBeforeController } from "./finalizers";
import { parentsBeforeGenerated } from "./generated";
import { podsBeforeNetworkPlugin, podsBeforeNetworkPolicies } from "./pods";
import { finalizedObjectsFirst, objectsBeforeTheirFinalizers, usersBeforeWhatTheyName } from "./references";
import { parentsBeforePruningAccount, parentsBeforeWhatTheyPutBack } from "./gitops";
import { usersBeforeServers } from "./servers";
import { volumesBeforeTheirStorage } from "./stored-data";
import { volumeOrder } from "./volumes";
import { configurationsBeforeBackends } from "./webhooks";
import { workloadsBeforePodDependencies } from "./workloads";

const RULES: readonly OrderRule[] = [
  contentsBeforeNamespace,
  instancesBeforeCrd,
  volumeOrder,
  usersBeforeDriver,
  finalizedBeforeController,
  workloadsBeforePodDependencies,
  usersBeforeClasses,
  parentsBeforeGenerated,
  configurationsBeforeBackends,
  parentsBeforePruningAccount,
  parentsBeforeWhatTheyPutBack,
  volumesBeforeTheirStorage,
  declaredOrder,
  usersBeforeWhatTheyName,
  podsBeforeNetworkPlugin,
  podsBeforeNetworkPolicies,
  usersBeforeServers,
  objectsBeforeTheirFinalizers,
  finalizedObjectsFirst,
];

/** Applies every rule to the objects of a teardown. Each inner list holds the objects that one DELETE takes. */
export function relate(world: World, groups: readonly (readonly LiveObject[])[]): Relation[] {
  const objects = groups.flat();
  const byKind = groupBy(objects, kindKey);
  const groupOfUid = new Map(groups.flatMap((group) => group.map(({ uid }) => [uid, group] as const)));
  const scope: Scope = {
    objects,
    of: (...keys) => keys.flatMap((key) => byKind.get(key) ?? []),
    has: ({ uid }) => groupOfUid.has(uid),
    deletedWith: ({ uid }) => groupOfUid.get(uid) ?? [],
  };
  return RULES.flatMap((rule) => [...rule(world, scope)]);
}
