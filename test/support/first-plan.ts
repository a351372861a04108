import type { Policy, Target } from "../../provider/contract/request";
import { nameOf } from "../../provider/objects/object";
import { World } from "../../provider/objects/world";
import { warningsOf } from "../../provider/teardown/plan/warnings";
import type { KubeObject } from "../rig/api";
import { refOf, teardownOf } from "./rounds";
import { worldOf, type Objects } from "./worlds";

export const DELETE_ALL = { dependents: "delete", volumes: "delete" } as const;

/** These objects, as the manifests of a set or of `delete -f`. */
export const declared = (...objects: Objects): Target => ({
  objects: objects.flat().map(refOf),
  declared: true,
  abandonKept: true,
});

/** What a teardown makes of its first scan, which shows this World or these objects. */
export function firstPlan(target: Target, policy: Partial<Policy>, ...given: [World] | Objects) {
  const world = given[0] instanceof World ? given[0] : worldOf(...(given as Objects));
  const { round, request, writes, refusals, remedy } = teardownOf(target, policy)(5, world);
  const { plan } = round;
  return {
    plan,
    writes,
    refusals,
    remedy,
    members: plan.groups.flatMap(({ members }) => members.map(({ object }) => nameOf(object))).sort(),
    /** The reason for each object that is left. */
    left: Object.fromEntries(plan.left.map(({ object, reason }) => [nameOf(object), reason])),
    warnings: warningsOf(plan, request)
      .map(({ text }) => text)
      .join("\n"),
    /** Every refusal in words, with its advice. */
    said: plan.refusals
      .flatMap(({ object, text, cause, advice }) => [
        `${nameOf(object)} ${text}: ${cause}`,
        ...advice.map(({ text, kubectl = [] }) => [text, ...kubectl].join(" ")),
      ])
      .join("\n"),
  };
}

/** The object with these fields added to its spec. */
export function withSpec(object: KubeObject, spec: object): KubeObject {
  return { ...object, spec: { ...object.spec, ...spec } };
}
