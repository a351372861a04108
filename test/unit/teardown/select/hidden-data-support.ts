import type { KubeObject } from "../../../rig";
import { named } from "../../../support/audit-objects";
import { planOf } from "../../../support/planning";
import { type Objects } from "../../../support/worlds";

export const KEEP = { dependents: "delete", volumes: "keep" } as const;
export const refusalsOf = (object: KubeObject, ...others: Objects) =>
  planOf(named(object), KEEP, object, ...others).refusals;
