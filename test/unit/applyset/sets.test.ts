import fc from "fast-check";
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";
import { orderMembers } from "../../../provider/applyset/apply-order";
import { decodeInventory, encodeInventory } from "../../../provider/applyset/inventory";
import { readinessOf } from "../../../provider/applyset/readiness";
import { declaredRef, parseRefKey } from "../../../provider/applyset/refs";
import { applySetId, newParentName } from "../../../provider/applyset/set-record";
import { refKey } from "../../../provider/objects/object";

function member(apiVersion, kind, name, { namespace = undefined, dependsOn = "", ...rest } = {}) {
  const annotations = dependsOn ? { "config.kubernetes.io/depends-on": dependsOn } : undefined;
  const manifest = { apiVersion, kind, metadata: { name, namespace, annotations }, ...rest };
  const ref = declaredRef(manifest);
  return { key: refKey(ref), ref, manifest };
}

const order = (members) => orderMembers(members, assert.fail);

describe("the order of an apply", () => {
  const inShop = { namespace: "shop" };
  const expected = [
    member("v1", "Namespace", "shop"),
    member("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", {
      spec: { group: "example.com", names: { kind: "Widget" } },
    }),
    member("rbac.authorization.k8s.io/v1", "Role", "app", inShop),
    member("rbac.authorization.k8s.io/v1", "RoleBinding", "app", inShop),
    member("v1", "Secret", "app", inShop),
    member("storage.k8s.io/v1", "StorageClass", "fast"),
    member("v1", "PersistentVolumeClaim", "data", inShop),
    member("apps/v1", "Deployment", "app", inShop),
    member("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "app"),
    member("example.com/v1", "Widget", "one", inShop),
  ];

  it("is the same however the objects are listed", () => {
    const shuffled = fc.shuffledSubarray(expected, { minLength: expected.length });
    const keys = (members) => members.map(({ key }) => key);
    fc.assert(
      fc.property(shuffled, (members) => assert.deepEqual(keys(order(members)), keys(expected))),
      { seed: 5 },
    );
  });

  it("makes a custom resource wait for its namespace and definition", () => {
    assert.deepEqual(order(expected).at(-1).after, [expected[0].key, expected[1].key]);
  });

  it("prints a depends-on cycle whole", () => {
    const config = (name, other) =>
      member("v1", "ConfigMap", name, { ...inShop, dependsOn: `/namespaces/shop/ConfigMap/${other}` });
    assert.throws(
      () => order([config("a", "b"), config("b", "c"), config("c", "b")]),
      /cycle: ConfigMap shop\/b needs ConfigMap shop\/c needs ConfigMap shop\/b\./,
    );
  });

  it("refuses a malformed depends-on, and warns of one that leaves the set", () => {
    assert.throws(() => order([member("v1", "Namespace", "a", { dependsOn: "db" })]), /Namespace a: .*"db"; expected/);
    const warnings = [];
    orderMembers([member("v1", "Namespace", "a", { dependsOn: "/Namespace/b" })], (text) => warnings.push(text));
    assert.match(warnings.join(), /Namespace b, which is not in this set/);
  });
});

describe("the inventory", () => {
  const inventoryOf = (count) => {
    const key = (index) => `ConfigMap/team-${index % 97}/${randomUUID()}-settings`;
    const objects = Object.fromEntries(Array.from({ length: count }, (_, index) => [key(index), randomUUID()]));
    return { objects, leaving: { "Secret/a/b": "" }, claims: {} };
  };

  it("holds 10,000 objects with random names in a ConfigMap, and a few as plain text", () => {
    for (const inventory of [inventoryOf(3), inventoryOf(10_000)]) {
      const content = encodeInventory(inventory);
      assert.ok(JSON.stringify(content).length < 1024 * 1024);
      assert.deepEqual(decodeInventory(content, "it"), inventory);
    }
    assert.match(encodeInventory(inventoryOf(3)).data["inventory.json"], /Secret\/a\/b/);
  });

  it("refuses to outgrow the ConfigMap", () => {
    assert.throws(() => encodeInventory(inventoryOf(30_000)), /30001 objects does not fit/);
  });

  it("never reads a damaged or newer one as empty", () => {
    assert.throws(() => decodeInventory({}, "ConfigMap a/b"), /ConfigMap a\/b holds a damaged inventory/);
    assert.throws(() => decodeInventory({ data: { format: "1", "inventory.json": "{}" } }, "it"), /damaged/);
    assert.throws(() => decodeInventory({ data: { format: "2" } }, "it"), /newer/);
  });

  it("reads back the key of an object with dots and colons in its name", () => {
    const ref = { group: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "system:a.b" };
    assert.deepEqual(parseRefKey(refKey(ref)), ref);
  });

  it("has a valid parent name whatever the set is called, and an id that fits a label", () => {
    for (const name of ["Web App", "日本語", "-x-", "a".repeat(39) + "/b".repeat(200)]) {
      assert.match(newParentName(name), /^managed-set(-[a-z0-9]+)+$/);
      assert.ok(newParentName(name).length <= 63);
    }
    assert.match(applySetId("a", "b"), /^applyset-[\w-]{43}-v1$/);
  });
});

describe("readiness", () => {
  const of = (kind, spec, status, group = "apps") =>
    readinessOf({ group, kind, generation: 2, body: { spec, status: { observedGeneration: 2, ...status } } });

  it("does not trust the status of an earlier spec", () => {
    const status = { replicas: 1, availableReplicas: 1, updatedReplicas: 1 };
    assert.equal(of("Deployment", {}, status).state, "ready");
    assert.equal(of("Deployment", {}, { ...status, observedGeneration: 1 }).state, "starting");
  });

  it("waits for old replicas to be replaced, except those that a strategy holds back", () => {
    assert.equal(of("Deployment", {}, { replicas: 2, availableReplicas: 1, updatedReplicas: 1 }).state, "waiting");
    const status = { replicas: 3, readyReplicas: 3, updatedReplicas: 1 };
    assert.equal(of("StatefulSet", { replicas: 3 }, status).state, "waiting");
    assert.equal(
      of("StatefulSet", { replicas: 3, updateStrategy: { rollingUpdate: { partition: 2 } } }, status).state,
      "ready",
    );
    assert.equal(of("StatefulSet", { replicas: 3, updateStrategy: { type: "OnDelete" } }, status).state, "ready");
  });

  it("counts replicas, and fails on a failed Job", () => {
    assert.equal(of("DaemonSet", {}, { desiredNumberScheduled: 2, numberAvailable: 1 }).message, "Replicas: 1/2");
    const conditions = [{ type: "Failed", status: "True", message: "Backoff limit" }];
    assert.deepEqual(of("Job", {}, { conditions }, "batch"), { state: "failed", message: "Backoff limit" });
  });
});
