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
  declaredOrder,
];

export function relate(world: World, objects: readonly LiveObject[]): Relation[] {
  const byKind = groupBy(objects, kindKey);
  const uids = new Set(objects.map((object) => object.uid));
  const scope: Scope = {
    objects,
    of: (...keys) => keys.flatMap((key) => byKind.get(key) ?? []),
    has: (object) => uids.has(object.uid),
  };
  return RULES.flatMap((rule) => [...rule(world, scope)]);
}
