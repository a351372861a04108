import assert from "node:assert/strict";
import { test } from "node:test";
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
