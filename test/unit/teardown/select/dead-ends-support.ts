import { rule, type KubeObject } from "../../../rig";
import { named } from "../../../support/audit-objects";
import { CONSENT, planOf } from "../../../support/planning";
import { controller, finalized, widget, type Objects } from "../../../support/worlds";

export const here = { namespace: "shop" };
export const CLEANUP = "acme.io/cleanup";
export const releasing = (name = CLEANUP) => ({ ...CONSENT, releaseFinalizers: [{ name, afterSeconds: 1 }] });
export const refusalsOf = (object: KubeObject, ...others: Objects) =>
  planOf(named(object), CONSENT, object, ...others).refusals;
export const operator = controller("manager", [rule("acme.io", ["widgets", "widgets/status"], "update")]);
export const served = finalized(widget("w"), CLEANUP);
