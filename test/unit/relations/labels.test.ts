// A sure label makes the teardown wait for an object or refuse for a claim, and a weaker one only spares an object.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Naming, namingOf } from "../../../provider/relations/labels";
import { ingress, type KubeObject } from "../../rig";
import { custom, SHOP } from "../../support/selecting";
import { idOf, worldOf } from "../../support/worlds";

const bundle = custom("AppBundle.packs.io", "web");

function levelOf(metadata: object, named: KubeObject = bundle, kind = "Record.edge.io") {
  const labelled = custom(kind, "record", metadata);
  const world = worldOf(labelled, named);
  const level = namingOf(world, world.byUid(idOf(labelled))!, world.byUid(idOf(named))!);
  return Object.keys(Naming).find((name) => Naming[name] === level);
}

const levels = {
  sure: [
    { "packs.io/app-bundle": "web" },
    { "packs.io/bundleName": "web" },
    { "appbundle.packs.io/stack": "web" },
    { "appbundle.packs.io/web": "" },
    { "packs.io/owner": "shop.web" },
    { "packs.io/owner": "web.shop" },
    { "packs.io/owner": "AppBundle/web" },
    { "packs.io/owner": "api,web" },
    { "packs.io/tracking-id": "web:edge.io/Record:shop/record" },
    { anything: idOf(bundle) },
  ],
  likely: [{ "packs.io/sync": "shop/web" }, { "packs.io/sync": "AppBundle/shop/web" }],
  project: [
    { "packs.io/tier": "web" },
    { "packs.io/bundle-type": "web" },
    { "packs.io/owner": "other/web" },
    { "packs.io/name": "web", "packs.io/namespace": "other" },
  ],
  name: [{ team: "web" }, { "other.io/bundle": "web" }, { "edge.io/bundle": "web" }, { "packs.io/namespace": "web" }],
  none: [{ "packs.io/bundle": "webs" }, { "packs.io/bundle": "other.web" }, { "packs.io/bundle": "see: web" }],
};
for (const [level, examples] of Object.entries(levels))
  test(`these labels name an object at level "${level}", and so do such annotations of its project`, () => {
    for (const marks of examples) {
      assert.equal(levelOf({ labels: marks }), level, JSON.stringify(marks));
      assert.equal(levelOf({ annotations: marks }), level === "name" ? "none" : level, JSON.stringify(marks));
    }
  });

test("a name from another namespace is sure only if a label says the object's own", () => {
  const from = (namespace: string | undefined, more = {}) =>
    levelOf({ namespace, labels: { "packs.io/bundle": "web", ...more } });
  assert.deepEqual([from("far"), from("far", { home: "shop" }), from(undefined)], ["likely", "sure", "sure"]);
});

test("the namespace in a label's value is not taken for a name", () => {
  assert.equal(levelOf({ labels: { "packs.io/bundle": "shop_web" } }, custom("AppBundle.packs.io", "shop")), "none");
});

test("a kind of Kubernetes' own is named by the labelled object's project", () => {
  const levelWith = (key: string) => levelOf({ labels: { [key]: "web" } }, ingress({ name: "web", ...SHOP }));
  assert.deepEqual(["edge.io/ingress", "edge.io/ingress-class", "other.io/ingress"].map(levelWith), [
    "sure",
    "project",
    "name",
  ]);
});
