import assert from "node:assert/strict";
import { test } from "node:test";
import { crd, loadBalancerService } from "../../../rig";
import { database, operatorOn, planOfDrain } from "../../../support/whole-cluster";

const refusalsWith = (externalKinds) =>
  planOfDrain({ external: "delete", externalKinds }, database(), operatorOn("node-1")).refusals;

test("a keep with a slip in its key refuses the deletion of what it was meant for", () => {
  for (const key of ["acem.io", "acme", "widget.acme.io", "widgets.acme.io", "Widgte.acme.io", "Widget"])
    assert.deepEqual(refusalsWith({ [key]: "keep" }), ["kept: Widget shop/database"], key);
});

test("a key for an add-on that this cluster lacks refuses nothing", () => {
  assert.deepEqual(refusalsWith({ "rds.services.k8s.aws": "keep", "acem.io": "delete" }), []);
  assert.deepEqual(refusalsWith({ "acne.io": "keep", "acme.io": "delete" }), []);
});

test("a key that the cluster serves is no slip, and neither is one beside the exact kind", () => {
  const other = crd({ group: "acne.io", kind: "Cream" });
  assert.deepEqual(
    planOfDrain({ external: "delete", externalKinds: { "acne.io": "keep" } }, database(), other).refusals,
    [],
  );
  assert.deepEqual(refusalsWith({ "acem.io": "keep", "Widget.acme.io": "delete" }), []);
});

test("a short key is no slip for the core group, which has no name", () => {
  const options = { externalKinds: { io: "keep" } } as const;
  assert.deepEqual(planOfDrain(options, loadBalancerService({ name: "web", namespace: "shop" })).refusals, []);
});
