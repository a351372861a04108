import assert from "node:assert/strict";
import { test } from "node:test";
import { controllersAmong } from "../../../../provider/teardown/plan/stack-roles";
import { crd, grant, rule, WRITE } from "../../../rig/manifests/basics";
import { controller, finalized, widget, worldOf } from "../../../support/worlds";

const widgets = crd({ group: "acme.io", kind: "Widget" });
const status = [rule("acme.io", ["widgets", "widgets/status"], WRITE)];
const dashboard = controller("dashboard", [rule("acme.io", "widgets", WRITE)]);

/** The names of the Deployments that are taken for controllers of what is served. */
function controllersOf(served, ...objects): string[] {
  const all = objects.flat();
  const refs = all
    .filter(({ kind }) => kind === "Deployment")
    .map(({ metadata: { name, namespace } }) => ({ group: "apps", kind: "Deployment", name, namespace }));
  return controllersAmong(worldOf([widgets, ...all]), refs, { served }).map(({ name }) => name);
}

test("an operator is recognised before its kind has an object, and a mere user of the kind is not", () => {
  for (const served of [{ groups: ["acme.io"] }, { crds: ["widgets.acme.io"] }]) {
    assert.deepEqual(controllersOf(served, controller("one", status), dashboard), ["one"]);
    assert.deepEqual(controllersOf(served, controller("one", [rule("acme.io", "*", WRITE)])), ["one"]);
    assert.deepEqual(controllersOf(served, dashboard), []);
  }
  assert.deepEqual(controllersOf({ groups: ["other.io"] }, controller("one", status)), []);
});

test("so is an operator whose rights end at its own namespace", () => {
  const account = { kind: "ServiceAccount", name: "one", namespace: "system" };
  const role = grant({ name: "local", namespace: "system" }, status, account);
  assert.deepEqual(controllersOf({ groups: ["acme.io"] }, controller("one", []), role), ["one"]);
});

test("of two operators with equal rights, a finalizer's controller is the one that set it", () => {
  const objects = [controller("acme-operator", status), controller("zebra", status)];
  const user = finalized(widget("a"), "acme.io/cleanup", "zebra");
  assert.deepEqual(controllersOf({ finalizers: ["acme.io/*"] }, ...objects, user), ["zebra"]);
});
