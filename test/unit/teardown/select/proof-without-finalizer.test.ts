import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { crd, manifest, namespace, rule } from "../../../rig/manifests/basics";
import { disk, fatesOf, setOf, written } from "../../../support/selecting";
import { controller, widget } from "../../../support/worlds";
import { DELETED, guarding, heldBy, LEFT, program, removing } from "./proof-support";

describe("an object with no finalizer", () => {
  const install = program("gizmo", "status");

  test("is not selected by a right on its status alone", () => {
    assert.deepEqual(guarding(install, widget("a")), LEFT);
    assert.deepEqual(guarding(install, written(widget("a"), { status: "elsewhere" })), LEFT);
  });

  test("does not go with the namespace of a workload that only has that right", () => {
    const system = namespace("system");
    assert.deepEqual(
      fatesOf({ ...setOf(system), drainNamespaces: true } as never, [system, install, widget("a")]).filter((one) =>
        /Widget/.test(one),
      ),
      [],
    );
  });

  test("is selected by that right and the writer of its status, unless a second install stays", () => {
    const reconciled = written(widget("a"), { status: "gizmo" });
    assert.deepEqual(guarding(install, reconciled), DELETED);
    assert.deepEqual(removing(install, reconciled), DELETED);
    const twin = program("second", "status", { podSpec: { containers: install[0].spec.template.spec.containers } });
    assert.deepEqual(removing(install, reconciled, twin), []);
  });

  test("is selected by a guard that is proven to serve others of its group, and by no set", () => {
    const proven = heldBy("gizmo", widget("b"));
    assert.deepEqual(guarding(install, widget("a"), proven), [...DELETED, "delete Widget shop/b"]);
    assert.deepEqual(removing(install, widget("a"), proven), ["delete Widget shop/b"]);
  });

  test("is not selected through a group that it shares, if the other project's controller reads it", () => {
    const definition = crd({ group: "acme.io", kind: "Flow" });
    const watches = rule("acme.io", "widgets", ["list", "watch"]);
    const fatesBeside = (rules) =>
      guarding(
        program("gizmo", "group"),
        definition,
        controller("flows", rules),
        widget("a"),
        heldBy("gizmo", widget("b")),
      );
    assert.deepEqual(fatesBeside([watches, rule("acme.io", "flows/status", "update")]).sort(), [
      "delete Widget shop/b",
      ...LEFT,
    ]);
    assert.deepEqual(fatesBeside([watches]), [...DELETED, "delete Widget shop/b"]);
  });

  test("is not selected through its group on a sign, or if another program has written to it", () => {
    const foreign = [
      written(widget("a"), { status: "other" }),
      written(widget("a"), { finalizers: { "other.io/x": "other" }, status: "other" }),
    ];
    for (const object of foreign)
      assert.notEqual(guarding(install, object, program("op", "all"), heldBy("gizmo", widget("b")))[0], DELETED[0]);
    assert.deepEqual(guarding(program("acme-ui", "named"), widget("a"), heldBy("kopf", widget("b"))), [
      ...LEFT,
      "refuse Widget shop/b",
    ]);
  });

  test("is not noted for a plain right, or beside a rival, but is beside a wildcard", () => {
    assert.deepEqual(guarding(program("gizmo", "named"), widget("a")), []);
    assert.deepEqual(guarding(install, widget("a"), program("other", "status")), []);
    assert.deepEqual(guarding(program("acme-op", "all"), widget("a"), program("sync", "all")), LEFT);
    assert.deepEqual(guarding(program("acme-op", "all"), widget("a"), program("acme-ui", "all")), []);
  });

  test("is selected by a CRD that the controller made, and not by one that a GitOps tool applied", () => {
    const definition = (spec: string) => written(crd({ group: "acme.io", kind: "Widget" }), { spec });
    const maker = controller("gizmo", [rule("apiextensions.k8s.io", "customresourcedefinitions", "create")]);
    assert.deepEqual(guarding(maker, definition("gizmo"), widget("a")), DELETED);
    assert.deepEqual(guarding(program("sync", "all"), definition("sync"), widget("a")), []);
  });
});

test("the users of a driver that the controller registered at run time are selected", () => {
  const maker = controller("gizmo", [rule("storage.k8s.io", "csidrivers", "create")]);
  const registered = (spec: string) =>
    written(manifest("storage.k8s.io/v1", "CSIDriver", { name: "disk.io" }), { spec });
  assert.ok(
    guarding(maker, registered("gizmo"), disk("data", "disk.io")).includes("delete PersistentVolumeClaim shop/data"),
  );
  assert.deepEqual(guarding(maker, registered("helm"), disk("data", "disk.io")), []);
});
