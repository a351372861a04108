import { groupBy } from "../objects/collections";
import { kindKey, type LiveObject } from "../objects/object";
import type { World } from "../objects/world";
import { usersBeforeClasses } from "./classes";
import { contentsBeforeNamespace, instancesBeforeCrd } from "./containment";
import { declaredOrder } from "./depends-on";
import { usersBeforeDriver } from "./driver-order";
import { finalizedBeforeServer } from "./finalized";
import { parentsBeforeGenerated } from "./load-balancers";
import type { Relation, Rule, Scope } from "./relation";
import { workloadsBeforeSupport } from "./support";
import { volumeOrder } from "./volume-order";
import { configurationsBeforeBackends } from "./webhooks";

const RULES: readonly Rule[] = [
  contentsBeforeNamespace,
  instancesBeforeCrd,
  volumeOrder,
  usersBeforeDriver,
  finalizedBeforeServer,
  workloadsBeforeSupport,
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
