// A rule that asks about the whole cluster makes every scan of that teardown list it, however small the target is.
import assert from "node:assert/strict";
import { test } from "node:test";
import { NotRead } from "../../../../provider/objects/coverage";
import { kindKey } from "../../../../provider/objects/object";
import { World } from "../../../../provider/objects/world";
import { needsLostWith } from "../../../../provider/relations/needs";
import * as kit from "../../../rig";
import { named } from "../../../support/audit-objects";
import { CONSENT, planOf } from "../../../support/planning";
import { custom, disk, held, serving, SHOP } from "../../../support/selecting";
import { ids } from "../../../support/whole-cluster";
import { controller, idOf, runningPodOf, widget, worldOf, type Objects } from "../../../support/worlds";

const OTHER = { namespace: "other" };
const neighbours = [
  ...[kit.namespace("shop"), kit.namespace("other"), kit.secret({ name: "a", ...OTHER })],
  ...[kit.pod({ name: "a", ...OTHER }), kit.loadBalancerService({ name: "a", ...OTHER })],
  ...[kit.ingress({ name: "a", ...OTHER }), kit.manifest("networking.k8s.io/v1", "IngressClass", { name: "a" })],
  ...disk("a", "disk.io", OTHER),
  ...serving("gizmo", "widgets.acme.io"),
  held(widget("a", "other")),
];

/** The cluster as a scan shows it that has listed the namespaced kinds only in `shop`. */
function shopOnly(...given: Objects): World {
  const { objects, kinds } = worldOf(neighbours, ...given);
  const read = objects.filter(({ namespace = "shop" }) => namespace === "shop");
  const partial = new Map(
    kinds.filter(({ namespaced }) => namespaced).map((kind) => [kindKey(kind), new Set(["shop"])]),
  );
  const seen = new Map(read.map(({ uid, namespace }) => [uid, namespace]));
  return new World(read, kinds, [], undefined, { partial, seen });
}

const web = kit.deployment({ name: "web", ...SHOP });
const settings = kit.configMap({ name: "settings", ...SHOP });
const targets = {
  "a workload without rights": [web, runningPodOf(web)],
  "a plain Service": [kit.service({ name: "web", ...SHOP })],
  "a custom resource without a finalizer": [custom("Note.notes.io", "a")],
};

for (const [title, objects] of Object.entries(targets)) {
  test(`the plan of ${title} reads no other namespace`, () => {
    assert.deepEqual(planOf(named(...objects), CONSENT, shopOnly(objects)).members, ids(objects));
  });
}

test("nor does a plan whose named objects are partly gone", () => {
  assert.deepEqual(planOf(named(settings, web), CONSENT, shopOnly(settings)).members, ids(settings));
});

test("the plan of a controller does read the whole cluster", () => {
  const install = controller("local", [kit.rule("acme.io", "*", "*")], SHOP);
  assert.throws(() => planOf(named(install[0]), CONSENT, shopOnly(install)), NotRead);
});

test("lost needs are looked for across the cluster only for what can provide them", () => {
  const plugin = kit.csiDriverInstall({ name: "disk.io", ...SHOP }).at(-1);
  const world = shopOnly(settings, web, plugin);
  const lostWith = (object, via) => needsLostWith(world, new Set([world.byUid(idOf(object))]), { via: [via] });
  assert.deepEqual(
    [lostWith(settings, "finalizer"), lostWith(web, "driver"), lostWith(plugin, "backend")],
    [[], [], []],
  );
  assert.throws(() => lostWith(plugin, "driver"), NotRead);
});
