// A sign is never enough to delete an object. These tests say when it is refused, awaited or passed by.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { World } from "../../../../provider/objects/world";
import { manifest } from "../../../rig/manifests/basics";
import { ingress } from "../../../rig/manifests/networking";
import { CONSENT, planOf } from "../../../support/planning";
import { fatesOf, SHOP } from "../../../support/selecting";
import { finalized } from "../../../support/worlds";

describe("an Ingress with no class, under a guard of the default class", () => {
  const EDGE = { served: { classes: { ingress: ["edge"], loadBalancer: [], gateway: [] } } };
  const annotations = { "ingressclass.kubernetes.io/is-default-class": "true" };
  const spec = { controller: "edge.io/ingress" };
  const edge = manifest("networking.k8s.io/v1", "IngressClass", { name: "edge", annotations }, { spec });
  const web = ingress({ name: "web", ...SHOP });
  const held = finalized(web, "cloud.io/cleanup");

  test("is left with its one sign named, and with a hint to guard it elsewhere", () => {
    const [{ reason }] = planOf(EDGE, CONSENT, edge, web).plan.left;
    assert.match(reason, /^it has no class, and edge is the default class\. That is too little to select it/);
  });

  test("counts as ignored outside the guard's namespaces only if it would have been refused", () => {
    const policy = { ...CONSENT, namespaces: ["blog"], outOfScope: "ignore" as const };
    assert.deepEqual(fatesOf(EDGE, [edge, held]), ["refuse Ingress shop/web"]);
    assert.deepEqual(
      [held, web].map((one) => planOf(EDGE, policy, edge, one).plan.ignored),
      [1, 0],
    );
  });
});

test("an API group that cannot be discovered stops the guard of a class only if it could hold that class's users", () => {
  const target = { served: { classes: { ingress: ["edge"], loadBalancer: [], gateway: [] } } };
  const isStoppedBy = (group: string) => {
    const failure = { group, listedIn: [], denied: false, cause: { type: "failed" as const }, reason: "no" };
    return planOf(target, CONSENT, new World([], [], [failure])).plan.blockingListFailures.length > 0;
  };
  assert.deepEqual(["networking.k8s.io", "extra.io"].map(isStoppedBy), [true, false]);
});
